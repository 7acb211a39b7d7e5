package target

import (
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/patchlane/patchlane/server/internal/language"
	"github.com/patchlane/patchlane/server/internal/sandbox"
	"github.com/patchlane/patchlane/server/internal/target/config"
	"github.com/patchlane/patchlane/server/internal/tree"
)

// Workspace is a sandbox with a tree in it. Exec may be called concurrently; the rest may not.
type Workspace struct {
	lab *Lab
	box *box
	// files is the tree as it was last written or read back.
	files *tree.Tree
	// generated holds the files that the runner and the target's build commands added.
	generated map[string]bool
	// rewritten holds the tree's own files that those have changed or removed, until they are put back.
	rewritten map[string]bool
	// crlf holds the files whose lines end in CRLF in the sandbox, as in a checkout, and in LF in the tree.
	crlf    map[string]bool
	closing context.Context
}

// box adds the runner's environment to every command, and the target's services to all but a build's.
type box struct {
	sandbox.Sandbox
	env      []string
	services services
	building atomic.Bool
}

func (b *box) Exec(ctx context.Context, command sandbox.Command) (sandbox.Result, error) {
	command.Env = slices.Concat(b.env, command.Env)
	if command.Service != nil {
		service := *command.Service
		service.Env = slices.Concat(b.env, service.Env)
		command.Service = &service
	}
	if !b.building.Load() {
		command = b.services.around(command)
	}
	result, err := b.Sandbox.Exec(ctx, command)
	if err != nil {
		return result, err
	}
	return result, b.services.fault(result)
}

// build runs a step whose commands need no services.
func (b *box) build(step func() error) error {
	b.building.Store(true)
	defer b.building.Store(false)
	return step()
}

// Sandbox returns the bare sandbox, whose commands lack the runner's environment.
func (w *Workspace) Sandbox() sandbox.Sandbox { return w.box.Sandbox }

// Exec runs a command with the runner's environment and the target's services.
func (w *Workspace) Exec(ctx context.Context, command sandbox.Command) (sandbox.Result, error) {
	return w.box.Exec(ctx, command)
}

// Sync makes the workspace hold files, by writing what differs from the tree that was last written
// or read back, and what a build has changed. To undo what other commands have changed, call Tree first.
func (w *Workspace) Sync(ctx context.Context, files *tree.Tree) error {
	stale := maps.Clone(w.rewritten)
	for _, change := range tree.Compare(w.files, files) {
		stale[change.Path] = true
	}
	deleted := slices.DeleteFunc(slices.Sorted(maps.Keys(stale)), files.Has)
	if len(deleted) > 0 {
		const remove = `for file; do rm -rf "$file"; rmdir -p "${file%/*}" 2>/dev/null; [ ! -e "$file" ] || exit; done`
		result, err := w.box.Exec(ctx, sandbox.Command{Args: []string{"xargs", "-0", "sh", "-c", remove, "sh"}, Stdin: []byte("./" + strings.Join(deleted, "\x00./"))})
		if err != nil {
			return err
		}
		if result.ExitCode != 0 {
			return fmt.Errorf("removing files from the workspace ended with status %d: %s", result.ExitCode, result.Stderr)
		}
	}
	if len(stale) > len(deleted) {
		written, err := w.withLineEnding(files.Filter(func(name string) bool { return stale[name] }), "\r\n")
		if err != nil {
			return err
		}
		if err := language.Put(ctx, w.box, sandbox.WorkDir, written); err != nil {
			return err
		}
	}
	w.files = files
	clear(w.rewritten)
	return nil
}

// restore puts back the tree's files that a build has changed.
func (w *Workspace) restore(ctx context.Context) error {
	if len(w.rewritten) == 0 {
		return nil
	}
	return w.Sync(ctx, w.files)
}

