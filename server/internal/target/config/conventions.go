package config

import (
	"path"
	"slices"
	"strings"
)

// Names holds patterns for one element of a path, separated by white space.
type Names string

// Match reports whether one of the patterns matches.
func (n Names) Match(element string) bool {
	for pattern := range strings.FieldsSeq(string(n)) {
		// Most patterns can be ruled out by their last letter, which matters on large trees.
		if last := pattern[len(pattern)-1]; last == '*' || element != "" && last == element[len(element)-1] {
			if ok, _ := path.Match(pattern, element); ok {
				return true
			}
		}
	}
	return false
}

// MatchAny reports whether any element of a path matches.
func (n Names) MatchAny(name string) bool {
	return slices.ContainsFunc(strings.Split(name, "/"), n.Match)
}

// The names that belong to no one language.
const (
	// ShellScripts are code too.
	ShellScripts Names = `*.sh *.bash *.bats`
	// automationFiles configure CI, containers and task runners.
	automationFiles Names = `justfile taskfile.y*ml dockerfile dockerfile.* containerfile docker-compose*.y*ml compose.y*ml jenkinsfile
		azure-pipelines.y*ml appveyor.y*ml bitbucket-pipelines.yml cloudbuild.y*ml codecov.y*ml codeowners`

	testFolders Names = `test tests __test__ __tests__ __mocks__ __snapshots__ __fixtures__ testdata test[\-_]data test[\-_]files
		test[\-_]fixtures testfixtures test[\-_]resources testcases test[\-_]cases testsuite test[\-_]suite test[\-_]support
		unittests unit[\-_]test unit[\-_]tests integration[\-_]test integration[\-_]tests functional[\-_]tests e2e e2e[\-_]tests`
	// likelyTestFolders are test folders if they hold test files.
	likelyTestFolders Names = `testing spec specs t it checks integration acceptance regression *_tests *-tests tests_* tests-*`
	// fixtureFolders hold a program's own data too, now and then.
	fixtureFolders Names = `fixtures fixture`
	dataFolders    Names = fixtureFolders + ` golden goldens snapshots expected`
	dataFiles      Names = `*.golden *.golden.* *.snap *.snapshot *.ambr *.expected *.approved.* *.feature`

	// HelperNames and HelperHints are evidence of a helper, for code that only tests import.
	HelperNames Names = `test* *_test* *-test* *testing *testutil* *testhelper* *fixture* mock* *mock *mocks fake* stub* golden*
		assert* expect* *_cases cases`
	HelperHints Names = `*helper* *support* *util* *common* *check* *setup* *harness* *shared*`

	documentNames Names = `readme* changelog* changes history news license* licence* copying* notice* authors* contributors*
		contributing* .gitignore .mailmap .editorconfig`
)

// Stem returns a file's name without its folder and extension.
func Stem(name string) string { return strings.TrimSuffix(path.Base(name), path.Ext(name)) }

// HasFolder reports whether a path leads through a folder with one of these names.
func HasFolder(name string, folders ...string) bool {
	return slices.ContainsFunc(folders, func(folder string) bool {
		return folder != "" && (strings.HasPrefix(name, folder+"/") || strings.Contains(name, "/"+folder+"/"))
	})
}

// HasUsualTestName is Conventions.IsTest for a language whose tools have no rule of their own.
func HasUsualTestName(name string) bool {
	return sourceRootOf(name) < 0 &&
		Names(`test tests test[\-_]* *[\-_.]test *[\-_]tests *_unittest *_spec run[\-_]tests runtests *Test *Tests *IT`).Match(Stem(name))
}

// sourceRootOf returns the offset in a path of a language's SourceRoot, or -1.
func sourceRootOf(name string) int {
	for _, c := range conventions {
		if c.SourceRoot != "" && HasFolder(name, c.SourceRoot) {
			return strings.Index("/"+name, "/"+c.SourceRoot+"/")
		}
	}
	return -1
}

// testByName reports whether a file is named as a test, or as a test's data.
func testByName(name string) bool {
	if IsCode(name) {
		isTest := ConventionsOf(name).IsTest
		return isTest != nil && isTest(name)
	}
	return dataFiles.Match(path.Base(name)) || dataFolders.MatchAny(path.Dir(name)) && !IsDocument(name)
}

// IsDocument reports whether a file is documentation, by its name alone.
func IsDocument(name string) bool {
	lower := strings.ToLower(name)
	if HasFolder(lower, "doc", "docs", "changelog.d", "newsfragments") && pageFiles.Match(path.Base(lower)) && !isRunnerFile(path.Base(lower)) {
		return true
	}
	switch path.Ext(lower) {
	case ".md", ".mdx", ".rst", ".adoc", ".markdown":
		return true
	case "", ".txt", ".gitignore", ".mailmap", ".editorconfig":
		return documentNames.Match(strings.TrimSuffix(path.Base(lower), ".txt"))
	}
	return false
}

// pageFiles are documentation where they lie in a folder of it.
const pageFiles Names = `*.txt *.html *.svg *.png *.jpg *.gif *.bugfix`
