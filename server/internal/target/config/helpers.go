package config

import (
	"path"
	"slices"
	"strings"
)

// Modules is how a language's files import each other, for FindHelpers. A module is known by the
// last part of its name, so a namesake can hide a helper, which the tests setting mends.
type Modules struct {
	Language string
	// Index is the stem of the file that stands for its folder.
	Index string
	// Imports returns the modules that a source file, or a runner's own file, names.
	Imports func(data []byte) []string
	// IsHelper reports whether a module that only tests import serves them. Its name is in lower case.
	IsHelper func(module string, data []byte) bool
}

// Uses is what FindHelpers learned on its way.
type Uses struct {
	// Tests and Sources are the language's own.
	Tests, Sources []string
	// BySources holds the modules that source imports, and Subjects those that a test is named after.
	BySources, Subjects map[string]bool
}

var testAffixes = strings.NewReplacer("test_", "", "_test", "", ".test", "", ".spec", "", "test-", "", "-test", "")

// FindHelpers adds to Support the modules that only tests import, and that look like helpers.
func (s *Survey) FindHelpers(m Modules) Uses {
	own := func(code []string) []string {
		return slices.DeleteFunc(slices.Clone(code), func(name string) bool { return ConventionsOf(name).Name != m.Language })
	}
	uses := Uses{Tests: own(s.Tests), Sources: own(s.Sources), Subjects: map[string]bool{}}
	if len(uses.Tests) == 0 {
		return uses
	}
	runnerFiles := slices.DeleteFunc(s.Base.Paths(), func(name string) bool { return !ConventionsOf(uses.Tests[0]).RunnerFiles.Match(name) })
	byTests := s.Imported(m, slices.Concat(uses.Tests, runnerFiles))
	uses.BySources = s.Imported(m, uses.Sources)
	for _, name := range uses.Tests {
		uses.Subjects[testAffixes.Replace(Stem(name))] = true
	}
	for _, name := range uses.Sources {
		module := Stem(name)
		if module == m.Index {
			module = path.Base(path.Dir(name))
		}
		if !byTests[module] || uses.BySources[module] || uses.Subjects[module] || len(uses.Sources) == 1 {
			continue
		}
		// A project's main package may well import a framework, or check its own arguments.
		lower := strings.ToLower(module)
		if HelperNames.Match(lower) || Stem(name) != m.Index && m.IsHelper(lower, s.Read(name)) {
			s.Support[name] = true
		}
	}
	return uses
}

// Imported returns the modules that some files import.
func (s *Survey) Imported(m Modules, files []string) map[string]bool {
	modules := map[string]bool{}
	for _, name := range files {
		for _, module := range m.Imports(s.Read(name)) {
			modules[module] = true
		}
	}
	return modules
}
