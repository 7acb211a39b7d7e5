package golang

import (
	"bytes"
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
	// linksFormat prints, for a package or test binary, whether all of its module compiled, its folder
	// and everything that it links.
	linksFormat = `{{if not .ForTest}}'$whole'{{"\t"}}{{.Dir}}{{range .Deps}}{{"\t"}}{{.}}{{end}}{{end}}`
)

// basePlanting needs no secret. It shows how planted tests behave without a patch.
var basePlanting = &planting{canaries: []runner.Canary{{Name: "K7QD2MXV4RAB"}, {Name: "W3HZ6TNC5PJE", Fails: true}}}

// prebuilds is false where the tree's files do not say what is built from what, as when commands add to it.
func (r *Runner) prebuilds() bool {
	return len(r.config.Prepare)+len(r.config.Build) == 0 && !r.layout.opaque
}

// baseRecipe compiles the base and links its tests. It runs none of the tree's code.
func (r *Runner) baseRecipe() sandbox.Recipe {
	const overlayDir = sandbox.TempDir + "/overlay"
	recipe := r.recipe(baseDir, "Building the tests")
	recipe.Inputs, recipe.Key, recipe.Brief = r.base, r.base.Digest(), true
	modules := r.layout.byModule(r.layout.dirs())
	for _, module := range slices.Sorted(maps.Keys(modules)) {
		packages := map[string][]*testFile{}
		for _, dir := range modules[module] {
			if files := r.testFiles(r.base, r.layout.packages[dir]); len(files) > 0 {
				packages[dir] = files
			}
		}
		var packed bytes.Buffer
		if overlay, err := basePlanting.overlay(overlayDir, r.layout, packages); err != nil || overlay.WriteTar(&packed) != nil {
			continue // Each sandbox then builds this module, and reports what is wrong with it.
		}
		const script = `mkdir -p "$0" && tar -xf - -C "$0" || exit
if "$@" -overlay "$0/overlay.json" ./...; then whole=true; else whole=false; fi
go list -e -test -f '` + linksFormat + `' ./... >>` + linksFile + ` || true`
		recipe.Steps = append(recipe.Steps, sandbox.Command{
			Args: append([]string{"sh", "-c", script, overlayDir}, linkArgs(prebuiltDir)...), Stdin: packed.Bytes(), Dir: path.Join(sandbox.WorkDir, module),
			Env: slices.Concat(r.Env(), r.layerEnv(baseDir, r.flags()), r.layout.moduleEnv(module), r.config.Env, []string{FastBuild}),
		})
	}
	return recipe
}

// reusable says of each package's folder what the base layer has shown that holds for another tree too.
type reusable struct{ compiles, linked map[string]bool }

func (r *Runner) prebuilt(ctx context.Context, box runner.Box, files *tree.Tree) (reusable, error) {
	changed, bounded := r.changedPackages(files)
	if !r.prebuilds() || !bounded {
		return reusable{}, nil
	}
	listing, err := box.Exec(ctx, sandbox.Command{Args: []string{"sh", "-c", `cat "$0" >&2; find "$1" -type f 2>/dev/null`, linksFile, prebuiltDir}})
	if err != nil {
		return reusable{}, err
	}
	if listing.Exceeded != "" {
		return reusable{}, nil // A list that is cut short may lack a link.
	}
	built, touched := linkedDirs(listing.Stdout, prebuiltDir), map[string]bool{}
	base := reusable{compiles: map[string]bool{}, linked: map[string]bool{}}
	for line := range strings.Lines(string(listing.Stderr)) {
		fields := strings.Split(strings.TrimSuffix(line, "\n"), "\t")
		if len(fields) < 2 {
			continue
		}
		whole, dir, links := fields[0] == "true", treePath(fields[1]), fields[2:]
		touched[dir] = touched[dir] || changed[r.layout.importPath(dir)] || changed[r.layout.importPath(dir)+".test"] || slices.ContainsFunc(links, func(link string) bool {
			imported, _, _ := strings.Cut(link, " ")
			return changed[imported]
		})
		base.compiles[dir], base.linked[dir] = whole && !touched[dir], built[dir] && !touched[dir]
	}
	return base, nil
}

// changedPackages gives the import paths of the packages that may compile differently from the
// base's. It reports false when there is no telling.
func (r *Runner) changedPackages(files *tree.Tree) (map[string]bool, bool) {
	changed := map[string]bool{}
	for _, change := range tree.Compare(r.base, files) {
		if isLockFile(change.Path) || strings.HasSuffix(change.Path, ".go") && ignoredByGo(change.Path) {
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
