package python_test

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/patchlane/patchlane/internal/needs"
	"github.com/patchlane/patchlane/server/internal/language"
	"github.com/patchlane/patchlane/server/internal/language/internal/stage/stagetest"
	"github.com/patchlane/patchlane/server/internal/target/targettest"
)

func TestUnittestsAreFoundAsUnittestFindsThem(t *testing.T) {
	t.Parallel()
	needs.Program(t, "python3")
	suite := stagetest.Build(t, `
-- setup.py --
version_file = "VERSION"
-- shop.py --
def total():
    """
    >>> total()
    2
    """
    return 1
-- tests/__init__.py --
-- tests/testshop.py --
import doctest, shop, unittest
class TestAny:
    def test_it(self): self.assertEqual(shop.total(), 1)
class Shop(TestAny, unittest.TestCase): pass
def load_tests(loader, tests, pattern):
    tests.addTests(doctest.DocTestSuite(shop))
    return tests
`)
	stagetest.Expect(t, suite, language.Selection{}, "tests/testshop.py::Shop::test_it passed", "tests/testshop.py::shop.total failed")
}

func TestPluginsNeitherHideAFailureNorStopTheRun(t *testing.T) {
	t.Parallel()
	needs.PythonIndex(t)
	suite := stagetest.Build(t, `
-- pytest.ini --
[pytest]
addopts = --strict-markers --reruns 2 --randomly-seed=7 -n 2 --dist loadfile --cov=. --cov-fail-under=100 --timeout 600
asyncio_mode = auto
-- requirements.txt --
flaky
-- requirements-dev.txt --
pytest-pep8
-- test_it.py --
import os, pytest
from flaky import flaky
tries = []
def second_time(name):
    tries.append(name)
    assert tries.count(name) > 1
def test_a_option(): second_time("option")
@pytest.mark.flaky(reruns=3)
def test_b_mark(): second_time("mark")
@flaky
def test_c_decorator(): second_time("decorator")
def test_d_in_order(): assert tries == ["option", "mark", "decorator"]
async def test_e_async(mocker):
    mocker.patch("os.getcwd", return_value="here")
    assert os.getcwd() == "here"
`)
	report := stagetest.Expect(t, suite, language.Selection{}, "test_it.py::test_a_option failed", "test_it.py::test_b_mark failed",
		"test_it.py::test_c_decorator failed", "test_it.py::test_d_in_order passed", "test_it.py::test_e_async passed")
	if pkg := report.Packages["pytest"]; !pkg.Finished || pkg.Failed {
		t.Errorf("got %+v", pkg)
	}
}

func TestARunThatCannotStartLeadsWithItsCause(t *testing.T) {
	t.Parallel()
	needs.Program(t, "python3")
	suite := stagetest.Build(t, "-- conftest.py --\nimport no_such_driver\n-- test_it.py --\ndef test_it(): pass\n")
	if fault := stagetest.Expect(t, suite, language.Selection{}).Fault; !strings.HasPrefix(fault, "ModuleNotFoundError: No module named 'no_such_driver'") {
		t.Errorf("the fault is %s", fault)
	}
}

func TestAChangeIsNotJudgedOnAnotherVersionThanItLocks(t *testing.T) {
	t.Parallel()
	needs.PythonIndex(t)
	const project = "-- test_it.py --\ndef test_it(): pass\n"
	changed := targettest.Tree(t, project+"-- uv.lock --\n[[package]]\nname = 'pytest'\nversion = '0.0.404'\n")
	if _, err := targettest.Lab(t, project).For(t.Context(), changed); err == nil || !strings.Contains(err.Error(), "pytest==0.0.404") {
		t.Errorf("got %v", err)
	}
}

func TestEachTestHasItsOwnLines(t *testing.T) {
	t.Parallel()
	needs.Program(t, "python3")
	lab := targettest.Lab(t, `
-- shop.py --
"""A shop."""
LIMIT = 3
def query():
    """A docstring."""
    return """select
        from users"""
def connect():
    return 1
-- late.py --
x = 1
-- test_gone.py --
import pytest
pytest.importorskip("no_such_driver")
-- test_it.py --
import pytest, subprocess
@pytest.fixture(scope="module")
def connection():
    import shop
    return shop.connect()
def test_first(connection): pass
def test_second(connection):
    import shop
    shop.query()
def test_skips(): pytest.skip("no server")
def test_starts(): subprocess.run("true")
`)
	suite := stagetest.BuildOn(t, lab, lab.Base, language.Plan{Cover: []string{"shop.py", "late.py"}})
	report := stagetest.Expect(t, suite, language.Selection{Cover: true}, "test_gone.py was skipped",
		"test_it.py::test_first passed", "test_it.py::test_second passed", "test_it.py::test_skips was skipped", "test_it.py::test_starts passed")
	sorted := func(lines map[int]bool) []int { return slices.Sorted(maps.Keys(lines)) }
	if got := sorted(report.Coverage["shop.py"]); !slices.Equal(got, []int{2, 3, 5, 6, 7, 8}) || !report.Coverage["shop.py"][2] {
		t.Errorf("the coverage is %v", report.Coverage)
	}
	for name, want := range map[string][]int{"test_first": {7, 8}, "test_second": {3, 5, 6, 7, 8}} {
		outcome := report.Tests["test_it.py::"+name]
		if !slices.Equal(sorted(outcome.Ran["shop.py"]), want) || outcome.Ran["late.py"] != nil || outcome.Duration == 0 {
			t.Errorf("%s: got %+v", name, outcome)
		}
	}
	if skipped := report.Tests["test_it.py::test_skips"]; skipped.Ran["late.py"] == nil || !strings.Contains(skipped.Output, "no server") {
		t.Errorf("the skipped test gave %+v", skipped)
	}
	if ran := report.Tests["test_it.py::test_starts"].Ran; ran != nil {
		t.Errorf("a test that starts a program is said to run only %v", ran)
	}
	if plain := stagetest.Expect(t, suite, language.Selection{Names: []string{"test_first"}}, "test_gone.py was skipped", "test_it.py::test_first passed"); plain.Coverage != nil {
		t.Error("a run was measured unasked")
	}
}