// fill turns the base into a checkout of files, with what the runner adds to one.
func (w *Workspace) fill(ctx context.Context, files *tree.Tree) error {
	if err := w.Sync(ctx, files); err != nil {
		return err
	}
	if err := w.checkOut(ctx); err != nil {
		return err
	}
	return w.box.build(func() error { return w.furnish(ctx) })
}

func (w *Workspace) furnish(ctx context.Context) error {
	furnisher, ok := w.lab.runner.(language.Furnisher)
	if !ok {
		return nil
	}
	furnish := func() error { return furnisher.Furnish(ctx, w.box) }
	if len(w.lab.Config.Prepare) == 0 {
		return furnish()
	}
	return w.generating(ctx, furnish)
}

// generating runs a step, and keeps out of Tree whatever it does to the files.
func (w *Workspace) generating(ctx context.Context, step func() error) error {
	listing := sandbox.Listing{Dirs: []string{sandbox.WorkDir}, Stamps: true, Skip: config.InstalledFolder()}
	before, err := w.box.List(ctx, listing)
	if err != nil {
		return err
	}
	if err := step(); err != nil {
		return err
	}
	after, err := w.box.List(ctx, listing)
	if err != nil {
		return err
	}
	for name := range after {
		if _, there := before[name]; !there {
			w.generated[strings.TrimPrefix(name, sandbox.WorkDir+"/")] = true
		}
	}
	for _, name := range w.files.Paths() {
		if inBox := sandbox.WorkDir + "/" + name; before[inBox] != after[inBox] {
			w.rewritten[name] = true
		}
	}
	return nil
}

// Tree reads the workspace back, less ignored files and whatever its builds added or changed.
func (w *Workspace) Tree(ctx context.Context) (*tree.Tree, error) {
	if err := w.restore(ctx); err != nil {
		return nil, err
	}
	ignored := tree.Ignored(w.lab.Base)
	files, err := language.Get(ctx, w.box, sandbox.WorkDir, func(name string) bool {
		return w.files.Has(name) || !w.generated[name] && (w.lab.Config.Opened.HoldsOwn(name) || !ignored(name) && !config.IsToolOutput(name))
	})
	if err != nil {
		return nil, err
	}
	if files, err = w.withLineEnding(files, "\n"); err != nil {
		return nil, err
	}
	w.files = files.Filter(func(name string) bool { return w.files.Has(name) || !isProgram(files.Open(name)) })
	return w.files, nil
}

func isProgram(content io.Reader) bool {
	var magic [4]byte
	_, err := io.ReadFull(content, magic[:])
	return err == nil && string(magic[:]) == "\x7fELF"
}

// Build compiles tests to be run any number of times. A plan with no Files is for the tree that
// was last written or read back.
func (w *Workspace) Build(ctx context.Context, plan language.Plan) (suite language.Suite, err error) {
	if plan.Files == nil {
		plan.Files = w.files
	}
	if err := w.restore(ctx); err != nil {
		return nil, err
	}
	build := func() (err error) {
		suite, err = w.lab.runner.Build(ctx, w.box, plan)
		return err
	}
	err = w.generating(ctx, func() error { return w.box.build(build) })
	return suite, err
}

// RunTests builds and runs the named tests, or all of them, on the tree that was last written or
// read back. It leaves that tree's files as they were.
func (w *Workspace) RunTests(ctx context.Context, names []string) (report *language.Report, err error) {
	if len(names) == 0 {
		names = nil
	}
	suite, err := w.Build(ctx, language.Plan{Names: names})
	if err != nil {
		return nil, err
	}
	err = w.generating(ctx, func() (err error) {
		report, err = suite.Run(ctx, language.Selection{Names: names})
		return err
	})
	if err != nil {
		return nil, err
	}
	return report, w.restore(ctx)
}

// Close destroys the sandbox, also after the context that opened it is done. It can be repeated.
func (w *Workspace) Close() error {
	ctx, cancel := context.WithTimeout(w.closing, 2*time.Minute)
	defer cancel()
	return w.box.Destroy(ctx)
}
