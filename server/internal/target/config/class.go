package config

import (
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/patchlane/patchlane/server/internal/tree"
)

// Class says what a path is to a patch.
type Class int

// The classes.
const (
	// Source is what a fix changes.
	Source Class = iota
	// Test covers tests, their data and their helpers.
	Test
	// Dependency covers lock files, manifests and vendored code.
	Dependency
	// Protected covers runner, build and CI configuration, start-up hooks, and all code that the
	// source setting leaves out.
	Protected
	// Other is documentation.
	Other
)

func (c Class) String() string {
	return [...]string{"source", "a test, or a test's data or helper", "a dependency file", "protected", "documentation"}[c]
}

// Class classifies a path, which need not exist. Only the base's content is consulted, so no patch
// can change the answer.
func (c *Config) Class(name string) Class {
	switch {
	case tree.CheckPath(name) != nil || name == FileName || name == "patchlane.yml" || Matches(c.Protected, name):
		return Protected
	case c.HeldOut != "" && strings.HasPrefix(name+"/", c.HeldOut+"/") || Matches(c.Tests, name) || Matches(c.Test.Files, name) && isCode(name):
		return Test
	case slices.Contains(c.Source, name) && !strings.HasSuffix(name, "_test.go"):
		return Source
	}
	s := c.survey()
	// A source glob overrules the folders that it spells out, and no others: src/** leaves
	// src/test a test folder, and django/test/** does not.
	spelled, listed := 0, len(c.Source) == 0
	for _, glob := range c.Source {
		if Matches([]string{glob}, name) {
			listed = true
			if dir, _ := doublestar.SplitPattern(glob + "/*"); dir != "." {
				spelled = max(spelled, len(dir))
			}
		}
	}
	class := s.byName(name, spelled)
	switch {
	case class != Source && class != Other:
		return class
	case s.scripts[name] || s.scripts[path.Dir(name)+"/"]:
		return Protected
	case s.support[name] || s.support[path.Dir(name)+"/"] && spelled < len(path.Dir(name)) || s.isTestData(name):
		return Test
	case class == Source && !listed:
		return Protected
	}
	return class
}

// Matches reports whether a glob matches a path or one of its folders. As in .gitignore, a glob with
// a wildcard and no slash matches at any depth.
func Matches(globs []string, name string) bool {
	return slices.ContainsFunc(globs, func(glob string) bool {
		if !strings.Contains(glob, "/") && strings.Contains(glob, "*") {
			glob = "**/" + glob
		}
		return glob == "." || doublestar.MatchUnvalidated(glob, name) || doublestar.MatchUnvalidated(glob+"/**/*", name)
	})
}

// byName classifies by convention. Folder names within the first spelled bytes do not count.
func (s *survey) byName(name string, spelled int) Class {
	dir, file := path.Split(name)
	lower := strings.ToLower(file)
	switch {
	case hasFolder(name, "node_modules") || s.inGoVendor(name):
		return Dependency
	case hasFolder(name, "testdata", "__snapshots__", "__fixtures__") && spelled == 0:
		// Data can have any name, such as go.mod, without being read as configuration.
		return Test
	case isHook(name):
		return Protected
	case file == "conftest.py" || s.collected(name) || testByName(name) && !s.product[name]:
		return Test
	case s.isConfiguration(dir, file):
		if s.inTestFolder(name, spelled) && !runnerFiles.match(lower) {
			return Test
		}
		return Protected
	case s.inTestFolder(name, spelled):
		return Test
	case file == "package.json" && s.runner != RunnerNode:
		// A custom command may run its scripts, and other runners are configured in it.
		return Protected
	case dependencyFiles.match(lower) || hasFolder(name, "requirements") && path.Ext(name) == ".txt":
		return Dependency
	case isDocument(name):
		return Other
	}
	return Source
}

func (s *survey) inGoVendor(name string) bool {
	dir, _, found := strings.Cut("/"+name, "/vendor/")
	dir = strings.TrimPrefix(dir, "/")
	return found && (s.base.Has(path.Join(dir, "go.mod")) || dir == "" && (s.runner == RunnerGo || s.base.Has("Cargo.toml")))
}

func (s *survey) isConfiguration(dir, file string) bool {
	lower := strings.ToLower(file)
	switch {
	case isDocument(dir + file):
		return false
	case runnerFiles.match(lower) || buildFiles.match(lower) || strings.Contains("/"+dir+file, "/."):
		return true
	case file == "setup.py" || file == "noxfile.py":
		return dir == "" || !s.base.Has(dir+"__init__.py")
	case file == "build.rs":
		return s.base.Has(dir + "Cargo.toml")
	case language(file) == javascript && strings.Contains(file, ".config."):
		return dir == "" || s.base.Has(dir+"package.json")
	}
	return false
}

func (s *survey) inTestFolder(name string, spelled int) bool {
	// Maven and Gradle keep no tests under src/main, whatever a package there is called.
	if at := strings.Index("/"+name, "/src/main/"); at >= 0 {
		name = name[:at] + "src"
	}
	if language(name) == golang && s.product[path.Dir(name)+"/"] {
		return false
	}
	for dir := path.Dir(name); dir != "." && len(dir) > spelled; dir = path.Dir(dir) {
		folder := strings.ToLower(path.Base(dir))
		if s.testFolders[dir] || testFolders.match(folder) && !s.product[dir+"/"] || path.Base(path.Dir(dir)) == "src" && sourceSets.match(path.Base(dir)) {
			return true
		}
	}
	return false
}
