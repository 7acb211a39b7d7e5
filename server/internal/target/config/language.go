package config

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/patchlane/patchlane/server/internal/tree"
)

// Language is the part of a language.Language that settings and classes of paths need.
type Language interface {
	// Conventions returns the same value each time.
	Conventions() *Conventions
	// Recognise says how well a project fits the language, and how it would be tested.
	Recognise(base *tree.Tree) Guess
}

// Conventions is how a language's projects are laid out. Only Name and Extensions are required.
// Repositories mix languages, so all apply to every tree. Patterns for files are in lower case.
type Conventions struct {
	Name string
	// Extensions are those of its source files, as in ".js .ts". No two languages share one.
	Extensions string
	// Runners are its values for the runner setting.
	Runners []string
	// Settings is a zero struct for the section of patchlane.yaml that has its Name. See SettingsOf.
	Settings any
	// Check finds the mistakes in a file that concern it. Runner is empty where it is yet to be detected.
	Check func(c *Config, k *Checker)

	// Manifests mark the folder of a project.
	Manifests Names
	// RunnerFiles can change what a test run does wherever they lie, and BuildFiles outside test folders.
	RunnerFiles, BuildFiles Names
	DependencyFiles         Names
	// InstalledFolder holds dependencies that are installed inside the tree.
	InstalledFolder string
	// DataFolders hold tests' data, which can have any name without being read as configuration.
	DataFolders Names
	// ToolOutput matches the files and folders that tools leave in a tree.
	ToolOutput Names
	// LoadedUnasked matches the test files that a runner loads just because they are there.
	LoadedUnasked Names
	// AlwaysTests matches the files that are tests whatever the source setting says.
	AlwaysTests Names
	// BesideTests matches the files that say nothing of whether their folder is one of tests.
	BesideTests Names
	// SourceRoot is a folder, at any depth, below which no folder is one of tests.
	SourceRoot string
	// TestFolders are globs for folders of tests, beyond the usual names.
	TestFolders []string

	// Programs gives the tools that a command needs, for those that people install outside /usr.
	Programs map[string]string
	// In a command, a script follows one of RunsScript, and test files follow one of RunsTests.
	RunsScript, RunsTests Names
	// EntryPoints are the names, with no extension, of the file that runs when a command names its folder, beyond "main".
	EntryPoints string
	// ClockCalls matches the ways in which its source looks at the time or waits.
	ClockCalls *regexp.Regexp
	// ProgramNotFound matches its runtime's words for a program that is not on PATH, with the name in a group.
	ProgramNotFound *regexp.Regexp
	// BinaryNotBuilt matches a failure for want of what a package's install script would have made.
	BinaryNotBuilt *regexp.Regexp

	// IsTest reports whether one of its source files is named as a test.
	IsTest func(name string) bool
	// IsHook reports whether a file is loaded at start-up, or in place of source that a reviewer can read.
	IsHook func(name string) bool
	// IsDependency and IsConfiguration find what a file's name alone does not show.
	IsDependency, IsConfiguration func(s *Survey, name string) bool
	// Vendors reports whether the folder called vendor in dir, which is "" for the root, holds its dependencies.
	Vendors func(s *Survey, dir string) bool
	// NamedFiles returns the files that a line of its source names other than in strings.
	NamedFiles func(line []byte) [][]byte
	// FindTests adds to a survey before it has split the code into tests and sources, and FollowImports after.
	FindTests, FollowImports func(s *Survey)
}

var (
	languages   []Language
	conventions []*Conventions
	byExtension = map[string]*Conventions{}
)

// Register is for language.Register alone.
func Register(language Language) {
	c := language.Conventions()
	for extension := range strings.FieldsSeq(c.Extensions) {
		if other := byExtension[extension]; other != nil {
			panic(fmt.Sprintf("both %s and %s claim %s", other.Name, c.Name, extension))
		}
		byExtension[extension] = c
	}
	languages, conventions = append(languages, language), append(conventions, c)
}

// AllConventions returns those of every language, which no caller may change.
func AllConventions() []*Conventions { return conventions }

var noConventions = &Conventions{}

// ConventionsOf returns those of a file's language. They are empty for a file that is not code.
func ConventionsOf(name string) *Conventions {
	return cmp.Or(byExtension[path.Ext(name)], noConventions)
}

// IsCode reports whether a file is in any language.
func IsCode(name string) bool { return ConventionsOf(name) != noConventions }

// IsToolOutput reports whether a path is, or lies in, something that tools leave in a tree.
func IsToolOutput(name string) bool {
	return anyLanguage(func(c *Conventions) bool {
		return c.ToolOutput.MatchAny(name) || HasFolder(name+"/", c.InstalledFolder)
	})
}

// InstalledFolder names the folders of a tree that hold installed dependencies.
func InstalledFolder() (folder string) {
	for _, c := range conventions {
		folder = cmp.Or(folder, c.InstalledFolder)
	}
	return folder
}

func anyLanguage(holds func(*Conventions) bool) bool { return slices.ContainsFunc(conventions, holds) }

// SettingsOf returns a language's own section of the file, by its type.
func SettingsOf[Section any](c *Config) *Section {
	for _, section := range c.sections {
		if found, ok := section.(*Section); ok {
			return found
		}
	}
	return new(Section)
}
