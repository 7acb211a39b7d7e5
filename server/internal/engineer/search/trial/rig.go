// Package trial builds and runs instrumented tests in one sandbox.
package trial

import (
	"bytes"
	"context"
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"github.com/patchlane/patchlane/internal/text"
	"github.com/patchlane/patchlane/server/internal/engineer/search/program"
	"github.com/patchlane/patchlane/server/internal/engineer/search/trial/wire"
	"github.com/patchlane/patchlane/server/internal/sandbox"
	"github.com/patchlane/patchlane/server/internal/target"
	"github.com/patchlane/patchlane/server/internal/target/runner"
	"github.com/patchlane/patchlane/server/internal/target/runner/golang"
	"github.com/patchlane/patchlane/server/internal/target/tree"
)

//go:embed driver/main.go wire/wire.go
var driverSource embed.FS

const (
	driverModule = "module github.com/patchlane/patchlane/server/internal/engineer/search/trial\n\ngo 1.20\n"
	scratch      = sandbox.ScratchDir + "/search"
	driver       = scratch + "/drive"
)

// Rig is a workspace with the driver in it.
type Rig struct {
	workspace *target.Workspace
	// module is the folder of the module under repair.
	module      string
	driverReady func() error
	stop        context.CancelFunc
	loaded      map[string]string
}

// Open starts a workspace on the base, and compiles the driver in the background.
func Open(ctx context.Context, lab *target.Lab, module string) (*Rig, error) {
	workspace, err := lab.Open(ctx, "engineer", lab.Base)
	if err != nil {
		return nil, err
	}
	ctx, stop := context.WithCancel(ctx)
	r := &Rig{workspace: workspace, module: path.Join(sandbox.WorkDir, module), stop: stop, loaded: map[string]string{}}
	r.driverReady = sync.OnceValue(func() error { return r.buildDriver(ctx) })
	go func() { _ = r.driverReady() }() // Its first user reports the error.
	return r, nil
}

// Close destroys the sandbox.
func (r *Rig) Close() error {
	r.stop()
	_ = r.driverReady()
	return r.workspace.Close()
}

func (r *Rig) buildDriver(ctx context.Context) error {
	files := map[string]string{"go.mod": driverModule}
	for _, name := range []string{"driver/main.go", "wire/wire.go"} {
		source, err := driverSource.ReadFile(name)
		if err != nil {
			return err
		}
		files[name] = string(source)
	}
	if err := r.put(ctx, scratch, files); err != nil {
		return err
	}
	args := []string{"go", "build", "-mod=mod", "-ldflags=-s -w", "-o", driver, "./driver"}
	_, err := r.output(ctx, sandbox.Command{Args: args, Dir: scratch, Env: []string{"GOWORK=off", golang.FastBuild}})
	return err
}

func (r *Rig) put(ctx context.Context, dir string, sources map[string]string) error {
	files := map[string]tree.File{}
	for name, source := range sources {
		files[name] = tree.File{Data: []byte(source)}
	}
	set, err := tree.New(files)
	if err != nil {
		return err
	}
	return runner.Put(ctx, r.workspace.Sandbox(), dir, set)
}

// output runs a command that must succeed.
func (r *Rig) output(ctx context.Context, cmd sandbox.Command) ([]byte, error) {
	result, err := r.workspace.Exec(ctx, cmd)
	if err == nil && result.ExitCode != 0 {
		err = fmt.Errorf("%s ended with status %d: %s", strings.Join(cmd.Args[:2], " "), result.ExitCode, text.Clip(result.Stderr, 2000))
	}
	return result.Stdout, err
}

// List describes the module's packages as the sandbox's toolchain and build tags see them.
func (r *Rig) List(ctx context.Context) ([]program.Listing, error) {
	const fields = "-json=ImportPath,Dir,GoFiles,CgoFiles,TestGoFiles,XTestGoFiles,Imports,TestImports,XTestImports"
	out, err := r.output(ctx, sandbox.Command{Args: []string{"go", "list", "-e", fields, "./..."}, Dir: r.module})
	if err != nil {
		return nil, err
	}
	listings, err := decodeAll[program.Listing](out)
	for i := range listings {
		listings[i].Dir = path.Clean("./" + strings.TrimPrefix(listings[i].Dir, sandbox.WorkDir))
	}
	return listings, err
}

// decodeAll returns the values before an error too.
func decodeAll[T any](stream []byte) (values []T, err error) {
	for decoder := json.NewDecoder(bytes.NewReader(stream)); ; {
		var value T
		if err := decoder.Decode(&value); errors.Is(err, io.EOF) {
			return values, nil
		} else if err != nil {
			return values, err
		}
		values = append(values, value)
	}
}

