package python

import (
	"bytes"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/patchlane/patchlane/server/internal/target/config"
	"github.com/patchlane/patchlane/server/internal/tree"
)

const (
	languageName = "python"
	runnerName   = "pytest"
)

// settings is the python section of patchlane.yaml.
type settings struct {
	// Interpreter is a program on PATH. It defaults to python3.
	Interpreter string `yaml:"interpreter"`
	// Requirements are pip requirements, added to those that the project declares.
	Requirements []string `yaml:"requirements"`
	// Path lists the folders that hold importable source. It defaults to the usual ones.
	Path []string `yaml:"path"`
}

var conventions = &config.Conventions{
	Name: languageName, Extensions: ".py .pyi .pyx", Runners: []string{runnerName}, Settings: settings{},
	EntryPoints:     "__main__",
	ClockCalls:      regexp.MustCompile(`perf_counter|process_time|\b(time\.(sleep|time\b)|signal\.(alarm|setitimer))`),
	ProgramNotFound: regexp.MustCompile(`(?s)subprocess\.py.*No such file or directory: '([\w+-]+)'`),
	Check: func(c *config.Config, k *config.Checker) {
		own := config.SettingsOf[settings](c)
		own.Path = k.Globs("python.path", own.Path)
	},
	Manifests:       "pyproject.toml setup.py setup.cfg manage.py pytest.ini tox.ini requirements.txt",
	RunnerFiles:     "pytest.ini .pytest.ini pytest.toml .pytest.toml tox.ini tox.toml setup.cfg pyproject.toml .coveragerc",
	BuildFiles:      "manifest.in",
	DependencyFiles: "*requirements*.txt requirements*.in constraints*.txt pipfile pipfile.lock poetry.lock uv.lock pdm.lock pylock.toml",
	ToolOutput:      "__pycache__ .pytest_cache .mypy_cache .ruff_cache .hypothesis *.pyc *.egg-info",
	LoadedUnasked:   "conftest.py",
	BesideTests:     "__init__.*",
	Programs:        map[string]string{"python": "python", "python3": "python3", "pytest": "pytest", "pip": "pip"},
	RunsScript:      "python python3*",
	IsTest:          hasTestName,
	IsHook:          isHook,
	IsDependency: func(_ *config.Survey, name string) bool {
		return config.HasFolder(name, "requirements") && path.Ext(name) == ".txt"
	},
	IsConfiguration: func(s *config.Survey, name string) bool {
		dir, file := path.Split(name)
		return config.Names("setup.py noxfile.py manage.py runtests.py").Match(file) && (dir == "" || !s.Base.Has(dir+"__init__.py"))
	},
	FindTests:     findTests,
	FollowImports: followImports,
}

func isPython(name string) bool { return config.ConventionsOf(name).Name == languageName }

func hasTestName(name string) bool {
	return config.Names("test_* *_test *_tests test tests conftest").Match(config.Stem(name))
}

func isHook(name string) bool {
	const (
		files   config.Names = "sitecustomize.* usercustomize.* *.pth *.egg-link pyvenv.cfg *.pyc *.pyo"
		folders config.Names = "sitecustomize usercustomize __pycache__ *.egg-info *.dist-info site-packages"
		// shadows would be imported in place of the test framework.
		shadows config.Names = "pytest _pytest pluggy unittest doctest iniconfig"
	)
	lower := strings.ToLower(name)
	top, _, _ := strings.Cut(lower, "/")
	module, _, _ := strings.Cut(top, ".")
	return files.Match(path.Base(lower)) || folders.MatchAny(path.Dir(lower)) || shadows.Match(module) && (isPython(name) || path.Ext(name) == ".so")
}

const pytestStarter = `runner: pytest
# The requirements that the project declares are installed. To add others:
# python: {requirements: [pytest-asyncio]}
# test: {args: [-m, not slow]}
`

// Recognise implements language.Language.
func (Language) Recognise(base *tree.Tree) config.Guess {
	isProject := slices.ContainsFunc([]string{"pyproject.toml", "setup.py", "setup.cfg", "pytest.ini", "tox.ini", manageScript}, base.Has)
	tests := config.CountFiles(base, func(name string, data []byte) bool {
		return isPython(name) && hasTestName(name) && bytes.Contains(data, []byte("def test"))
	})
	// Many projects have a script in Python, so it loses a tie.
	guess := config.Guess{Tests: max(tests-1, 0), Runner: runnerName, Starter: pytestStarter}
	switch {
	case isProject && tests > 0:
		guess.Fit = config.Tested
	case isProject:
		guess.Fit = config.Untested
	case tests > 0:
		guess.Fit = config.Stray
	default:
		return config.Guess{}
	}
	return guess
}
