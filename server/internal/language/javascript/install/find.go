package install

import (
	"context"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/patchlane/patchlane/server/internal/language"
	"github.com/patchlane/patchlane/server/internal/language/internal/stage"
	"github.com/patchlane/patchlane/server/internal/language/javascript/project"
	"github.com/patchlane/patchlane/server/internal/sandbox"
	"github.com/patchlane/patchlane/server/internal/target/config"
	"github.com/patchlane/patchlane/server/internal/tree"
)

// plainVersion matches such as "1.2.3-rc.1", which is safe in a file's name.
var plainVersion = regexp.MustCompile(`^\d[\w.+-]*$`)

// Find reads an installed package. Of several versions it takes the one that is asked for, or else the
// one that the project's own code gets.
func Find(ctx context.Context, box language.Box, p *project.Project, cfg *config.Config, name, version string) (*language.Dependency, error) {
	pkg := &language.Dependency{Package: config.Package{Name: name, Folder: "node_modules/" + name}}
	switch {
	case !packageName.MatchString(name):
		return nil, language.Unpatchablef("it is no package's name")
	case slices.ContainsFunc(p.Packages, func(own *project.Package) bool { return own.Name == name }):
		pkg.InTree = true
		return pkg, nil
	case p.Files.HasDir("node_modules"):
		return nil, language.Unpatchablef("node_modules is committed, so no install would apply a patch (list the package's folder under source in %s)", config.FileName)
	}
	root := stage.Dir + "/work/"
	if _, edited := Edits(p, p.Files, cfg); edited {
		root = EditedDir + "/work/"
	}
	// The first line is the copy that the top package gets. Links are no copies.
	const script = `readlink -f "$1" || echo; [ ! -d "$0" ] || find "$0" -type d -path "*/$1"`
	result, err := box.Exec(ctx, sandbox.Command{Args: []string{"sh", "-c", script, root, pkg.Folder}})
	if err != nil {
		return nil, err
	}
	if result.ExitCode != 0 || result.Exceeded != "" {
		return nil, fmt.Errorf("looking for %s: find %s", name, stage.Describe(result))
	}
	lines := strings.Split(strings.TrimSuffix(string(result.Stdout), "\n"), "\n")
	copies, sources, top := map[string][]string{}, map[string]*tree.Tree{}, ""
	for _, found := range slices.Sorted(slices.Values(lines[1:])) {
		source, err := language.GetFromSnapshot(ctx, box, found, func(file string) bool { return !config.HasFolder(file+"/", "node_modules") })
		if err != nil {
			return nil, err
		}
		manifest, _ := project.ReadPackage(source, ".")
		if manifest.Name != name || !plainVersion.MatchString(manifest.Version) {
			continue
		}
		folder := strings.TrimPrefix(path.Clean(found), root)
		copies[manifest.Version], sources[folder] = append(copies[manifest.Version], folder), source
		if path.Clean(found) == lines[0] {
			top = manifest.Version
		}
	}
	versions := slices.Sorted(maps.Keys(copies))
	if pkg.Version, err = chooseVersion(name, versions, version, top); err != nil {
		return nil, err
	}
	if top != "" && top != pkg.Version {
		pkg.Folder += "@" + pkg.Version
	}
	pkg.Copies, pkg.OtherVersions = copies[pkg.Version], slices.DeleteFunc(versions, func(other string) bool { return other == pkg.Version })
	pkg.Source = sources[pkg.Copies[0]]
	for _, folder := range pkg.Copies {
		for _, change := range tree.Compare(pkg.Source, sources[folder]) {
			if pkg.Source.Hash(change.Path) != sources[folder].Hash(change.Path) {
				return nil, language.Unpatchablef("its copies in %s and %s differ in %s", pkg.Copies[0], folder, change.Path)
			}
		}
	}
	return pkg, nil
}

func chooseVersion(name string, installed []string, asked, top string) (string, error) {
	switch listed := strings.Join(installed, ", "); {
	case len(installed) == 0:
		return "", language.Unpatchablef("it is not installed: neither the project nor its dependencies get a package of that name from a registry")
	case asked != "" && !slices.Contains(installed, asked):
		return "", language.Unpatchablef("that version is not installed: the project has %s", listed)
	case asked != "":
		return asked, nil
	case top != "":
		return top, nil
	case len(installed) > 1:
		return "", language.Unpatchablef("several versions are installed (%s): name one, as in %s@%s", listed, name, installed[0])
	}
	return installed[0], nil
}
