package golang

import (
	"context"
	_ "embed"
	"maps"
	"path"
	"slices"
	"strings"
	"unicode"

	"github.com/patchlane/patchlane/server/internal/language"
	"github.com/patchlane/patchlane/server/internal/language/internal/stage"
	"github.com/patchlane/patchlane/server/internal/sandbox"
)

// The layers, lowest first. Each adds to the build cache only what those below it lack.
const (
	coreDir = sandbox.SnapshotDir + "/go"
	httpDir = sandbox.SnapshotDir + "/go-http"
	depsDir = sandbox.SnapshotDir + "/go-deps"
	baseDir = sandbox.SnapshotDir + "/go-base"

	cacheProgram = coreDir + "/cacheprog"
	// programsDir holds what the target's prepare commands install.
	programsDir = stage.Dir + "/bin"
)

//go:embed cacheprog.go.txt
var cacheProgramSource []byte

// corePackages are what nearly every test binary links. All of the standard library would take
// several times as long to compile, so the rest waits until a module imports it.
var corePackages = strings.Fields(`bufio bytes cmp context crypto/sha256 embed encoding/base64 encoding/binary
	encoding/hex encoding/json errors flag fmt io io/fs io/ioutil iter log maps math math/bits math/rand os os/exec
	os/signal path path/filepath reflect regexp runtime runtime/coverage runtime/debug slices sort strconv strings sync
	sync/atomic syscall testing testing/internal/testdeps time unicode unicode/utf8 unsafe`)

var httpPackages = strings.Fields(`crypto/rand crypto/tls log/slog math/big math/rand/v2 mime net net/http
	net/http/httptest net/netip net/url`)

// Recipes gives a layer for the toolchain, one for net/http where it is used, one for the
// dependencies and one for this exact base.
func (r *Runner) Recipes() []sandbox.Recipe {
	imports := r.layout.foreignImports(r.layout.dirs())
	recipes := []sandbox.Recipe{r.coreRecipe()}
	cached := corePackages
	if slices.ContainsFunc(imports, func(imported string) bool { return strings.HasPrefix(imported, "net/http") }) {
		recipes = append(recipes, r.recipe(httpDir, "Compiling net/http, once for this Go version", compile(httpPackages, r.layerEnv(httpDir, r.stdFlags()))))
		cached = slices.Concat(cached, httpPackages)
	}
	if deps := r.depsRecipe(cached); len(deps.Steps) > 0 {
		recipes = append(recipes, deps)
	}
	if len(r.config.Tools)+len(r.config.Prepare) > 0 {
		recipes = append(recipes, r.preparation().Recipe())
	}
	if r.cachesBase() {
		recipes = append(recipes, r.baseRecipe())
	}
	asked := toolchainFor(r.base)
	for i := range recipes {
		recipes[i].AtLeast = map[string]string{"go": asked}
	}
	return recipes
}

func (r *Runner) recipe(dir, doing string, steps ...sandbox.Command) sandbox.Recipe {
	return sandbox.Recipe{Name: path.Base(dir), Doing: doing, Tools: []string{"go"}, Image: r.config.Image, Steps: steps}
}

// layerEnv makes the go command write its cache into a layer.
func (r *Runner) layerEnv(dir string, flags []string) []string {
	return append(r.env(flags), "GOCACHEPROG="+cacheProgram+" "+dir+"/cache")
}

// compile fills the cache, and names each package as it goes. A package that is missing or broken
// is left for the build of the tests to report.
func compile(packages, env []string) sandbox.Command {
	return sandbox.Command{Args: append([]string{"go", "list", "-e", "-v", "-export", "-f", "{{if false}}{{end}}"}, packages...), Env: env}
}

func (r *Runner) coreRecipe() sandbox.Recipe {
	env := append(r.env(r.stdFlags()), "GOCACHE="+coreDir+"/cache")
	script := `cd /tmp && cat >cacheprog.go && go build -ldflags=-w -o "$0" cacheprog.go`
	return r.recipe(coreDir, "Compiling Go's standard library, once for this Go version", compile(corePackages, env),
		sandbox.Command{Args: []string{"sh", "-c", script, cacheProgram}, Env: env, Stdin: cacheProgramSource})
}

