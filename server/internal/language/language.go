package language

import (
	"context"
	"slices"

	"github.com/patchlane/patchlane/server/internal/target/config"
	"github.com/patchlane/patchlane/server/internal/target/inspect"
	"github.com/patchlane/patchlane/server/internal/tree"
)

// Language is all that Patchlane knows of one programming language. Classes of paths and the reading
// of source go by file, while the runner goes by project. The interfaces below it are optional.
type Language interface {
	config.Language
	// Inspect returns what each of the named files holds. One that does not parse is no error.
	Inspect(ctx context.Context, sources Sources, in inspect.Input) (inspect.Hits, error)
}

// Tester is a Language with Conventions.Runners. The others' projects use the custom runner.
type Tester interface {
	// NewRunner returns the runner that cfg.Runner names.
	NewRunner(base *tree.Tree, cfg *config.Config) (Runner, error)
	// HasCanaries reports whether that runner plants them.
	HasCanaries(cfg *config.Config) bool
	// Manual says how to run one of its tests without Patchlane.
	Manual(files *tree.Tree, cfg *config.Config) Manual
}

// Manual is what a bundle's scripts need to run tests with the language's own tools.
type Manual struct {
	Image   string
	Tools   []string
	Install [][]string
	// Locate is a command that says, a line each, what a sandbox needs for the tools: the folder of their
	// programs, each other folder that they read, and any variable as NAME=VALUE.
	Locate []string
	// Check is nil if there is no such way.
	Check func(id string) Check
}

// Check is one command, with the lines that it prints when its test passes and fails. The patterns
// are POSIX extended ones. Neither an exit status nor silence is enough for a reading.
type Check struct {
	Command        []string
	Passed, Failed string
}

// TestLister lists the names of the tests that the named files declare.
type TestLister interface {
	DeclaredTests(ctx context.Context, sources Sources) ([]string, error)
}

// TestQuoter returns the part of a file that some tests use. Without one, that is any whole file
// which their ids name.
type TestQuoter interface {
	QuoteTests(name string, source []byte, ids []string) string
}

// Steerer reports whether a new test file could keep other tests from running or failing.
type Steerer interface {
	SteersTests(name string, source []byte) bool
}

// Carrier rewrites test files so that some tests load at another commit, whatever their neighbours
// need. The named files define those tests.
type Carrier interface {
	Carry(ctx context.Context, sources Sources, ids []string) (map[string]tree.File, error)
}

// FaultReader understands its compiler's complaints.
type FaultReader interface {
	// MissingName returns the line which says that a test uses a name that nothing declares, or "".
	MissingName(failure string) string
	// DeclaredTwice reports whether two files declare one name.
	DeclaredTwice(fault string) bool
}

// CrashReader recognises what its runtime prints as a program crashes.
type CrashReader interface {
	ReadCrash(output string) (crash Crash, crashed bool)
}

// Crash is such a report.
type Crash struct {
	// Kind is a word or two, such as "panic". Message may be empty.
	Kind, Message string
	// Functions says where, with no line numbers or addresses.
	Functions []string
	// Deliberate marks one that the program raised itself.
	Deliberate bool
}

// ManifestReader understands the files in which its projects describe themselves, lock files too.
type ManifestReader interface {
	// ReadEdit says what a change does, if the file is one of those and both of its sides parse.
	ReadEdit(change tree.Change) (edit Edit, known bool)
}

// Edit is what a change to a manifest does. A new version or description of the project itself is neither.
type Edit struct {
	// Dependencies says that other packages, or other versions of them, are asked for.
	Dependencies bool
	// Settings says that the project may be built or tested in another way, or that a dependency is
	// swapped for code from somewhere else.
	Settings bool
}

// Declarer lets a fix's tests run on its parent, where they lack a name that the fix declares.
type Declarer interface {
	// Declare returns source files of the parent with the new declarations added that the tests name, and
	// what those need. It adds none of the fix's edits to code that was there. changed names the source
	// files that the fix writes, in the fixed tree, and tests the test files that it writes.
	Declare(ctx context.Context, changed Sources, parent *tree.Tree, tests []string) (map[string]tree.File, error)
}

// InlineTester is a Language whose tests lie inside source files.
type InlineTester interface {
	// ChangedTest says how a file's test is no longer as it was, as in "was removed", or returns "".
	ChangedTest(before, after []byte) string
	// WithTests returns a file with the tests of another version of it in place of its own. It returns
	// the first where their tests are the same, and else the second where the rest is.
	WithTests(source, tests []byte) []byte
	// RenameTest adds a word to the name of a test that a file declares.
	RenameTest(source []byte, title, word string) []byte
}

var registered []Language

// Register adds languages, while the program starts.
func Register(languages ...Language) {
	for _, language := range languages {
		config.Register(language)
		registered = append(registered, language)
	}
}

// All returns the languages that are a T.
func All[T any]() (found []T) {
	for _, language := range registered {
		if able, ok := language.(T); ok {
			found = append(found, able)
		}
	}
	return found
}

// Of returns a file's language, if it has one and that is a T.
func Of[T any](name string) (T, bool) {
	return find[T](func(c *config.Conventions) bool { return c == config.ConventionsOf(name) })
}

// TesterOf returns the language that has the runner which the settings name.
func TesterOf(cfg *config.Config) (Tester, bool) {
	return find[Tester](func(c *config.Conventions) bool { return slices.Contains(c.Runners, cfg.Runner) })
}

func find[T any](is func(*config.Conventions) bool) (able T, ok bool) {
	if at := slices.IndexFunc(registered, func(language Language) bool { return is(language.Conventions()) }); at >= 0 {
		able, ok = registered[at].(T)
	}
	return able, ok
}
