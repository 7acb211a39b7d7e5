package python

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/patchlane/patchlane/server/internal/language"
	"github.com/patchlane/patchlane/server/internal/language/internal/stage"
	"github.com/patchlane/patchlane/server/internal/sandbox"
	"github.com/patchlane/patchlane/server/internal/target/config"
	"github.com/patchlane/patchlane/server/internal/tree"
)

const (
	snapshotDir = sandbox.SnapshotDir + "/python"
	scriptsDir  = snapshotDir + "/scripts"
	// programs holds the project's own console scripts, then python and its dependencies' scripts.
	programs = projectDir + "/bin:" + snapshotDir + "/venv/bin"
)

// Runner is the language.Runner for one Python tree.
type Runner struct {
	stage.Preparation
	// roots are the folders of the tree that go on sys.path.
	roots  []string
	django django
	// usesPytest is false for a project whose own tests run under unittest or Django's runner.
	usesPytest bool
	exact      bool
}

var _ interface {
	language.Runner
	language.Substituter
} = (*Runner)(nil)

// Exact implements language.Substituter.
func (r *Runner) Exact() language.Runner {
	exact := *r
	exact.exact = true
	return &exact
}

// NewRunner finds how the base is laid out and tested.
func (Language) NewRunner(base *tree.Tree, cfg *config.Config) (language.Runner, error) {
	r := &Runner{roots: config.SettingsOf[settings](cfg).Path, django: findDjango(base, cfg), usesPytest: usesPytest(base)}
	if len(r.roots) == 0 {
		r.roots = importRoots(base, r.django.Script)
	}
	r.Preparation = stage.Preparation{
		Base: base, Config: cfg, Commands: cfg.Prepare, Programs: programs, Tools: []string{interpreter(cfg)},
		// A `pip install` among the prepare commands writes where later sandboxes look.
		Env: append(r.pythonEnv(), "PIP_TARGET="+stage.Dir+"/python"),
	}
	return r, nil
}

func interpreter(cfg *config.Config) string {
	return cmp.Or(config.SettingsOf[settings](cfg).Interpreter, "python3")
}

// usesPython is false for a project in another language that holds a script. Its machine may have no Python.
func usesPython(cfg *config.Config) bool {
	return cfg.Runner == runnerName || slices.ContainsFunc(cfg.Tools, func(tool string) bool { return strings.HasPrefix(path.Base(tool), "py") })
}

// Env puts the tree before everything that is installed, and lets no bytecode outlast a process.
func (r *Runner) Env() []string { return append(stage.Env(), r.pythonEnv()...) }

func (r *Runner) pythonEnv() []string {
	return []string{
		"PYTHONPATH=" + strings.Join(append(r.absoluteRoots(), editedDir, projectDir, stage.Dir+"/python", snapshotDir+"/packages"), ":"),
		"PYTHONDONTWRITEBYTECODE=1", "PYTHONHASHSEED=0",
	}
}

func (r *Runner) absoluteRoots() []string {
	var roots []string
	for _, root := range r.roots {
		roots = append(roots, path.Join(sandbox.WorkDir, root))
	}
	return roots
}

// dotted writes an id as unittest does.
var dotted = strings.NewReplacer(".py::", ".", "::", ".", "/", ".")

// Match accepts a node id or any run of its parts: "test_total", "TestCart::test_total",
// "TestCart.test_total", "test_cart.py::test_total[empty]", or a whole class or file.
func (r *Runner) Match(name, id string) bool {
	if name == id {
		return true
	}
	name, wantedCase, hasCase := strings.Cut(strings.TrimPrefix(name, "./"), "[")
	file, rest, _ := strings.Cut(id, "::")
	rest, ownCase, _ := strings.Cut(rest, "[")
	whole, wanted := "."+dotted.Replace(file+"::"+rest)+".", "."+dotted.Replace(strings.TrimSuffix(name, ".py"))+"."
	if hasCase {
		return wantedCase == ownCase && strings.HasSuffix(whole, wanted)
	}
	// A bare word names a function or a class, never the file that shares its name.
	if !strings.ContainsAny(name, "./:") {
		return slices.Contains(strings.Split(rest, "::"), name)
	}
	return strings.Contains(whole, wanted)
}