// Exports fetches the packages' export data, by import path.
func (r *Rig) Exports(ctx context.Context, importPaths []string) (map[string][]byte, error) {
	args := append([]string{"go", "list", "-e", "-export", "-f", "{{.ImportPath}} {{.Export}}", "--"}, importPaths...)
	out, err := r.output(ctx, sandbox.Command{Args: args, Dir: r.module})
	if err != nil {
		return nil, err
	}
	request := wire.Request{Archives: map[string]string{}}
	for line := range strings.Lines(string(out)) {
		if name, archive, _ := strings.Cut(strings.TrimSpace(line), " "); archive != "" {
			request.Archives[name] = archive
		}
	}
	replies, _, err := r.drive(ctx, request)
	exports := map[string][]byte{}
	for _, reply := range replies {
		exports[reply.Name] = reply.Output
	}
	return exports, err
}

// Load writes files over the tree's, for the builds that follow.
func (r *Rig) Load(ctx context.Context, files map[string]string) error {
	changed := map[string]string{}
	for name, source := range files {
		if r.loaded[name] != source {
			changed[name], r.loaded[name] = source, source
		}
	}
	return r.put(ctx, sandbox.WorkDir, changed)
}

// Refusal is a build that failed.
type Refusal struct {
	Output string
	// Lines holds the places that the compiler named.
	Lines []Line
}

// Line is a line of one of the tree's files.
type Line struct {
	Path   string
	Number int
}

func (r *Refusal) Error() string { return "the tests do not build: " + text.Clip(r.Output, 1000) }

var compilerError = regexp.MustCompile(`(?m)^(\S.*?\.go):(\d+):`)

// Binary is where Build leaves a package's tests.
func Binary(pkg *program.Package) string { return path.Join(scratch, "bin", pkg.Dir, "tests.test") }

// Build links a package's tests from the files as loaded. A compiler error is a *Refusal.
func (r *Rig) Build(ctx context.Context, pkg *program.Package) error {
	// Inlining and debug information only slow the build.
	args := []string{"go", "test", "-c", "-vet=off", "-gcflags=./...=-e -l -dwarf=false", "-ldflags=-s -w", "-o", Binary(pkg), pkg.ImportPath}
	result, err := r.workspace.Exec(ctx, sandbox.Command{Args: args, Dir: r.module, Env: []string{golang.FastBuild}})
	if err != nil || result.ExitCode == 0 {
		return err
	}
	refusal := &Refusal{Output: string(result.Stderr) + string(result.Stdout)}
	for _, match := range compilerError.FindAllStringSubmatch(refusal.Output, -1) {
		number, _ := strconv.Atoi(match[2])
		refusal.Lines = append(refusal.Lines, Line{strings.TrimPrefix(path.Join(r.module, match[1]), sandbox.WorkDir+"/"), number})
	}
	return refusal
}

// Run returns a reply for each job. A job that takes the whole sandbox past a limit has failed,
// and costs the others only a second start.
func (r *Rig) Run(ctx context.Context, jobs []wire.Job, serial bool) ([]wire.Reply, error) {
	replies, answered := make([]wire.Reply, len(jobs)), make([]bool, len(jobs))
	var run func(indexes []int) error
	run = func(indexes []int) error {
		request := wire.Request{Serial: serial}
		for _, index := range indexes {
			request.Jobs = append(request.Jobs, jobs[index])
		}
		got, cut, err := r.drive(ctx, request)
		for _, reply := range got {
			if reply.Job >= 0 && reply.Job < len(indexes) {
				replies[indexes[reply.Job]], answered[indexes[reply.Job]] = reply, true
			}
		}
		var left []int
		for _, index := range indexes {
			if !answered[index] {
				left = append(left, index)
			}
		}
		if err != nil || !cut || len(indexes) == 1 || len(left) == 0 {
			return err
		}
		if len(left) > 1 {
			err = run(left[:len(left)/2])
		}
		return errors.Join(err, run(left[len(left)/2:]))
	}
	all := make([]int, len(jobs))
	for i := range all {
		all[i] = i
	}
	if len(jobs) == 0 {
		return nil, nil
	}
	return replies, run(all)
}

// drive reports as cut a driver that a limit or a signal stopped early.
func (r *Rig) drive(ctx context.Context, request wire.Request) (replies []wire.Reply, cut bool, err error) {
	input, err := json.Marshal(request)
	if err = errors.Join(err, r.driverReady()); err != nil {
		return nil, false, err
	}
	result, err := r.workspace.Exec(ctx, sandbox.Command{Args: []string{driver}, Stdin: input})
	if err != nil {
		return nil, false, err
	}
	replies, err = decodeAll[wire.Reply](result.Stdout)
	switch {
	case result.Exceeded != "" || result.ExitCode > 128:
		return replies, true, nil
	case result.ExitCode != 0:
		return nil, false, fmt.Errorf("the search's driver failed: %s", text.Clip(result.Stderr, 2000))
	}
	return replies, false, err
}
