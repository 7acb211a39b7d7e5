package python

import (
	"path"
	"slices"
	"strings"

	"github.com/patchlane/patchlane/server/internal/language/internal/stage"
	"github.com/patchlane/patchlane/server/internal/sandbox"
	"github.com/patchlane/patchlane/server/internal/target/config"
	"github.com/patchlane/patchlane/server/internal/tree"
)

// session is how session.py is to start pytest.
type session struct {
	Args []string `json:"args"`
	// Unittest asks for tests to be found as unittest finds them.
	Unittest bool   `json:"unittest"`
	Django   django `json:"django"`
	// Roots is the script, if project.py wrote one, that adds to the path.
	Roots string `json:"roots"`
}

// session collects the given files, or the whole suite if there are none.
func (s *suite) session(files []string) session {
	started := session{Unittest: !s.runner.usesPytest, Django: s.runner.django, Roots: projectDir + "/sitecustomize.py"}
	if len(s.irregular) > 0 {
		started.Args = []string{"-o", "python_files=test_*.py *_test.py " + sandbox.WorkDir + "/" + strings.Join(s.irregular, " "+sandbox.WorkDir+"/")}
	}
	started.Args = append(started.Args, s.runner.Config.Test.Args...)
	for _, file := range slices.Compact(slices.Sorted(slices.Values(files))) {
		started.Args = append(started.Args, path.Join(sandbox.WorkDir, file))
	}
	if started.Django.Script != "" {
		started.Django.Script = path.Join(sandbox.WorkDir, started.Django.Script)
	}
	return started
}

func (s *suite) collects(name string) bool {
	return isTestFile(name) && s.Plan.Files.Has(name) || slices.Contains(s.irregular, name)
}

func isTestFile(name string) bool {
	return strings.HasPrefix(path.Base(name), "test_") && path.Ext(name) == ".py" || strings.HasSuffix(name, "_test.py")
}

// irregularTests finds the likes of tests.py, unless the project tells pytest what to collect.
func (r *Runner) irregularTests(files *tree.Tree) []string {
	if len(pytestSetting(r.Base, "python_files")) > 0 {
		return nil
	}
	names := config.Names("test.py tests.py")
	if !r.usesPytest {
		names = "test*.py *_tests.py __init__.py"
	}
	return slices.DeleteFunc(files.Paths(), func(name string) bool {
		if !names.Match(path.Base(name)) || isTestFile(name) || strings.ContainsAny(name, " \t'\"\\") || r.Config.Class(name) != config.Test {
			return true
		}
		source := stage.Text(files, name)
		return !strings.Contains(source, "def test") && (path.Base(name) == "__init__.py" || !strings.Contains(source, "TestCase") && !strings.Contains(source, "def load_tests"))
	})
}

// usesPytest reports whether a project has settings for pytest, or depends on it.
func usesPytest(base *tree.Tree) bool {
	return mentions(base, "pytest") || slices.ContainsFunc(base.Paths(), func(name string) bool { return path.Base(name) == "conftest.py" })
}

// mentions reports whether one of the files that say how a project is installed and tested holds one of the words.
func mentions(base *tree.Tree, words ...string) bool {
	return slices.ContainsFunc(base.Paths(), func(name string) bool {
		describes := strings.Count(name, "/") <= 2 && config.Names("pyproject.toml setup.py setup.cfg tox.ini pytest.ini pytest.toml pipfile").Match(strings.ToLower(path.Base(name)))
		return (describes || isRequirementsList(name)) && holds(base, name, words...)
	})
}

func holds(files *tree.Tree, name string, words ...string) bool {
	content := stage.Text(files, name)
	return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(content, word) })
}
