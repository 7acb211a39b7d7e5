package suite

import (
	"path"
	"slices"
	"strings"

	"github.com/patchlane/patchlane/server/internal/language"
	"github.com/patchlane/patchlane/server/internal/language/internal/stage"
	"github.com/patchlane/patchlane/server/internal/language/javascript/project"
	"github.com/patchlane/patchlane/server/internal/target/config"
)

// An id is the file, FileSeparator, and the names of the test's suites and its own.
const (
	FileSeparator = "::"
	NameSeparator = " > "
)

func idOf(file, title string) string {
	return strings.ToValidUTF8(strings.TrimSuffix(file+FileSeparator+title, FileSeparator), "\uFFFD")
}

// Match accepts a file, or any run of a test's names, alone or after its file and "::". Names may
// be joined by " > " or, as some frameworks print them, by a space.
func Match(name, id string) bool {
	file, titles, _ := strings.Cut(id, FileSeparator)
	if typed, rest, ok := strings.Cut(name, FileSeparator); ok && isFile(typed, file) {
		name = rest
	}
	return isFile(name, file) || name == strings.ReplaceAll(titles, NameSeparator, " ") ||
		strings.Contains(NameSeparator+titles+NameSeparator, NameSeparator+name+NameSeparator)
}

func isFile(typed, file string) bool {
	return strings.HasSuffix("/"+file, "/"+strings.TrimPrefix(typed, "./"))
}

// choice holds names of tests by file. An empty file is any, and an empty name is the whole file.
type choice map[string][]string

// choose returns nil for every test. A name with no file is looked for in those that spell it out, else in all.
func (s *Suite) choose(selection language.Selection) choice {
	if selection.Names == nil {
		return s.chooseFiles(selection.TestFiles)
	}
	chosen := choice{}
	for _, name := range selection.Names {
		typed, title, _ := strings.Cut(name, FileSeparator)
		files := s.filesCalled(typed)
		if len(files) == 0 {
			title, files = name, s.filesSpelling(name)
		}
		for _, file := range files {
			chosen[file] = append(chosen[file], slices.Compact([]string{title, language.SharedID(title)})...)
		}
	}
	return chosen
}

// chooseFiles returns nil if a helper or a data file is among those that matter, since that could bear on any test.
func (s *Suite) chooseFiles(files []string) choice {
	if len(files) == 0 {
		return nil
	}
	sharesProcess := slices.ContainsFunc(s.jobs, func(job project.Job) bool { return job.Framework == project.Mocha })
	chosen := choice{}
	for _, file := range files {
		// A file of tests that this tree lacks could, where it is present, reach only those in its process.
		holdsOnlyTests := project.IsScript(file) && config.Names("*.test *.spec").Match(config.Stem(file))
		if holdsOnlyTests && !s.Plan.Files.Has(file) && !sharesProcess {
			continue
		}
		// Jest and Vitest keep the snapshots of a/b.test.js in a/__snapshots__/b.test.js.snap.
		owner := strings.TrimSuffix(strings.TrimSuffix(strings.Replace(file, "__snapshots__/", "", 1), ".snap"), ".snapshot")
		if !project.IsScript(owner) || !declaresTests.MatchString(stage.Text(s.Plan.Files, owner)) || !config.ConventionsOf(owner).IsTest(owner) && s.isImported(owner) {
			return nil
		}
		chosen[owner] = []string{""}
	}
	return chosen
}

// isImported reports whether another test file may share this one's tests.
func (s *Suite) isImported(file string) bool {
	return slices.ContainsFunc(s.scripts, func(other string) bool {
		if other == file || s.config.Class(other) != config.Test {
			return false
		}
		paths := project.ImportedPaths(other, project.Content(s.Plan.Files, other))
		return slices.Contains(paths, file) || slices.Contains(paths, strings.TrimSuffix(file, path.Ext(file)))
	})
}

func (s *Suite) filesCalled(typed string) []string {
	if _, exists := slices.BinarySearch(s.scripts, typed); exists || s.Plan.Files.Has(typed) {
		return []string{typed}
	}
	return slices.DeleteFunc(slices.Clone(s.scripts), func(file string) bool { return !isFile(typed, file) })
}

func (s *Suite) filesSpelling(name string) []string {
	files := slices.DeleteFunc(slices.Clone(s.scripts), func(file string) bool {
		source := stage.Text(s.Plan.Files, file)
		return !slices.ContainsFunc([]string{`'`, `"`, "`"}, func(quote string) bool { return strings.Contains(source, quote+name+quote) }) ||
			s.config.Class(file) != config.Test
	})
	// Tests that one file shares out are reported under the files that use them.
	if len(files) == 0 || slices.ContainsFunc(files, s.isImported) || len(s.generated) > 0 {
		return []string{""}
	}
	return files
}

// TestFiles lists the files that a job runs. For a framework that finds its own, it is a guess.
func (s *Suite) TestFiles(job project.Job) []string {
	return slices.DeleteFunc(slices.Clone(s.scripts), func(name string) bool { return !s.runs(job, name) })
}

func (s *Suite) runs(job project.Job, name string) bool {
	source := project.Content(s.Plan.Files, name)
	isOwn := job.Package.Holds(name) && !strings.Contains(path.Base(name), ".d.")
	isTest := s.Plan.Files.Has(name) && s.config.Class(name) == config.Test
	if !project.RunsByFile(job.Framework) {
		return isOwn && isTest && declaresTests.Match(source)
	}
	imports := project.Imports(source, job.Framework)
	isUsual := imports || job.Framework == project.Node && hasNodeTestName(name)
	switch {
	case !isOwn:
		return false
	case len(job.Patterns) > 0:
		// Held-out tests need not lie where the project keeps its own.
		isAdded := isTest && !s.base.Has(name) && imports && strings.HasSuffix(path.Ext(name), "js")
		return isAdded || job.Names(name) || job.Spans(name) && isUsual
	case job.Framework == project.Node:
		return isTest && isUsual
	}
	// These are the files that AVA and tap pass over, and they often import the framework from a helper.
	const helpers config.Names = "_[^_]* fixture fixtures helper helpers __fixtures__ __helpers__ tap-snapshots"
	return isTest && !helpers.MatchAny(name) && (imports || declaresTests.Match(source))
}

// hasNodeTestName is node's own rule for JavaScript files.
func hasNodeTestName(name string) bool {
	return strings.HasSuffix(path.Ext(name), "js") && (config.HasFolder(name, "test") ||
		config.Names("test test-* *.test *-test *_test").Match(config.Stem(name)))
}
