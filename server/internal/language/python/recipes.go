package python

import (
	"bytes"
	"encoding/json"
	"path"
	"slices"
	"strings"

	"github.com/patchlane/patchlane/server/internal/language/internal/stage"
	"github.com/patchlane/patchlane/server/internal/sandbox"
	"github.com/patchlane/patchlane/server/internal/target/config"
)

// Recipes gives snapshots of the project's dependencies, of its metadata and of its own prepare commands.
func (r *Runner) Recipes() []sandbox.Recipe {
	folders := r.projectFolders()
	inputs := r.Base.Filter(func(name string) bool {
		return describesProject(name, folders) ||
			slices.Contains([]string{"tox.ini", "Pipfile", "Pipfile.lock", "uv.lock", "poetry.lock", "pdm.lock", "pylock.toml"}, name)
	})
	wanted, _ := json.Marshal(map[string]any{
		"snapshot": snapshotDir, "folders": folders, "requirements": config.SettingsOf[settings](r.Config).Requirements, "implied": r.impliedPackages(),
		"exact": r.exact, "scripts": r.Config.InstallScripts, "builds": len(r.buildCommands()) > 0,
	})
	var installer bytes.Buffer
	_ = scriptsIn("install").WriteTar(&installer) // A buffer takes all.
	dependencies := sandbox.Recipe{
		Name: path.Base(snapshotDir), Doing: "installing the project's Python packages", Tools: r.Tools, Image: r.Config.Image,
		Inputs: inputs, Key: inputs.Digest(), Registries: true, FetchOnly: !r.Config.InstallScripts,
		Steps: []sandbox.Command{
			{Args: []string{"sh", "-c", `mkdir "$0" && tar -xf - -C "$0"`, scriptsDir}, Stdin: installer.Bytes()},
			{Args: []string{path.Base(r.Tools[0]), scriptsDir + "/install.py"}, Stdin: wanted},
		},
	}
	return slices.Concat([]sandbox.Recipe{dependencies}, r.projectRecipes(), []sandbox.Recipe{r.Recipe()})
}

// projectFolders lists the top folder, and the others on the path that declare dependencies.
func (r *Runner) projectFolders() []string {
	folders := []string{"."}
	for _, root := range r.roots {
		declares := slices.ContainsFunc(manifests, func(name string) bool { return r.Base.Has(path.Join(root, name)) })
		if root != "." && (declares || root == path.Dir(r.django.Script)) {
			folders = append(folders, root)
		}
	}
	return folders
}

func describesProject(name string, folders []string) bool {
	return slices.Contains(manifests, path.Base(name)) && slices.Contains(folders, path.Dir(name)) || isRequirementsList(name)
}

func isRequirementsList(name string) bool {
	isList := strings.Contains(name, "requirements") || strings.Contains(name, "constraints")
	return isList && slices.Contains([]string{".txt", ".in", ".pip"}, path.Ext(name))
}

// plugins are often installed by a CI script alone. A project shows that it needs one by the start of
// an option in addopts, by a setting, or by words in its tests.
var plugins = []struct {
	name, setting  string
	options, words []string
}{
	{name: "pytest-asyncio", setting: "asyncio_mode", options: []string{"--asyncio-"}, words: []string{"pytest.mark.asyncio", "import pytest_asyncio"}},
	{name: "pytest-benchmark", options: []string{"--benchmark-"}},
	{name: "pytest-cov", options: []string{"--cov", "--no-cov"}},
	{name: "pytest-django", setting: settingsVariable, options: []string{"--ds", "--reuse-db", "--nomigrations", "--no-migrations"}, words: []string{"pytest.mark.django_db"}},
	{name: "pytest-env", setting: "env"},
	{name: "pytest-mock", words: []string{"mocker.patch", "mocker.spy", "from pytest_mock "}},
	{name: "pytest-random-order", options: []string{"--random-order"}},
	{name: "pytest-randomly", options: []string{"--randomly-"}},
	{name: "pytest-rerunfailures", setting: "reruns", options: []string{"--reruns", "--only-rerun"}, words: []string{"pytest.mark.flaky(reruns"}},
	{name: "pytest-socket", options: []string{"--disable-socket", "--allow-hosts"}},
	{name: "pytest-timeout", setting: "timeout", options: []string{"--timeout"}, words: []string{"pytest.mark.timeout"}},
	{name: "pytest-xdist", options: []string{"-n", "--numprocesses", "--dist"}},
}

// linters have plugins that are installed only where pytest is told to run them. Many no longer load.
var linters = strings.Fields("flake8 flakes pep8 pycodestyle pydocstyle black isort mypy pylint ruff")

// impliedPackages lists what the tests need whether or not the project declares it.
func (r *Runner) impliedPackages() []string {
	implied := pytestSetting(r.Base, "required_plugins")
	if r.django.OwnRunner {
		implied = append(implied, "django")
	}
	options := slices.Concat(pytestSetting(r.Base, "addopts"), r.Config.Test.Args)
	for _, linter := range linters {
		if slices.Contains(options, "--"+linter) {
			implied = append(implied, "pytest-"+linter)
		}
	}
	var tests strings.Builder
	for _, name := range r.Base.Paths() {
		if path.Ext(name) == ".py" && hasTestName(name) {
			tests.WriteString(stage.Text(r.Base, name))
		}
	}
	isOption := func(start string) bool {
		return slices.ContainsFunc(options, func(option string) bool { return strings.HasPrefix(option, start) })
	}
	isInTests := func(word string) bool { return strings.Contains(tests.String(), word) }
	for _, plugin := range plugins {
		isSet := plugin.setting != "" && len(pytestSetting(r.Base, plugin.setting)) > 0
		if isSet || slices.ContainsFunc(plugin.options, isOption) || slices.ContainsFunc(plugin.words, isInTests) {
			implied = append(implied, plugin.name)
		}
	}
	return implied
}

// buildExtensions compiles with the project's own settings, in place. It is run with no network.
const buildExtensions = `cd "$0" && export SETUPTOOLS_SCM_PRETEND_VERSION=9999 &&
if [ -f setup.py ]; then set -- setup.py; else set -- -c 'import setuptools; setuptools.setup()'; fi &&
exec python "$@" -q build_ext --inplace --force --build-temp "/tmp/objects/$0" --build-lib "/tmp/extensions/$0"`

// buildCommands are the target's own, or else those that build the extension modules which setuptools is told of.
func (r *Runner) buildCommands() [][]string {
	if len(r.Config.Build) > 0 {
		return r.Config.Build
	}
	var commands [][]string
	for _, folder := range r.projectFolders() {
		if holds(r.Base, path.Join(folder, "setup.py"), "ext_modules", "cffi_modules") && r.hasCompiledSource(folder) || holds(r.Base, path.Join(folder, "pyproject.toml"), "ext-modules") {
			commands = append(commands, []string{"sh", "-c", buildExtensions, folder})
		}
	}
	return commands
}

// hasCompiledSource is false where extensions are only the project's Python, compiled for speed.
func (r *Runner) hasCompiledSource(folder string) bool {
	return slices.ContainsFunc(r.Base.Paths(), func(name string) bool {
		return (folder == "." || strings.HasPrefix(name, folder+"/")) && config.Names("*.c *.cc *.cpp *.cxx *.pyx").Match(path.Base(name))
	})
}
