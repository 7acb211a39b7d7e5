// Package example is what a language offers so that a patch can be shown by examples: calls, each
// with its result on the base and with the patch.
//
// Tests already know how to build valid objects, so it is tests that are varied. A language
// instruments one tree once, runs its tests with single inputs swapped, and reports the calls that
// they make. It decides nothing: package verify/examples chooses the values, runs the same trials
// on the base and on the patch, and compares, ranks and words what comes back.
//
// The cheapest way to find inputs is to wrap the calls in test files, and to treat each argument,
// and each number, string or list inside one, as an input when the call is made. Rows of tables,
// fixtures and constants are then varied without being understood, and expected values never are,
// so long as assertions are left unwrapped.
//
// Record describes what instrumented code writes, and Process runs it.
package example

import (
	"context"
	"time"

	"github.com/patchlane/patchlane/server/internal/sandbox"
	"github.com/patchlane/patchlane/server/internal/tree"
)

// Varier is a language.Runner that can vary its tests.
type Varier interface {
	// Instrument prepares the tree in box, which serves nothing else and may be changed freely. It
	// runs the target's build commands and none of its tests. An error says, in words for a
	// reviewer, why nothing could be looked at; a partial failure is a Gap.
	Instrument(ctx context.Context, box sandbox.Sandbox, subject Subject) (Program, error)
}

// Subject is one side of a change. Each side is instrumented alone, in a sandbox of its own.
type Subject struct {
	// Files is the tree in the box, and Other the tree that it will be compared with.
	Files, Other *tree.Tree
	// Changed holds, for each file outside the tests that differs, the lines of Files that Other
	// lacks. Where Other only has more, the file is listed with no lines.
	Changed map[string][]int
	// Touched is Changed with, for lines that only Other has, the line on either side of their place.
	Touched map[string][]int
	// Reproducer holds the ids of the reproducer's tests, as the runner reports them.
	Reproducer []string
}

// Program is an instrumented tree. Its methods are not called concurrently.
type Program interface {
	Outline() Outline
	// Run returns one Run for each trial, in order. It ignores the tests' assertions, and survives
	// crashes and hangs. Trials that the batch has no time for come back with Ran unset.
	Run(ctx context.Context, batch Batch) ([]Run, error)
}

// Outline is what a language knows of a tree before any test runs.
type Outline struct {
	// Tests may reach the changed code. The reproducer's come first, then the likeliest.
	Tests []Test
	// Blocks is what Call.Blocks indexes. It covers the changed files, and the users of changed data.
	Blocks []Block
	// Literals are the numbers and strings that the changed files spell out.
	Literals []Literal
	Gaps     []Gap
}

// Test is the smallest unit that a trial can run.
type Test struct {
	// ID is the same on both sides. Name is for people: "TestUnits".
	ID, Name string
	// Reproducer is set if it is, or holds, one of Subject.Reproducer.
	Reproducer bool
	// RoundTrials, if set, bounds its variations in each of a search's few rounds, where each is costly.
	RoundTrials int
}

// Block is a piece of product code that runs whole or not at all: a run of statements, an operand
// of a condition, or simply a line.
type Block struct {
	Path string
	// Lines are those of its own statements. An operand has none.
	Lines []int
	// Changed is set throughout a function that holds a touched line, or that uses a constant or
	// other data that does. A call that runs such a block has reached the change.
	Changed bool
}

// Literal is a value in the source.
type Literal struct {
	Value Value
	Path  string
	Line  int
}

// Gap is a file, folder or test that could not be looked at. Reason is a clause: "it does not parse".
type Gap struct{ Where, Reason string }

// Batch is trials to run one after another.
type Batch struct {
	Trials []Trial
	// Fresh gives each trial newly loaded product code, so that it sees nothing that an earlier one
	// left in memory. Otherwise they should share a process: a search runs a few thousand.
	Fresh bool
	// Deadline is when to give up on the trials that are left.
	Deadline time.Time
	// MemoryBytes is what one process may use. A trial that passes it ends as Exhausted.
	MemoryBytes int64
}

// Writer is a Program that can write an example as a test.
type Writer interface {
	// Write returns, for each case, a new test file that makes the call and expects what this side
	// gives, leaving out what differs from run to run. It returns a zero File for a case that it
	// cannot write. The caller runs what it gets, and drops what fails.
	Write(ctx context.Context, cases []Case) ([]File, error)
}

// Case is an example to write.
type Case struct {
	// Name is six letters and digits that make the names of the test and its file unique.
	Name string
	// Comment is one line that says what the example shows.
	Comment string
	Trial   Trial
	// Call indexes the Calls of the trial's Run on this side.
	Call int
}

// File is a test file, at the path that it would have in the project.
type File struct {
	Path, Source string
	// Opposite is optional. It is the source of the same test, but passing for any result but this one.
	Opposite string
	// Test is the name that selects its test.
	Test string
}
