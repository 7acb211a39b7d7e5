// Package trial builds and runs instrumented tests in one sandbox.
package trial

import (
	"context"
	"errors"
	"fmt"
	"path"
	"regexp"
	"strconv"
	"strings"

	"github.com/patchlane/patchlane/internal/text"
	"github.com/patchlane/patchlane/server/internal/engineer/search/program"
	"github.com/patchlane/patchlane/server/internal/engineer/search/trial/wire"
	"github.com/patchlane/patchlane/server/internal/language"
	"github.com/patchlane/patchlane/server/internal/language/golang"
	"github.com/patchlane/patchlane/server/internal/sandbox"
	"github.com/patchlane/patchlane/server/internal/target"
	"github.com/patchlane/patchlane/server/internal/tree"
)

const (
	scratch = sandbox.ScratchDir + "/search"
	builds  = scratch + "/builds"
)

// Rig is a workspace with the driver in it.
type Rig struct {
	workspace *target.Workspace
	// module is the folder of the module under repair.
	module string
	// patterns name its packages, and those of a dependency that is open to the patch.
	patterns []string
	loaded   map[string]string
	// exported is set once the builds' work folders are of no more use.
	exported bool
}

// Open starts a workspace on the base.
func Open(ctx context.Context, lab *target.Lab, module string) (*Rig, error) {
	lab, err := withDriver(ctx, lab)
	if err != nil {
		return nil, err
	}
	workspace, err := lab.Open(ctx, "engineer", lab.Base)
	if err != nil {
		return nil, err
	}
	patterns := []string{"./..."}
	if opened := lab.Config.Opened; opened != nil {
		patterns = append(patterns, opened.Name+"/...")
	}
	return &Rig{workspace: workspace, module: path.Join(sandbox.WorkDir, module), patterns: patterns, loaded: map[string]string{}}, nil
}

// Close destroys the sandbox.
func (r *Rig) Close() error { return r.workspace.Close() }

// List describes the module's packages as the sandbox's toolchain and build tags see them.
func (r *Rig) List(ctx context.Context) ([]program.Listing, error) {
	const fields = "-json=ImportPath,Dir,GoFiles,CgoFiles,TestGoFiles,XTestGoFiles,Imports,TestImports,XTestImports"
	result, err := r.workspace.Exec(ctx, sandbox.Command{Args: append([]string{"go", "list", "-e", fields}, r.patterns...), Dir: r.module})
	if err != nil {
		return nil, err
	}
	if result.ExitCode != 0 {
		return nil, fmt.Errorf("go list ended with status %d: %s", result.ExitCode, text.Clip(result.Stderr, 2000))
	}
	listings, err := decodeAll[program.Listing](result.Stdout)
	for i := range listings {
		listings[i].Dir = golang.TreePath(listings[i].Dir)
	}
	return listings, err
}

// Exports fetches the export data of packages that a Build has linked, by import path. It works once.
func (r *Rig) Exports(ctx context.Context, importPaths []string) (map[string][]byte, error) {
	replies, cut, err := r.drive(ctx, wire.Request{Exports: importPaths, Builds: builds})
	if r.exported = true; cut {
		return nil, errors.New("the search's driver was stopped while it read the packages' types")
	}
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
	set, err := tree.FromText(changed)
	if err != nil {
		return err
	}
	return language.Put(ctx, r.workspace.Sandbox(), sandbox.WorkDir, set)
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
	args := []string{"sh", "-c", `mkdir -p "$GOTMPDIR" && exec "$0" "$@"`, "go", "test", "-c", "-work=" + strconv.FormatBool(!r.exported), "-vet=off", "-ldflags=-s -w", "-o", Binary(pkg)}
	for _, pattern := range r.patterns {
		args = append(args, "-gcflags="+pattern+"=-e -l -dwarf=false")
	}
	args = append(args, pkg.ImportPath)
	result, err := r.workspace.Exec(ctx, sandbox.Command{Args: args, Dir: r.module, Env: []string{golang.FastBuild, "GOTMPDIR=" + builds}})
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
