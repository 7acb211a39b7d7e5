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

// IsSetup reports whether such a file has a say in how the project is installed, built or tested.
func (c Class) IsSetup() bool { return c == Dependency || c == Protected }

// Class classifies a path, which need not exist. Only the base's content is consulted, so no patch
// can change the answer.
func (c *Config) Class(name string) Class {
	switch {
	case tree.CheckPath(name) != nil || name == FileName || name == "patchlane.yml" || Matches(c.Protected, name):
		return Protected
	case c.Opened.Holds(name):
		return c.Opened.class(name)
	case c.setsAsTest(name):
		return Test
	case slices.Contains(c.Source, name) && !ConventionsOf(name).AlwaysTests.Match(path.Base(name)):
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
	case s.Support[name] || s.Support[path.Dir(name)+"/"] && spelled < len(path.Dir(name)) || s.isTestData(name):
		return Test
	case class == Source && !listed:
		return Protected
	}
	return class
}

func (c *Config) setsAsTest(name string) bool {
	return c.HeldOut != "" && strings.HasPrefix(name+"/", c.HeldOut+"/") || Matches(c.Tests, name) || Matches(c.Test.Files, name) && IsCode(name)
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
func (s *Survey) byName(name string, spelled int) Class {
	dir, lower := path.Dir(name), strings.ToLower(path.Base(name))
	switch {
	case anyLanguage(func(c *Conventions) bool { return HasFolder(name, c.InstalledFolder) }) || s.isVendored(name):
		return Dependency
	case spelled == 0 && anyLanguage(func(c *Conventions) bool { return c.DataFolders.MatchAny(dir) }):
		return Test
	case anyLanguage(func(c *Conventions) bool { return c.IsHook != nil && c.IsHook(name) }):
		return Protected
	case s.collected(name) || testByName(name) && !s.Product[name]:
		return Test
	case s.inTestFolder(name, spelled) && (!isRunnerFile(lower) || IsDocument(name)):
		return Test
	case s.isConfiguration(name, lower):
		return Protected
	case anyLanguage(func(c *Conventions) bool {
		return c.DependencyFiles.Match(lower) || c.IsDependency != nil && c.IsDependency(s, name)
	}):
		return Dependency
	case IsDocument(name):
		return Other
	}
	return Source
}

func (s *Survey) isVendored(name string) bool {
	dir, _, found := strings.Cut("/"+name, "/vendor/")
	return found && anyLanguage(func(c *Conventions) bool { return c.Vendors != nil && c.Vendors(s, strings.TrimPrefix(dir, "/")) })
}

func isRunnerFile(lower string) bool {
	return anyLanguage(func(c *Conventions) bool { return c.RunnerFiles.Match(lower) })
}

func (s *Survey) isConfiguration(name, lower string) bool {
	if IsDocument(name) {
		return false
	}
	return strings.Contains("/"+name, "/.") || automationFiles.Match(lower) || anyLanguage(func(c *Conventions) bool {
		return c.RunnerFiles.Match(lower) || c.BuildFiles.Match(lower) || c.IsConfiguration != nil && c.IsConfiguration(s, name)
	})
}

// InTestFolder reports whether a path lies in a folder of tests.
func (s *Survey) InTestFolder(name string) bool { return s.inTestFolder(name, 0) }

func (s *Survey) inTestFolder(name string, spelled int) bool {
	if at := sourceRootOf(name); at >= 0 {
		name = name[:at] + "_"
	}
	if s.Product[path.Dir(name)+"/*"+path.Ext(name)] {
		return false
	}
	for dir := path.Dir(name); dir != "." && len(dir) > spelled; dir = path.Dir(dir) {
		if s.testFolders[dir] || testFolders.Match(strings.ToLower(path.Base(dir))) && !s.Product[dir+"/"] ||
			anyLanguage(func(c *Conventions) bool { return matchesWhole(c.TestFolders, dir) }) {
			return true
		}
	}
	return false
}

func matchesWhole(globs []string, name string) bool {
	return slices.ContainsFunc(globs, func(glob string) bool { return doublestar.MatchUnvalidated(glob, name) })
}
