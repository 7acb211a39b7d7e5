package config

import (
	"path"
	"slices"
	"strings"

	"github.com/patchlane/patchlane/server/internal/tree"
)

// ClassIn is Class for a file of a patched tree. It differs in one case: a new data file in a folder
// called fixtures is source, if source names it or its folder and no test does.
func (c *Config) ClassIn(patched *tree.Tree, name string) Class {
	class, s := c.Class(name), c.survey()
	if class != Test || s.Base.Has(name) || IsCode(name) || dataFiles.Match(path.Base(name)) {
		return class
	}
	parts := strings.Split(name, "/")
	at := slices.IndexFunc(parts[:len(parts)-1], fixtureFolders.Match)
	if at < 0 || c.setsAsTest(name) {
		return class
	}
	folder := path.Join(parts[:at+1]...)
	// The folder's name must be all that makes it a test's.
	if c.Class(path.Join(path.Dir(folder), "_", path.Join(parts[at+1:]...))) != Source {
		return class
	}
	var sources, tests []string
	for _, file := range slices.DeleteFunc(patched.Paths(), func(file string) bool { return !IsCode(file) }) {
		switch c.Class(file) {
		case Source:
			sources = append(sources, file)
		case Test:
			tests = append(tests, file)
		}
	}
	if namesFixture(patched, sources, folder, name) && !namesFixture(patched, tests, folder, name) {
		return Source
	}
	return class
}

// namesFixture reports whether some code names a file or its folder. Code that lies nearer to
// another folder of the same name is taken to mean that one.
func namesFixture(files *tree.Tree, code []string, folder, name string) bool {
	near := slices.DeleteFunc(slices.Clone(code), func(file string) bool {
		for dir := path.Dir(file); dir != "." && !strings.HasPrefix(folder, dir+"/"); dir = path.Dir(dir) {
			if files.HasDir(path.Join(dir, path.Base(folder))) {
				return true
			}
		}
		return false
	})
	return findMentions(files, code).files[path.Base(name)] || findMentions(files, near).folders[path.Base(folder)]
}
