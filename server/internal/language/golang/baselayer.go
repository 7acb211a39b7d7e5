package golang

import (
	"bytes"
	_ "embed"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/patchlane/patchlane/server/internal/language"
	"github.com/patchlane/patchlane/server/internal/sandbox"
	"github.com/patchlane/patchlane/server/internal/tree"
)

// The base layer holds the base's own test binaries. A package that links nothing of a patch takes
// its binary from there, since a new one would be the same.
const (
	prebuiltDir = baseDir + "/tests"
	linksFile   = baseDir + "/links"
	// linksFormat prints, for a package or test binary, its folder and everything that it links. In
	// linksFile, each line starts with whether all of its module compiled.
	linksFormat = `{{if not .ForTest}}{{"\t"}}{{.Dir}}{{range .Deps}}{{"\t"}}{{.}}{{end}}{{end}}`
)

// basePlanting needs no secret. It shows how planted tests behave without a patch.
var basePlanting = &planting{canaries: []language.Canary{{Name: "K7QD2MXV4RAB"}, {Name: "W3HZ6TNC5PJE", Fails: true}}}

// prebuilds is false where the tree's files do not say what is built from what, as when commands add to it.
func (r *Runner) prebuilds() bool {
	return len(r.config.Prepare)+len(r.config.Build) == 0 && !r.layout.opaque
}

//go:embed relink.sh
var relinkScript []byte

const baseInputs = sandbox.TempDir + "/inputs"

// baseRecipe compiles the base and links its tests. It runs none of the tree's code, and takes over
// from the same modules' last base whatever the go command finds to be unchanged.
func (r *Runner) baseRecipe() sandbox.Recipe {
	recipe := r.recipe(baseDir, "Building the tests")
	recipe.Inputs, recipe.Key = r.base, r.base.Digest()
	recipe.Lineage = fmt.Sprint(r.layout.modules, r.base.Filter(isLockFile).Digest(), r.config.Env)
	link := linkArgs(prebuiltDir, `[ ! -e "$0.id" ] || { read -r id <"$0.id" && echo "tests$PWD/`+binaryName+`" >"`+baseDir+`/ids/$id"; }`)
	link = append(link, "-overlay", baseInputs+"/overlay.json")
	if !strings.Contains(strings.Join(r.config.Env, " "), "-toolexec") {
		link = append(link, "-toolexec", baseInputs+"/relink")
	}
	const script = `mkdir -p "$0" ` + baseDir + `/ids && tar -xf - -C "$0" || exit
go list -e -test -f '` + linksFormat + `' ./... >"$0/links" &
if "$@" ./...; then whole=true; else whole=false; fi
wait $! || exit 0
sed "s/^/$whole/" "$0/links" >>` + linksFile
	env := slices.Concat(r.Env(), r.layerEnv(baseDir, r.flags()), r.config.Env, []string{FastBuild, "EARLIER=" + baseDir + sandbox.EarlierSuffix})
	modules := r.layout.byModule(r.layout.dirs())
	for _, module := range slices.Sorted(maps.Keys(modules)) {
		inputs, err := r.packBaseInputs(modules[module])
		if err != nil {
			continue // Each sandbox then builds this module, and reports what is wrong with it.
		}
		recipe.Steps = append(recipe.Steps, sandbox.Command{
			Args: append([]string{"sh", "-c", script, baseInputs}, link...), Stdin: inputs,
			Dir: path.Join(sandbox.WorkDir, module), Env: slices.Concat(env, r.layout.moduleEnv(module)),
		})
	}
	return recipe
}

// packBaseInputs returns a tar of the packages' planted tests, and of the relink script.
func (r *Runner) packBaseInputs(dirs []string) ([]byte, error) {
	packages := map[string][]*testFile{}
	for _, dir := range dirs {
		if files := r.testFiles(r.base, r.layout.packages[dir]); len(files) > 0 {
			packages[dir] = files
		}
	}
	inputs, err := basePlanting.overlay(baseInputs, r.layout, packages)
	if err == nil {
		inputs, err = inputs.With(map[string]tree.File{"relink": {Data: relinkScript, Mode: tree.Executable}})
	}
	var packed bytes.Buffer
	if err == nil {
		err = inputs.WriteTar(&packed)
	}
	return packed.Bytes(), err
}
