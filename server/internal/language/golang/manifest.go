package golang

import (
	"go/version"
	"path"
	"slices"

	"golang.org/x/mod/modfile"

	"github.com/patchlane/patchlane/server/internal/language"
	"github.com/patchlane/patchlane/server/internal/tree"
)

// ReadEdit implements language.ManifestReader.
func (Language) ReadEdit(change tree.Change) (language.Edit, bool) {
	switch name := path.Base(change.Path); {
	case name == "go.sum" || name == "go.work.sum":
		return language.Edit{Dependencies: true}, true
	case name == "go.work" || name == "go.mod" && (change.Old == nil || change.New == nil):
		// Either moves a module's bounds.
		return language.Edit{Dependencies: true, Settings: true}, true
	case name != "go.mod":
		return language.Edit{}, false
	}
	before := replacements(change.Old.Data)
	redirects := slices.ContainsFunc(replacements(change.New.Data), func(replacement string) bool { return !slices.Contains(before, replacement) })
	return language.Edit{Dependencies: true, Settings: redirects}, true
}

// replacements is empty for a file that does not parse, which then fails the build.
func replacements(goMod []byte) []string {
	file, err := modfile.Parse("go.mod", goMod, nil)
	if err != nil {
		return nil
	}
	var all []string
	for _, replace := range file.Replace {
		all = append(all, replace.Old.Path+" "+replace.New.Path)
	}
	return all
}

// toolchainFor returns the newest Go that a tree's modules ask for, as in "go1.22", or "".
func toolchainFor(files *tree.Tree) (newest string) {
	for _, name := range builtFiles(files) {
		if base := path.Base(name); base != "go.mod" && base != "go.work" {
			continue
		}
		// The lax reading takes go.work too, and directives of a later Go.
		file, err := modfile.ParseLax(name, content(files, name), nil)
		if err != nil {
			continue
		}
		for _, statement := range file.Syntax.Stmt {
			line, ok := statement.(*modfile.Line)
			if !ok || len(line.Token) != 2 {
				continue
			}
			asked := map[string]string{"go": "go" + line.Token[1], "toolchain": line.Token[1]}[line.Token[0]]
			if version.Compare(asked, newest) > 0 {
				newest = asked
			}
		}
	}
	return newest
}
