// Package python runs Python tests. Dependencies go into a snapshot, the project itself is never
// installed, and a plugin reports each test on a pipe that nothing can rewrite.
package python

import (
	"cmp"
	"context"
	_ "embed"
	"encoding/json"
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
	snapshotDir = sandbox.SnapshotDir + "/python"
	// programs holds the project's own console scripts, then python and its dependencies' scripts.
	programs = snapshotDir + "/project/bin:" + snapshotDir + "/venv/bin"
)

var (
	//go:embed declared.py
	declaredScript string
	//go:embed install.py
	installScript string
)

// Runner is the language.Runner for one Python tree.
type Runner struct {
	stage.Preparation
	// roots are the folders of the tree that go on sys.path.
	roots []string
}

var _ language.Runner = (*Runner)(nil)

// NewRunner finds the base's importable folders.
func (Language) NewRunner(base *tree.Tree, cfg *config.Config) (language.Runner, error) {
	own := config.SettingsOf[settings](cfg)
	r := &Runner{roots: own.Path}
	if len(r.roots) == 0 {
		r.roots = importRoots(base)
	}
	r.Preparation = stage.Preparation{
		Base: base, Config: cfg, Commands: cfg.Prepare, Programs: programs,
		Tools: []string{cmp.Or(own.Interpreter, "python3")},
		// A `pip install` among the prepare commands writes where later sandboxes look.
		Env: append(r.pythonEnv(), "PIP_TARGET="+stage.Dir+"/python"),
	}
	return r, nil
}

// importRoots finds what an editable install would put on the path, for the project and for those
// nested in it.
func importRoots(base *tree.Tree) []string {
	roots := []string{"."}
	declares := regexp.MustCompile(`(?m)(?:package[-_]dir\s*=\s*\{?\s*(?:["']{2})?\s*[=:]|^\s*(?:where|python-source|module-root)\s*=\s*\[?|\bfrom\s*=|find_packages\((?:where=)?)\s*["']?([\w./-]+)`)
	add := func(dir string) {
		if !slices.Contains(roots, dir) && base.HasDir(dir) && !base.Has(dir+"/__init__.py") {
			roots = append(roots, dir)
		}
	}
	for _, name := range base.Paths() {
		dir := path.Dir(name)
		if !slices.Contains(manifests, path.Base(name)) || strings.Count(name, "/") > 2 || base.Has(dir+"/__init__.py") ||
			slices.ContainsFunc([]string{"test", "example", "doc", "bench", "."}, func(prefix string) bool { return strings.HasPrefix(name, prefix) }) {
			continue
		}
		for _, match := range declares.FindAllStringSubmatch(stage.Text(base, name), -1) {
			add(path.Join(dir, match[1]))
		}
		add(path.Join(dir, "src"))
		add(dir)
	}
	add("src")
	// What a project declares comes before its top folder, whose tests and scripts may share a name with it.
	return append(roots[1:], ".")
}

var manifests = []string{"pyproject.toml", "setup.py", "setup.cfg"}

// Env puts the tree before everything that is installed, and lets no bytecode outlast a process.
func (r *Runner) Env() []string { return append(stage.Env(), r.pythonEnv()...) }

func (r *Runner) pythonEnv() []string {
	return []string{
		"PYTHONPATH=" + strings.Join(append(r.absoluteRoots(), snapshotDir+"/project", stage.Dir+"/python", snapshotDir+"/packages"), ":"),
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

// Recipes gives a snapshot of what the project declares, and one of its own prepare commands.
func (r *Runner) Recipes() []sandbox.Recipe {
	inputs := r.Base.Filter(func(name string) bool {
		isManifest := slices.Contains(manifests, path.Base(name)) && slices.ContainsFunc(r.roots, func(root string) bool { return root == path.Dir(name) })
		isList := strings.Contains(name, "requirements") || strings.Contains(name, "constraints")
		return isManifest || isList && slices.Contains([]string{".txt", ".in", ".pip"}, path.Ext(name)) ||
			slices.Contains([]string{"tox.ini", "pytest.ini", "Pipfile", "uv.lock", "poetry.lock", "pdm.lock"}, name)
	})
	wanted, _ := json.Marshal(map[string]any{
		"snapshot": snapshotDir, "requirements": config.SettingsOf[settings](r.Config).Requirements, "scripts": r.Config.InstallScripts,
		"builds": len(r.Config.Build) > 0, "version": r.version(),
	})
	return []sandbox.Recipe{{
		Name: path.Base(snapshotDir), Tools: r.Tools, Image: r.Config.Image, Inputs: inputs, Key: inputs.Digest(),
		Registries: true, FetchOnly: !r.Config.InstallScripts,
		Steps: []sandbox.Command{
			{Args: []string{"sh", "-c", "cat >/tmp/declared.py"}, Stdin: []byte(declaredScript)},
			{Args: []string{"sh", "-c", "cat >/tmp/install_requirements.py"}, Stdin: []byte(installScript)},
			{Args: []string{path.Base(r.Tools[0]), "/tmp/install_requirements.py"}, Stdin: wanted},
		},
	}, r.Recipe()}
}

// version is the project's own, for metadata that leaves it to the source.
func (r *Runner) version() string {
	if !slices.ContainsFunc(manifests, r.Base.Has) {
		return ""
	}
	assigns := regexp.MustCompile(`(?m)^(?:__version__|VERSION|version)\b[^=\n]*=\s*["'](\d[\w.+!-]*)["']`)
	for _, name := range r.Base.Paths() {
		if path.Ext(name) == ".py" && strings.Count(name, "/") <= 2 && !strings.HasPrefix(name, "doc") && r.Config.Class(name) == config.Source {
			if match := assigns.FindStringSubmatch(stage.Text(r.Base, name)); match != nil {
				return match[1]
			}
		}
	}
	return ""
}

// Furnish also writes the version file that setuptools-scm and hatch-vcs would make from git.
func (r *Runner) Furnish(ctx context.Context, box language.Box) error {
	const content = "__version__ = version = '9999'\n__version_tuple__ = version_tuple = (9999,)\n__commit_id__ = commit_id = None\n"
	declares := regexp.MustCompile(`\b(?:write_to|version[-_]file)["']?\s*[=:]\s*["']([\w./-]+\.py)["']`)
	match := declares.FindStringSubmatch(stage.Text(r.Base, "pyproject.toml") + stage.Text(r.Base, "setup.py"))
	if match != nil && !r.Base.Has(match[1]) && tree.CheckPath(match[1]) == nil {
		if err := stage.Write(ctx, box, sandbox.WorkDir, map[string]string{match[1]: content}); err != nil {
			return err
		}
	}
	return r.Preparation.Furnish(ctx, box)
}

// Match accepts a node id or any run of its parts: "test_total", "TestCart::test_total",
// "TestCart.test_total", "test_cart.py::test_total[empty]", or a whole class or file.
func (r *Runner) Match(name, id string) bool {
	if name == id {
		return true
	}
	name, wantedCase, hasCase := strings.Cut(strings.TrimPrefix(name, "./"), "[")
	file, rest, _ := strings.Cut(id, "::")
	rest, ownCase, _ := strings.Cut(rest, "[")
	// Dots are unittest's way to write the same thing.
	dotted := strings.NewReplacer(".py::", ".", "::", ".", "/", ".")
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
