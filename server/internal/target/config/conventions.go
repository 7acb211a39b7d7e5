package config

import (
	"path"
	"slices"
	"strings"
)

// names holds patterns for one element of a path, separated by white space.
type names string

func (n names) match(element string) bool {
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

const (
	// runnerFiles can change what a test run does, wherever they lie.
	runnerFiles names = `pytest.ini .pytest.ini pytest.toml .pytest.toml tox.ini tox.toml setup.cfg pyproject.toml .coveragerc
		jest.config.* vitest.config.* vitest.workspace.* karma.conf.* ava.config.* playwright.config.* .mocharc* mocha.opts .taprc
		node.config.json junit-platform.properties testng.xml phpunit.xml* .rspec makefile gnumakefile cmakelists.txt pom.xml`
	buildFiles names = `*.mk *.cmake makefile.am makefile.in cmakepresets.json configure configure.ac meson.build meson_options.txt
		justfile taskfile.y*ml rakefile build.bazel workspace.bazel module.bazel *.bzl *.gradle *.gradle.kts gradle.properties
		gradle-wrapper.* gradlew gradlew.bat mvnw mvnw.cmd cargo.toml rust-toolchain rust-toolchain.toml manifest.in
		tsconfig*.json jsconfig.json babel.config.* binding.gyp gulpfile.* gruntfile.* pnpm-workspace.yaml *.csproj *.sln
		dockerfile dockerfile.* containerfile docker-compose*.y*ml compose.y*ml jenkinsfile azure-pipelines.y*ml appveyor.y*ml
		bitbucket-pipelines.yml cloudbuild.y*ml codecov.y*ml codeowners`
	dependencyFiles names = `go.mod go.sum go.work go.work.sum package.json package-lock.json npm-shrinkwrap.json yarn.lock
		pnpm-lock.yaml bun.lock bun.lockb *requirements*.txt requirements*.in constraints*.txt pipfile pipfile.lock poetry.lock
		uv.lock pdm.lock pylock.toml cargo.lock gemfile gemfile.lock composer.json composer.lock gradle.lockfile libs.versions.toml`
	// hookFiles are loaded at start-up, or in place of source that a reviewer can read.
	hookFiles   names = `sitecustomize.* usercustomize.* *.pth *.egg-link pyvenv.cfg *.pyc *.pyo *.syso`
	hookFolders names = `sitecustomize usercustomize __pycache__ *.egg-info *.dist-info site-packages`
	// shadowModules would be imported in place of the test framework.
	shadowModules names = `pytest _pytest pluggy unittest doctest iniconfig`

	testFolders names = `test tests __test__ __tests__ __mocks__ __snapshots__ __fixtures__ testdata test[\-_]data test[\-_]files
		test[\-_]fixtures testfixtures test[\-_]resources testcases test[\-_]cases testsuite test[\-_]suite test[\-_]support
		unittests unit[\-_]test unit[\-_]tests integration[\-_]test integration[\-_]tests functional[\-_]tests e2e e2e[\-_]tests`
	// likelyTestFolders are test folders if they hold test files.
	likelyTestFolders names = `testing spec specs t it checks integration acceptance regression *_tests *-tests tests_* tests-*`
	// sourceSets are Maven's and Gradle's other test folders under src.
	sourceSets  names = `*Test *Tests`
	dataFolders names = `fixtures fixture golden goldens snapshots expected`
	dataFiles   names = `*.golden *.golden.* *.snap *.snapshot *.ambr *.expected *.approved.* *.feature`

	// helperNames and helperHints are evidence of a helper, for code that only tests import.
	helperNames names = `test* *_test* *-test* *testing *testutil* *testhelper* *fixture* mock* *mock *mocks fake* stub* golden*
		assert* expect* *_cases cases`
	helperHints names = `*helper* *support* *util* *common* *check* *setup* *harness* *shared*`

	documentNames names = `readme* changelog* changes history news license* licence* copying* notice* authors* contributors*
		contributing* .gitignore .mailmap .editorconfig`
)

// The languages whose imports are followed.
const (
	golang     = "go"
	python     = "python"
	javascript = "javascript"
	otherCode  = "other"
)

func language(name string) string {
	switch path.Ext(name) {
	case ".go":
		return golang
	case ".py", ".pyi", ".pyx":
		return python
	case ".js", ".mjs", ".cjs", ".jsx", ".ts", ".mts", ".cts", ".tsx", ".vue", ".svelte":
		return javascript
	case ".c", ".h", ".cc", ".cpp", ".cxx", ".hpp", ".hh", ".s", ".S", ".m", ".rs", ".java", ".kt", ".scala", ".groovy",
		".cs", ".rb", ".php", ".pl", ".pm", ".t", ".swift", ".lua", ".ex", ".exs", ".zig", ".sh", ".bash", ".bats":
		return otherCode
	}
	return ""
}

func isCode(name string) bool { return language(name) != "" }

func stem(name string) string { return strings.TrimSuffix(path.Base(name), path.Ext(name)) }

func hasFolder(name string, folders ...string) bool {
	return slices.ContainsFunc(folders, func(folder string) bool {
		return strings.HasPrefix(name, folder+"/") || strings.Contains(name, "/"+folder+"/")
	})
}

// testByName reports whether a file is named as its language's runners expect of a test.
func testByName(name string) bool {
	switch stem := stem(name); language(name) {
	case golang:
		return strings.HasSuffix(stem, "_test")
	case python:
		return names(`test_* *_test *_tests test tests`).match(stem)
	case javascript:
		return names(`*.test *.spec *.test-d *.cy *[\-_]test *[\-_]spec test[\-_.]* test tests setupTests jest.setup vitest.setup`).match(stem)
	case otherCode:
		return names(`*.t *.bats`).match(path.Base(name)) || !strings.Contains("/"+name, "/src/main/") &&
			names(`test tests test[\-_]* *[\-_.]test *[\-_]tests *_unittest *_spec run[\-_]tests runtests *Test *Tests *IT`).match(stem)
	}
	return dataFiles.match(path.Base(name)) || slices.ContainsFunc(strings.Split(path.Dir(name), "/"), dataFolders.match) && !isDocument(name)
}

func isHook(name string) bool {
	parts := strings.Split(strings.ToLower(name), "/")
	top, _, _ := strings.Cut(parts[0], ".")
	return hookFiles.match(parts[len(parts)-1]) || slices.ContainsFunc(parts[:len(parts)-1], hookFolders.match) ||
		shadowModules.match(top) && (language(name) == python || path.Ext(name) == ".so")
}

func isDocument(name string) bool {
	lower := strings.ToLower(name)
	switch path.Ext(lower) {
	case ".md", ".rst", ".adoc", ".markdown":
		return true
	case "", ".txt", ".gitignore", ".mailmap", ".editorconfig":
		return documentNames.match(strings.TrimSuffix(path.Base(lower), ".txt"))
	}
	return false
}
