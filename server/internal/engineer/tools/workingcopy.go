package tools

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"path"

	"github.com/patchlane/patchlane/server/internal/language"
	"github.com/patchlane/patchlane/server/internal/sandbox"
	"github.com/patchlane/patchlane/server/internal/target"
	"github.com/patchlane/patchlane/server/internal/tree"
)

// errSandbox marks a harness fault, as against a mistake that the engineer can mend.
var errSandbox = errors.New("the sandbox failed")

// workingCopy is an engineer's tree and its sandbox. The file tools work on the tree in memory, where no
// path or link can lead anywhere else, and the two are brought in step only around commands.
type workingCopy struct {
	lab       *target.Lab
	role      string
	workspace *target.Workspace
	files     *tree.Tree
	// At most one is set: which side has changes that the other lacks.
	edited, ran bool
}

func (w *workingCopy) read(ctx context.Context) (*tree.Tree, error) {
	if w.ran {
		files, err := w.workspace.Tree(ctx)
		if err != nil {
			// Only a sandbox that still works can be mended by the engineer.
			if _, dead := w.workspace.Exec(ctx, sandbox.Command{Args: []string{"true"}}); dead != nil {
				return nil, sandboxFault(dead)
			}
			return nil, fmt.Errorf("the repository cannot be read as your commands left it: %w", err)
		}
		w.files, w.ran = files, false
	}
	return w.files, nil
}

// readOne returns a tree in which at least one path is up to date. After a command it fetches a
// known file alone, since reading a large tree back takes far longer than the call.
func (w *workingCopy) readOne(ctx context.Context, name string) (*tree.Tree, error) {
	known, ok := w.files.File(name)
	if !w.ran || !ok || known.Mode == tree.Symlink {
		return w.read(ctx)
	}
	fetched, err := language.Get(ctx, w.workspace.Sandbox(), path.Join(sandbox.WorkDir, name), nil)
	file, ok := fetched.File(path.Base(name))
	switch {
	case err != nil || !ok || fetched.Len() > 1 || file.Mode == tree.Symlink:
		return w.read(ctx) // It has gone, or become something else.
	case file.Mode == known.Mode && bytes.Equal(file.Data, known.Data):
		return w.files, nil
	}
	files, err := w.files.With(map[string]tree.File{name: file})
	if err == nil {
		w.files = files
	}
	return files, err
}

// write replaces a file that read or readOne has just brought up to date.
func (w *workingCopy) write(ctx context.Context, name string, file tree.File) error {
	files, err := w.files.With(map[string]tree.File{name: file})
	if err != nil {
		return err
	}
	if w.ran {
		// The sandbox has changes that the tree lacks, so it stays the one that has them all.
		alone, _ := tree.New(map[string]tree.File{name: file}) // With has checked it.
		if err := language.Put(ctx, w.workspace.Sandbox(), sandbox.WorkDir, alone); err != nil {
			return sandboxFault(err)
		}
	}
	w.files, w.edited = files, !w.ran
	return nil
}

// replace follows a call to read, which has brought the whole tree up to date.
func (w *workingCopy) replace(files *tree.Tree) { w.files, w.edited = files, true }

// open returns the workspace, ready for a command that may change it.
func (w *workingCopy) open(ctx context.Context) (*target.Workspace, error) {
	var err error
	if w.workspace == nil {
		// The workspace's one commit is the base, so that git diff shows the engineer's edits.
		w.workspace, err = w.lab.Open(ctx, w.role, w.lab.Base)
		w.edited = true
	}
	if err == nil && w.edited {
		err = w.workspace.Sync(ctx, w.files)
	}
	if err != nil {
		return nil, sandboxFault(err)
	}
	w.edited, w.ran = false, true
	return w.workspace, nil
}

func (w *workingCopy) close() {
	if w.workspace != nil {
		// A sandbox that is not confirmed gone shows as such on the incident.
		_ = w.workspace.Close()
		w.workspace = nil
	}
}

func sandboxFault(err error) error { return fmt.Errorf("%w: %w", errSandbox, err) }
