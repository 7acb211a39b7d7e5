package golang

import (
	"context"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/patchlane/patchlane/server/internal/sandbox"
	"github.com/patchlane/patchlane/server/internal/target/runner"
	"github.com/patchlane/patchlane/server/internal/target/tree"
)

// The base layer holds the base's own test binaries. A package that links nothing of a patch runs
// from there: its binary would be the same, and no patched code could forge its results.
const (
	prebuiltDir = baseDir + "/tests"
	linksFile   = baseDir + "/links"
	// linksFormat prints, for a package or test binary, everything that it links.
	linksFormat = `{{if not .ForTest}}{{.Dir}}{{range .Deps}}{{"\t"}}{{.}}{{end}}{{end}}`
)

// prebuilds reports whether the module is large enough for a snapshot of its own to pay. Where
// commands add to the tree, its files do not say what is built.
func (r *Runner) prebuilds() bool {
	tested := 0
	for _, pkg := range r.layout.packages {
		tested += min(1, len(pkg.testFiles))
	}
	return (tested >= 8 || r.layout.bytes >= 2<<20) && len(r.config.Prepare)+len(r.config.Build) == 0
}

// baseRecipe compiles the base and links its tests. It runs none of the tree's code.
func (r *Runner) baseRecipe() sandbox.Recipe {
	recipe := r.recipe(baseDir)
	recipe.Inputs, recipe.Key = r.base, r.base.Digest()
	for _, module := range slices.Sorted(maps.Keys(r.layout.byModule(r.layout.dirs()))) {
		env := slices.Concat(r.Env(), r.layerEnv(baseDir, r.flags()), r.layout.moduleEnv(module), r.config.Env)
		dir := path.Join(sandbox.WorkDir, module)
		list := []string{"sh", "-c", `go list -e -test -f "$1" ./... >>"$0" || true`, linksFile, linksFormat}
		recipe.Steps = append(recipe.Steps,
			optional(sandbox.Command{Args: append(linkArgs(prebuiltDir), "./..."), Dir: dir, Env: env}),
			sandbox.Command{Args: list, Dir: dir, Env: env})
	}
	return recipe
}

// untouched returns the folders whose tests have a binary in the base layer that is right for files too.
func (r *Runner) untouched(ctx context.Context, box runner.Box, files *tree.Tree) (map[string]bool, error) {
	changed, bounded := r.changedPackages(files)
	if !r.prebuilds() || !bounded {
		return map[string]bool{}, nil
	}
	listing, err := box.Exec(ctx, sandbox.Command{Args: []string{"sh", "-c", `cat "$0" >&2; find "$1" -type f`, linksFile, prebuiltDir}})
	if err != nil {
		return nil, err
	}
	built, untouched := linkedDirs(listing.Stdout, prebuiltDir), map[string]bool{}
	touched := map[string]bool{}
	for line := range strings.Lines(string(listing.Stderr)) {
		links := strings.Split(strings.TrimSuffix(line, "\n"), "\t")
		dir := treePath(links[0])
		touched[dir] = touched[dir] || changed[r.layout.importPath(dir)] || changed[r.layout.importPath(dir)+".test"] || slices.ContainsFunc(links[1:], func(link string) bool {
			imported, _, _ := strings.Cut(link, " ")
			return changed[imported]
		})
		untouched[dir] = built[dir] && !touched[dir]
	}
	return untouched, nil
}

// changedPackages gives the import paths of the packages that may compile differently from the
// base's. It reports false when there is no telling.
func (r *Runner) changedPackages(files *tree.Tree) (map[string]bool, bool) {
	changed := map[string]bool{}
	for _, change := range tree.Compare(r.base, files) {
		isGo := strings.HasSuffix(change.Path, ".go")
		if isLockFile(change.Path) || r.layout.linked || r.layout.cgo && !isGo || isGo && ignoredByGo(change.Path) {
			return nil, false
		}
		for dir, own := path.Dir(change.Path), true; ; dir, own = path.Dir(dir), false {
			if pkg := r.layout.packages[dir]; pkg != nil && pkg.imports["embed"] || own && !strings.HasSuffix(change.Path, "_test.go") {
				changed[r.layout.importPath(dir)] = true
			} else if own {
				changed[r.layout.importPath(dir)+".test"] = true
			}
			if dir == "." {
				break
			}
		}
	}
	return changed, true
}

// treePath turns a path in the sandbox into one in the tree.
func treePath(inSandbox string) string {
	return path.Clean("./" + strings.TrimPrefix(inSandbox, sandbox.WorkDir))
}
