package python_test

import (
	"testing"

	"github.com/patchlane/patchlane/server/internal/language"
	"github.com/patchlane/patchlane/server/internal/language/python"
	"github.com/patchlane/patchlane/server/internal/tree"
)

func TestEditsToManifests(t *testing.T) {
	t.Parallel()
	neither, dependencies, settings := language.Edit{}, language.Edit{Dependencies: true}, language.Edit{Settings: true}
	both := language.Edit{Dependencies: true, Settings: true}
	const own = "[[package]]\nname = 'shop'\nsource = {editable = '.'}\n"
	for _, c := range []struct {
		name, old, now string
		want           language.Edit
	}{
		{"pyproject.toml", "[project]\nversion = '1'", "\uFEFF# New.\r\n[project]\r\nversion = '2'\r\nurls = {Home = 'x'}", neither},
		{"pyproject.toml", "[project]\ndependencies = ['a', 'b']", "[project]\ndependencies = ['b', 'a']", neither},
		{"pyproject.toml", "[project]\ndependencies = ['a']", "[project]\ndependencies = ['a>=2']", dependencies},
		{"pyproject.toml", "[project]\ndependencies = ['a']", "[project]\ndependencies = ['a @ https://example.com/a.whl']", both},
		{"pyproject.toml", "[tool.poetry.dependencies]\na = '1'", "[tool.poetry.dependencies]\na = {git = 'x'}", both},
		{"pyproject.toml", "", "[tool.pytest.ini_options]", settings},
		{"pyproject.toml", "", "[project.entry-points.pytest11]\na = 'a'", settings},
		{"pyproject.toml", "[tool.pytest]\naddopts = ['-k a']", "[tool.pytest]\nADDOPTS = ['-k a']", settings},
		{"uv.lock", own + "version = '1'", own + "version = '2'", neither},
		{"uv.lock", own, own + "[[package]]\nname = 'a'\nversion = '1'", dependencies},
		{"setup.cfg", "[metadata]\nversion = 1", "[metadata]\nversion = 2", neither},
		{"setup.cfg", "[options]\ninstall_requires =\n  a\n", "[options]\ninstall_requires =\n  a\n  b\n", dependencies},
		{"setup.cfg", "[tool:pytest]\naddopts = -q", "[tool:pytest]\naddopts = -k a", settings},
		{"setup.py", "setup(\n  version='1.0',\n)", "setup(\n  version='1.1',\n)", neither},
		{"setup.py", "setup(install_requires=['a'])", "setup(install_requires=['a>1'])", both},
		{"setup.py", "setup(install_requires=BASE)", "setup(install_requires=BASE + MORE)", both},
		{"requirements.txt", "a==1", "a==1  # Why.\n\n", neither},
		{"requirements/test.txt", "a==1", "a==2", dependencies},
		{"requirements.txt", "a==1", "--index-url https://example.com\na==1", both},
	} {
		got, known := python.Language{}.ReadEdit(tree.Change{Path: c.name, Old: &tree.File{Data: []byte(c.old)}, New: &tree.File{Data: []byte(c.now)}})
		if got != c.want || !known {
			t.Errorf("%s as %q: got %+v, known %v", c.name, c.now, got, known)
		}
	}
	if _, known := (python.Language{}).ReadEdit(tree.Change{Path: "pyproject.toml", New: &tree.File{Data: []byte("[")}}); known {
		t.Error("a file that does not parse was understood")
	}
}
