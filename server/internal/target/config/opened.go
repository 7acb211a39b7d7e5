package config

import (
	"path"
	"strings"
)

// Package is an installed dependency.
type Package struct {
	Name, Version string
	// Folder is where a tree has its source while that is open to a patch.
	Folder string
	// Copies are the places where this version is installed, for a language that has several.
	Copies []string
}

// Opening returns the settings under which a patch may change one package's source, and no other
// dependency file.
func (c *Config) Opening(opened Package) *Config {
	changed := *c
	changed.Opened, changed.AllowDependencyChanges = &opened, false
	return &changed
}

// Holds reports whether a path lies in the package's folder. A nil Package holds none.
func (p *Package) Holds(name string) bool { return p != nil && strings.HasPrefix(name, p.Folder+"/") }

// HoldsOwn is Holds, less the dependencies that are installed inside the package.
func (p *Package) HoldsOwn(name string) bool {
	return p.Holds(name) && !IsToolOutput(name[len(p.Folder)+1:])
}

// class leaves behind the wall whatever decides how the package is installed, built or tested, and its licence.
func (p *Package) class(name string) Class {
	const notices Names = "licen[cs]e* unlicen[cs]e* copying* notice* patents*"
	within, lower := name[len(p.Folder)+1:], strings.ToLower(path.Base(name))
	walled := strings.Contains("/"+within, "/.") || notices.Match(lower) && !IsCode(name) || anyLanguage(func(c *Conventions) bool {
		return HasFolder(within+"/", c.InstalledFolder) || c.DataFolders.MatchAny(path.Dir(within)) || c.IsHook != nil && c.IsHook(within) ||
			c.DependencyFiles.Match(lower) || c.BuildFiles.Match(lower) || c.AlwaysTests.Match(lower)
	})
	switch {
	case walled:
		return Dependency
	case IsDocument(within):
		return Other
	}
	return Source
}