// depsRecipe sees lock files and vendored code, and none of the tree's own.
func (r *Runner) depsRecipe(cached []string) sandbox.Recipe {
	recipe := r.recipe(depsDir, "Fetching and compiling the dependencies, once for this go.mod")
	groups := r.layout.byModule(r.layout.dirs())
	for _, module := range slices.Sorted(maps.Keys(groups)) {
		env := slices.Concat(r.layerEnv(depsDir, append(r.depsFlags(), "-modcacherw")), r.layout.moduleEnv(module))
		imports := slices.DeleteFunc(r.layout.foreignImports(groups[module]), func(imported string) bool {
			return slices.Contains(cached, imported)
		})
		fetched := slices.DeleteFunc(slices.Clone(imports), isStandard)
		dir := path.Join(sandbox.WorkDir, module)
		var steps []sandbox.Command
		switch {
		case r.layout.invented && module == ".":
			steps = append(steps, inventModule(r.layout.modules[module], fetched, env))
		case len(fetched) == 0 && !strings.Contains(string(content(r.base, path.Join(module, "go.mod"))), "require"):
			dir = "/tmp"
		case !r.base.Has(path.Join(module, "vendor/modules.txt")):
			steps = append(steps, sandbox.Command{Args: []string{"go", "mod", "download"}, Env: env})
		}
		if len(imports) > 0 {
			steps = append(steps, compile(imports, env))
		}
		for _, step := range steps {
			step.Dir = dir
			// A nested module is often an example or a tool whose requirements have rotted, which must not stop work on the rest.
			if module != "." {
				step = optional(step)
			}
			recipe.Steps = append(recipe.Steps, step)
		}
		recipe.Registries = recipe.Registries || dir != "/tmp"
	}
	if recipe.Registries {
		inputs := r.base.Filter(isLockFile)
		recipe.Inputs, recipe.Key, recipe.FetchOnly = inputs, inputs.Digest(), !r.steersCompiler()
	}
	return recipe
}

// steersCompiler reports whether the target's settings could make compiling run a program of its own.
func (r *Runner) steersCompiler() bool {
	return strings.ContainsFunc(strings.Join(r.settings.Tags, ""), unicode.IsSpace) || slices.ContainsFunc(r.config.Env, func(setting string) bool {
		return strings.HasPrefix(setting, "CGO_") && !strings.HasPrefix(setting, "CGO_ENABLED=")
	})
}

func isLockFile(name string) bool {
	return slices.Contains([]string{"go.mod", "go.sum", "go.work", "go.work.sum"}, path.Base(name)) ||
		strings.Contains("/"+name, "/vendor/")
}

func optional(step sandbox.Command) sandbox.Command {
	step.Args = append([]string{"sh", "-c", `"$@" || true`, "sh"}, step.Args...)
	return step
}

// inventedFiles is the overlay that gives a tree from before modules a go.mod, and leaves it unchanged.
var inventedFiles = map[string]string{
	sandbox.WorkDir + "/go.mod": depsDir + "/go.mod",
	sandbox.WorkDir + "/go.sum": depsDir + "/go.sum",
}

func inventModule(module string, imports, env []string) sandbox.Command {
	const script = `set -e
cat >"$0/overlay.json"
printf 'module %s\n\ngo 1.17\n' "$1" >go.mod
shift
for package; do go get "$package" || true; done
touch go.sum
cp go.mod go.sum "$0"`
	return sandbox.Command{Args: append([]string{"sh", "-c", script, depsDir, module}, imports...), Env: env, Stdin: overlayJSON(inventedFiles)}
}

// preparation is the target's own tools and prepare commands, which may fetch modules of their own.
func (r *Runner) preparation() stage.Preparation {
	env := append(r.env(r.flags()), "GOCACHEPROG="+cacheProgram, "GOMODCACHE=/tmp/mod", "GOBIN="+programsDir)
	return stage.Preparation{Base: r.base, Config: r.config, Commands: r.config.Prepare, Tools: []string{"go"}, Env: env, Programs: programsDir}
}

// Furnish implements language.Furnisher.
func (r *Runner) Furnish(ctx context.Context, box language.Box) error {
	return r.preparation().Furnish(ctx, box)
}
