package python_test

import (
	"strings"
	"testing"

	"github.com/patchlane/patchlane/internal/needs"
	"github.com/patchlane/patchlane/server/internal/language"
	"github.com/patchlane/patchlane/server/internal/language/internal/stage/stagetest"
	"github.com/patchlane/patchlane/server/internal/language/python"
	"github.com/patchlane/patchlane/server/internal/sandbox"
	"github.com/patchlane/patchlane/server/internal/target/targettest"
)

func TestAProjectHasItsOwnMetadata(t *testing.T) {
	t.Parallel()
	needs.Program(t, "python3")
	suite := stagetest.Build(t, `
-- pyproject.toml --
[project]
name = "My.Shop"
dynamic = ["version"]
scripts = {shop = "shop:main"}
entry-points = {pytest11 = {shop = "shop.plugin"}}
optional-dependencies = {test = ["my-shop[more]", "ruff"], more = ["pytest"]}
[tool.setuptools]
package-dir = {"" = "lib"}
[tool.setuptools_scm]
version_file = "lib/shop/_version.py"
-- lib/shop/__init__.py --
from . import _version
__version__ = "1.2"
def main(): print("hello")
-- lib/shop/plugin.py --
import pytest
@pytest.fixture
def cart(): return []
-- test_it.py --
import importlib.metadata, subprocess
def test_it(cart):
    assert importlib.metadata.version("my-shop") == "1.2"
    assert subprocess.check_output("shop") == b"hello\n"
`)
	stagetest.Expect(t, suite, language.Selection{}, "test_it.py::test_it passed")
}

func TestSetupIsReadAsPythonAndNeverRun(t *testing.T) {
	t.Parallel()
	needs.Program(t, "python3")
	lab := targettest.Lab(t, `
-- setup.py --
"""Once:
version = "0.1"
package_dir = {"": "old"}
"""
raise SystemExit("never run")
CODE = "py"
setup(name="shop", version="1.2", package_dir={"shop.data": "data", "": CODE}, use_scm_version=dict(write_to=CODE + "/shop/_version.py"))
-- old/shop/__init__.py --
-- py/shop/__init__.py --
from . import _version
-- test_it.py --
import importlib.metadata, shop
def test_it():
    assert (shop.__file__, importlib.metadata.version("shop")) == ("/work/py/shop/__init__.py", "1.2")
`)
	stagetest.Expect(t, stagetest.BuildOn(t, lab, lab.Base, language.Plan{}), language.Selection{}, "test_it.py::test_it passed")
	workspace, err := lab.Open(t.Context(), "test", lab.Base)
	if err != nil {
		t.Fatal(err)
	}
	defer workspace.Close()
	const command = "import importlib.metadata, shop._version; print(shop.__file__, importlib.metadata.version('shop'))"
	if got, err := workspace.Exec(t.Context(), sandbox.Command{Args: []string{"python3", "-c", command}}); string(got.Stdout) != "/work/py/shop/__init__.py 1.2\n" {
		t.Errorf("a command gave %s%s, %v", got.Stdout, got.Stderr, err)
	}
}

func TestAPackageInsideANamespaceIsNoCopyOfItsNamesake(t *testing.T) {
	t.Parallel()
	needs.Program(t, "python3")
	suite := stagetest.Build(t, "-- app/iniconfig/__init__.py --\nimport iniconfig\n-- test_it.py --\nimport app.iniconfig\ndef test_it(): pass\n")
	if report := stagetest.Expect(t, suite, language.Selection{}, "test_it.py::test_it passed"); report.Unsound != "" {
		t.Error(report.Unsound)
	}
}

func TestEachWayThatATestEnds(t *testing.T) {
	t.Parallel()
	needs.Program(t, "python3")
	suite := stagetest.Build(t, `
-- pytest.ini --
[pytest]
addopts = -x
-- json.py --
raise SystemExit("the tree stood in for the standard library")
-- test_broken.py --
import no_such_module
-- test_it.py --
import os, pytest, time, unittest
def test_a_fresh():
    assert not os.path.exists("left")
    open("left", "w").close()
def test_b_crashes(): os.abort()
def test_c_set_up(missing): pass
@pytest.mark.xfail(strict=True)
def test_d_strict(): pass
@pytest.mark.parametrize("n", [1, 2, time.ctime()])
def test_e(n): assert n == 1
class F(unittest.TestCase):
    def test_sub(self):
        for n in (1, 2):
            with self.subTest(n): self.assertEqual(n, 2)
`)
	report := stagetest.Expect(t, suite, language.Selection{}, "test_it.py::F::test_sub failed", "test_it.py::test_a_fresh passed", "test_it.py::test_b_crashes failed",
		"test_it.py::test_c_set_up did not finish", "test_it.py::test_d_strict failed", "test_it.py::test_e[1] passed", "test_it.py::test_e[2] failed",
		"test_it.py::test_e[case 3] failed")
	if !strings.Contains(report.Packages["test_broken.py"].Fault, "no_such_module") || report.Packages["pytest"].Finished {
		t.Errorf("got %+v", report.Packages)
	}
	stagetest.Expect(t, suite, language.Selection{Names: []string{"test_a_fresh", "test_it.py::test_e[1]"}}, "test_it.py::test_a_fresh passed", "test_it.py::test_e[1] passed")
}

func TestATestIsNamedByAnyRunOfItsIdsParts(t *testing.T) {
	t.Parallel()
	const id = "tests/test_cart.py::TestCart::test_total[a.b]"
	for name, want := range map[string]bool{
		id: true, "./" + id: true, "test_total": true, "test_total[a.b]": true, "TestCart": true, "TestCart.test_total": true,
		"test_cart.py": true, "test_cart.py::TestCart::test_total": true, "tests.test_cart.TestCart.test_total": true,
		"test_tot": false, "total": false, "test_total[a]": false, "test_cart": false, "other.py::TestCart::test_total": false,
	} {
		if got := new(python.Runner).Match(name, id); got != want {
			t.Errorf("%s: got %v", name, got)
		}
	}
}
