package rust

import (
	_ "embed"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/patchlane/patchlane/server/internal/language"
	"github.com/patchlane/patchlane/server/internal/language/internal/stage"
	"github.com/patchlane/patchlane/server/internal/sandbox"
	"github.com/patchlane/patchlane/server/internal/target/config"
	"github.com/patchlane/patchlane/server/internal/tree"
)

const (
	fetchedDir  = sandbox.SnapshotDir + "/cargo"
	compiledDir = sandbox.SnapshotDir + "/cargo-compiled"
)

var (
	//go:embed fetch.sh
	fetchScript string
	//go:embed precompile.sh
	precompileScript string
)

// Runner is the language.Runner for one Cargo package or workspace.
type Runner struct {
	stage.Preparation
}

// NewRunner implements language.Tester.
func (Language) NewRunner(base *tree.Tree, cfg *config.Config) (language.Runner, error) {
	r := &Runner{stage.Preparation{Base: base, Config: cfg, Commands: cfg.Prepare, Tools: []string{"cargo", "rustc", "rustdoc"}}}
	r.Preparation.Env = r.Env()
	return r, nil
}

// Env keeps Cargo off the network and out of the tree, and spares it debugging information.
func (r *Runner) Env() []string {
	return append(stage.Env(), "CARGO_HOME="+fetchedDir+"/home", "CARGO_NET_OFFLINE=true", "CARGO_TARGET_DIR="+sandbox.ScratchDir+"/target",
		"CARGO_PROFILE_DEV_DEBUG=false", "CARGO_PROFILE_TEST_DEBUG=false", "CARGO_INCREMENTAL=0", "CARGO_TERM_COLOR=never")
}

// scriptEnv tells the runner's scripts where things lie.
func (r *Runner) scriptEnv() []string {
	return slices.Concat(r.Env(), r.Config.Env, []string{"FETCHED=" + fetchedDir, "COMPILED=" + compiledDir, "CARGO_TARGET_DIR=" + language.BuildDir + "/target"})
}

func isCargoConfig(name string) bool { return strings.Contains("/"+name, "/.cargo/") }

// choosesSources matches a setting such as "[source.crates-io]" or "registries.own.index = …".
var choosesSources = regexp.MustCompile(`\b(source|registry|registries|patch|paths|include)\b`)

// Recipes gives a snapshot of the dependencies' source, one of them compiled, and the project's own.
func (r *Runner) Recipes() []sandbox.Recipe {
	key := r.Base.Filter(func(name string) bool {
		return path.Base(name) == "Cargo.toml" || path.Base(name) == "Cargo.lock" || isCargoConfig(name)
	})
	fetch := sandbox.Recipe{
		Name: path.Base(fetchedDir), Doing: "fetching the crates that the project depends on", Tools: r.Tools, Image: r.Config.Image,
		Key: key.Digest(), Inputs: r.Base, Registries: true,
		Steps: []sandbox.Command{{Args: []string{"sh", "-c", fetchScript}, Env: []string{"FETCHED=" + fetchedDir}}},
	}
	// A project's own settings can name programs to run, so fetching has them only if it needs them.
	if !slices.ContainsFunc(key.Paths(), func(name string) bool {
		return isCargoConfig(name) && choosesSources.MatchString(stage.Text(key, name))
	}) {
		fetch.FetchOnly = true
		fetch.Inputs = r.Base.Filter(func(name string) bool { return !isCargoConfig(name + "/") })
	}
	var own []string
	for _, name := range key.Paths() {
		if crate := readManifest(key, name).Package.Name; crate != "" && !strings.HasPrefix(name, "vendor/") && path.Base(name) == "Cargo.toml" {
			own = append(own, crate)
		}
	}
	precompile := sandbox.Recipe{
		Name: path.Base(compiledDir), Doing: "compiling those crates", Tools: r.Tools, Image: r.Config.Image, Key: key.Digest(), Inputs: r.Base,
		Steps: []sandbox.Command{{
			Args: slices.Concat([]string{"sh", "-c", precompileScript, "sh"}, cargoTest(r.Config)[2:]),
			Env:  append(r.scriptEnv(), "OWN_CRATES="+strings.Join(own, " ")),
		}},
	}
	return []sandbox.Recipe{fetch, precompile, r.Recipe()}
}

// cargoTest tests the whole workspace, unless test.args picks packages.
func cargoTest(cfg *config.Config) []string {
	picks := func(arg string) bool {
		return strings.HasPrefix(arg, "-p") || strings.HasPrefix(arg, "--package") || arg == "--workspace"
	}
	if slices.ContainsFunc(cfg.Test.Args, picks) {
		return slices.Concat([]string{"cargo", "test"}, cfg.Test.Args)
	}
	return slices.Concat([]string{"cargo", "test", "--workspace"}, cfg.Test.Args)
}

// Match accepts a test's path or its end, with its file if need be: "adds", "tests::adds",
// "tests/cart.rs::adds". A doctest goes by what it documents: "Cart::total".
func (r *Runner) Match(name, id string) bool {
	whole := "::" + strings.Replace(language.SharedID(id), doctestSeparator, "::", 1)
	return name == id || name == language.SharedID(id) || strings.HasSuffix(whole, "::"+name) || strings.HasPrefix(whole, "::"+name+"::")
}
