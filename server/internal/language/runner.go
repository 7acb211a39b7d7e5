// Package language defines what a language provides: how its projects are laid out and its source is
// read, how its tests are prepared, built and run, and what comes back.
// A runner only observes: what a result means for a patch is the verifier's to say.
package language

import (
	"context"
	"time"

	"github.com/patchlane/patchlane/server/internal/sandbox"
	"github.com/patchlane/patchlane/server/internal/tree"
)

// BuildDir is where runners keep what they build. The verifier checks that no run changes it, so
// reports and other files that a run writes belong elsewhere in sandbox.ScratchDir.
const BuildDir = sandbox.ScratchDir + "/build"

// Runner knows one test framework. It is made for one base tree and its configuration, and is safe
// for concurrent use. Its errors are harness faults; whatever a tree can cause is in the Report.
type Runner interface {
	// Recipes lists the snapshots, lowest layer first. The caller sets Parents to the earlier ones.
	Recipes() []sandbox.Recipe
	// Env is added to every command in a workspace, so that the language's tools just work.
	Env() []string
	// Build compiles the tests of the tree in box once, and runs none of them. A tree that does
	// not build still gives a Suite, whose reports carry the fault.
	Build(ctx context.Context, box Box, plan Plan) (Suite, error)
	// Match reports whether a name that a user typed means this test. An id matches itself.
	Match(name, id string) bool
}

// Furnisher is a Runner whose trees need more files than their own, such as installed dependencies.
type Furnisher interface {
	// Furnish adds them to the tree in box. It can be repeated.
	Furnish(ctx context.Context, box Box) error
}

// Substituter is a Runner that takes another version of a package, or leaves one out, where what is asked for does not install.
type Substituter interface {
	// Exact returns a runner whose recipes fail instead. A change to dependencies is judged with that.
	Exact() Runner
}

// Supplementer is a Runner whose recipes run the project's own code, and so serve only the base.
type Supplementer interface {
	// Supplement gives one more recipe, which fetches what another tree asks for and runs none of its code or theirs.
	Supplement(files *tree.Tree) (recipe sandbox.Recipe, able bool)
}

// Suite is a tree's built tests. Runs of one Suite never overlap.
type Suite interface {
	// Run starts fresh processes, and uses nothing that an earlier run wrote. When one test ends
	// its process, the selected tests that had not started are run in another where possible.
	Run(ctx context.Context, selection Selection) (*Report, error)
}

// Box is a sandbox with a tree in sandbox.WorkDir. Exec adds the runner's Env before the command's.
type Box interface {
	sandbox.Sandbox
}

// Plan says what to build.
type Plan struct {
	// Files is the tree in the box. A runner must leave these files as they are; it may add others.
	Files *tree.Tree
	// Names, if set, promises that no run selects anything else, so the rest need not be built.
	Names []string
	// TestFiles, if set, promises the same of Selection.TestFiles.
	TestFiles []string
	// Canaries are planted in every package, looking as much like its own tests as possible.
	Canaries []Canary
	// Cover lists the source files whose lines Report.Coverage should describe. It is a wish.
	Cover []string
}

// Selection says what to run.
type Selection struct {
	// Names holds ids or users' names. Nil means every test. A runner may run and report more
	// than was asked for, and a name that matches nothing is no error.
	Names []string
	// TestFiles, where Names is nil, says that only tests which these files define or feed matter. It is a wish.
	TestFiles []string
	// Canaries runs the planted canaries in the same processes. Otherwise they neither run nor fail.
	Canaries bool
	// Cover asks for Report.Coverage and Outcome.Ran. Other runs are not slowed by measuring them.
	Cover bool
	// Timeout bounds each process. Zero means the sandbox's limit.
	Timeout time.Duration
}
