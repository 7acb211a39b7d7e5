package golang

import (
	"fmt"
	"maps"
	"path"
	"slices"

	"github.com/patchlane/patchlane/server/internal/sandbox"
)

// cachesBase reports whether it is safe and useful to keep the go command's cache of the base.
func (r *Runner) cachesBase() bool {
	return len(r.config.Prepare)+len(r.config.Build) == 0 && !slices.ContainsFunc(r.base.Paths(), r.mayInclude)
}

// mayInclude reports whether a file brings in C or assembly. The go command's cache misses a change
// to what those include from another folder.
func (r *Runner) mayInclude(name string) bool {
	if isLockFile(name) {
		return false
	}
	if path.Ext(name) == ".go" {
		_, imports := readHeader(name, content(r.base, name))
		return slices.Contains(imports, "C")
	}
	return slices.Contains([]string{".s", ".swig", ".swigcxx"}, path.Ext(name))
}

// baseRecipe compiles the base into the go command's cache, and runs none of its code. It starts from
// the cache of the same modules' last base.
func (r *Runner) baseRecipe() sandbox.Recipe {
	recipe := r.recipe(baseDir, "Compiling the project")
	recipe.Inputs, recipe.Key = r.base, r.base.Digest()
	recipe.Lineage = fmt.Sprint(r.layout.modules, r.base.Filter(isLockFile).Digest(), r.config.Env)
	env := slices.Concat(r.Env(), r.layerEnv(baseDir, r.flags()), r.config.Env, []string{FastBuild})
	for _, module := range slices.Sorted(maps.Keys(r.layout.modules)) {
		step := optional(compile([]string{"./..."}, slices.Concat(env, r.layout.moduleEnv(module))))
		step.Dir = path.Join(sandbox.WorkDir, module)
		recipe.Steps = append(recipe.Steps, step)
	}
	return recipe
}
