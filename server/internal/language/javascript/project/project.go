// Package project reads a JavaScript project without running it: its packages, the commands that
// their scripts test them with, and what must be built first.
package project

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/goccy/go-yaml"

	"github.com/patchlane/patchlane/server/internal/target/config"
	"github.com/patchlane/patchlane/server/internal/tree"
)

const (
	// ManifestName is the file that marks a package.
	ManifestName = "package.json"
	// PnpmWorkspace holds pnpm's list of packages, and its settings.
	PnpmWorkspace = "pnpm-workspace.yaml"
	// ScriptExtensions are those of the files that node or a loader runs as they stand, which a component such as a .vue file is not.
	ScriptExtensions = ".js .mjs .cjs .jsx .ts .mts .cts .tsx"
)

// Project is a package, or a workspace of them.
type Project struct {
	Files *tree.Tree
	// Packages starts with the root's, which is empty if there is no package.json.
	Packages []*Package
}

// Package is one package.json.
type Package struct {
	// Dir is "." for the root.
	Dir string `json:"-"`

	Name, Version, Main, PackageManager                                   string
	Exports, Workspaces, Nyc                                              json.RawMessage
	Scripts                                                               map[string]string
	Dependencies, DevDependencies, OptionalDependencies, PeerDependencies map[string]string
}

// Read fails only for a root package.json that is not JSON. The project is then empty, and still usable.
func Read(files *tree.Tree) (*Project, error) {
	root, err := ReadPackage(files, ".")
	p := &Project{Files: files, Packages: []*Package{root}}
	globs := p.memberGlobs()
	for _, name := range files.Paths() {
		dir := path.Dir(name)
		if path.Base(name) != ManifestName || dir == "." || config.HasFolder(name, "node_modules") || !isMember(globs, dir) {
			continue
		}
		// The package manager reports one that it cannot read.
		member, _ := ReadPackage(files, dir)
		p.Packages = append(p.Packages, member)
	}
	return p, err
}

// ReadPackage passes over members of the wrong type, as npm does.
func ReadPackage(files *tree.Tree, dir string) (*Package, error) {
	pkg := &Package{Dir: dir}
	name := path.Join(dir, ManifestName)
	data := Content(files, name)
	if err := json.Unmarshal(data, pkg); err != nil && len(data) > 0 && !json.Valid(data) {
		return pkg, fmt.Errorf("%s cannot be read: %w", name, err)
	}
	return pkg, nil
}

// Content returns a file without its byte order mark, or nothing.
func Content(files *tree.Tree, name string) []byte {
	file, _ := files.File(name)
	return bytes.TrimPrefix(file.Data, []byte("\uFEFF"))
}

// Root returns the top package.
func (p *Project) Root() *Package { return p.Packages[0] }

// NeedsInstall reports whether a package manager has anything to fetch or link.
func (p *Project) NeedsInstall() bool { return len(p.Packages) > 1 || len(p.Root().Needs()) > 0 }

// Owner returns the innermost package that holds a file.
func (p *Project) Owner(name string) *Package {
	owner := p.Root()
	for _, pkg := range p.Packages[1:] {
		if pkg.Holds(name) && (owner == p.Root() || len(pkg.Dir) > len(owner.Dir)) {
			owner = pkg
		}
	}
	return owner
}

// Holds reports whether a file lies in the package's folder, at any depth.
func (pkg *Package) Holds(name string) bool {
	return pkg.Dir == "." || strings.HasPrefix(name, pkg.Dir+"/")
}

// Needs gives the range that the package asks for, of each kind of dependency.
func (pkg *Package) Needs() map[string]string {
	needs := map[string]string{}
	for _, group := range []map[string]string{pkg.PeerDependencies, pkg.OptionalDependencies, pkg.Dependencies, pkg.DevDependencies} {
		maps.Copy(needs, group)
	}
	return needs
}

func (p *Project) memberGlobs() []string {
	var listed struct{ Packages []string }
	// Each form that does not fit leaves the list as it was.
	_ = json.Unmarshal(p.Root().Workspaces, &listed.Packages)
	_ = json.Unmarshal(p.Root().Workspaces, &listed)
	if settings := Content(p.Files, PnpmWorkspace); len(settings) > 0 {
		_ = yaml.Unmarshal(settings, &listed)
	}
	return listed.Packages
}

func isMember(globs []string, dir string) bool {
	matches := func(excludes bool) func(string) bool {
		return func(glob string) bool {
			glob, isExclusion := strings.CutPrefix(glob, "!")
			return isExclusion == excludes && doublestar.MatchUnvalidated(path.Clean(glob), dir)
		}
	}
	return slices.ContainsFunc(globs, matches(false)) && !slices.ContainsFunc(globs, matches(true))
}

// IsScript reports whether a file has one of ScriptExtensions.
func IsScript(name string) bool { return config.Names(ScriptExtensions).Match(path.Ext(name)) }
