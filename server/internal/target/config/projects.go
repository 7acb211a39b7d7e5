package config

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/patchlane/patchlane/server/internal/tree"
)

// ProjectRoot returns the folder of a repository in which to test a change: the smallest that holds
// the changed projects, and every project that one of them names or is named by, at any remove. A change
// in several languages goes by that of its tests. With no changed code, the project in dir stands in.
func ProjectRoot(repository *tree.Tree, dir string, changed []string) string {
	changed = slices.DeleteFunc(slices.Clone(changed), func(name string) bool { return ConventionsOf(name).Manifests == "" })
	var language *Conventions
	if at := slices.IndexFunc(changed, isNamedAsTest); len(changed) > 0 {
		language = ConventionsOf(changed[max(at, 0)])
	} else if at := slices.IndexFunc(conventions, func(c *Conventions) bool { return findProjects(repository, c).folders[dir] }); at >= 0 {
		language, changed = conventions[at], []string{path.Join(dir, "manifest"+strings.Fields(conventions[at].Extensions)[0])}
	} else {
		return dir
	}
	p := findProjects(repository, language)
	var linked []string
	for _, name := range changed {
		if ConventionsOf(name) == language {
			linked = append(linked, cmp.Or(p.owner(name), dir))
		}
	}
	linked = slices.Compact(slices.Sorted(slices.Values(linked)))
	apart := maps.Clone(p.folders)
	for i := 0; i < len(linked) && linked[i] != "."; i++ {
		for folder := range apart {
			if p.needs(folder, linked[i]) || p.names(linked[i], folder) {
				linked = append(linked, folder)
				delete(apart, folder)
			}
		}
	}
	root := linked[0]
	for slices.ContainsFunc(linked, func(folder string) bool { return !isWithin(root, folder) }) {
		root = path.Dir(root)
	}
	return root
}

func isNamedAsTest(name string) bool {
	isTest := ConventionsOf(name).IsTest
	return isTest != nil && isTest(name) || HasFolder(name, "test", "tests", "__tests__")
}

func isWithin(dir, name string) bool { return dir == "." || strings.HasPrefix(name+"/", dir+"/") }

// projects is a repository's projects in one language.
type projects struct {
	folders, tested map[string]bool
	// mentions holds, by project, the paths that its manifests and build files spell. Some are globs.
	mentions map[string][]string
}

func findProjects(repository *tree.Tree, language *Conventions) *projects {
	p := &projects{folders: map[string]bool{}, tested: map[string]bool{}, mentions: map[string][]string{}}
	paths := repository.Paths()
	for _, name := range paths {
		base := strings.ToLower(path.Base(name))
		isManifest := language.Manifests.Match(base)
		if !isManifest && !language.BuildFiles.Match(base) && !language.DependencyFiles.Match(base) || !isOwn(name) {
			continue
		}
		dir := path.Dir(name)
		if isManifest {
			p.folders[dir] = true
		}
		file, _ := repository.File(name)
		p.mentions[dir] = append(p.mentions[dir], spelledPaths(dir, file.Data)...)
	}
	for _, name := range paths {
		if ConventionsOf(name) == language && isNamedAsTest(name) {
			p.tested[p.owner(name)] = true
		}
	}
	return p
}

// spelledPaths takes any word for a path, which serves every format: "../lib", "packages/*", ":core".
// A word that is no path only makes more tests run.
func spelledPaths(dir string, manifest []byte) (paths []string) {
	const maxBytes = 256 << 10 // Anything larger is a lock file, which repeats the manifest.
	if len(manifest) > maxBytes {
		return nil
	}
	for word := range strings.FieldsFuncSeq(string(manifest), func(r rune) bool { return strings.ContainsRune(" \t\r\n\"'`<>()[]{},=;#", r) }) {
		// What comes before a colon is a scheme, such as "file:", or a parent project.
		for _, name := range []string{word[strings.LastIndexByte(word, ':')+1:], strings.ReplaceAll(word, ":", "/")} {
			if strings.Trim(name, "*/") != "" {
				paths = append(paths, path.Join(dir, name))
			}
		}
	}
	return paths
}

// owner returns the nearest project that holds a file, or "".
func (p *projects) owner(name string) string {
	for dir := path.Dir(name); ; dir = path.Dir(dir) {
		if p.folders[dir] {
			return dir
		}
		if dir == "." {
			return ""
		}
	}
}

func (p *projects) names(project, other string) bool {
	return slices.ContainsFunc(p.mentions[project], func(mention string) bool {
		return mention == other || strings.Contains(mention, "*") && doublestar.MatchUnvalidated(mention, other)
	})
}

// needs also takes a project's tests to use whatever lies within its folder.
func (p *projects) needs(project, other string) bool {
	return p.names(project, other) || p.tested[project] && isWithin(project, other)
}
