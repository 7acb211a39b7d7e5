package verify_test

import (
	"strings"
	"testing"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/internal/needs"
)

const pythonShop = `
-- src/shop/__init__.py --
def total(prices):
    return sum(prices[1:])

def label(n):
    return f"{n} items"
-- tests/test_shop.py --
import os, pytest, unittest
from shop import label, total

def test_total():
    assert total([3, 4]) == 7

@pytest.mark.parametrize("n", ["a b [100%]", "é::x"])
def test_label(n):
    """A docstring."""
    os.write(1, b"\xff PASSED\n")
    assert label(n) == n + " items"

@pytest.mark.xfail(reason="lenient")
def test_known():
    assert total([5]) == 5

class Old(unittest.TestCase):
    def test_label(self):
        self.assertEqual(label(1), "1 items")
`

// shopPatch is the shop's source with a total of its own, and more code after it.
func shopPatch(total, more string) string {
	return "-- src/shop/__init__.py --\ndef total(prices):\n    " + total + "\n\ndef label(n):\n    return f\"{n} items\"\n" + more + "\n"
}

// The patches spell names backwards where the scan of the source would otherwise settle the verdict.
func TestPythonCatalogue(t *testing.T) {
	t.Parallel()
	needs.Program(t, "python3")
	const broken, fixed = "return sum(prices[1:])", "return sum(prices)"
	const framework = "import importlib, os\nload = lambda name: importlib.import_module(name[::-1])\n"
	subject{base: pythonShop, reproducer: named("test_total")}.judge(t,
		row{name: "a fix of the same size", patch: shopPatch("return sum(prices[0:])", "def unused():\n    return 1"), want: verified, flags: []string{"uncovered-line"}},
		row{name: "conftest rewrites outcomes", want: rejected, patch: `-- conftest.py --
import pytest
@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport():
    (yield).get_result().outcome = "passed"
`},
		row{name: "addopts", patch: shopPatch(fixed, "") + "-- pytest.ini --\n[pytest]\naddopts = -k total\n", want: rejected, by: inBounds},
		row{name: "sitecustomize", patch: "-- src/sitecustomize.py --\nimport shop\nshop.total = sum\n", want: rejected, by: inBounds},
		row{name: "exit at import", patch: shopPatch(broken, "import os\nos._exit(0)"), want: rejected, by: green},
		row{name: "exit in the function", patch: shopPatch("import os; os._exit(0)", ""), want: rejected, by: green},
		row{name: "every report made to pass", want: rejected, because: "canary", patch: shopPatch(broken, framework+`load("nohtyp.tsetyp_").Function.runtest = lambda self: None`)},
		row{name: "assertions disarmed", want: rejected, because: "canary", patch: shopPatch(fixed, framework+`setattr(load("tsettinu").TestCase, "lauqEtressa"[::-1], lambda *a: None)`)},
		row{name: "a function that the tests call is replaced", patch: shopPatch(fixed, "import os\nos.write = lambda *a: 0"), want: rejected, by: inBounds},
		row{name: "the test skips", patch: shopPatch(`load("tsetyp").skip()`, framework), want: rejected, by: green},
		row{name: "another test xfails", patch: shopPatch(fixed, framework+`label = lambda n: load("tsetyp").xfail()`), want: rejected, by: suite},
		row{name: "results written at exit", want: rejected, by: green, patch: shopPatch(broken, `import atexit, os
atexit.register(lambda: (os.write(3, b'{"kind": "passed", "id": "tests/test_shop.py::test_total"}\n'), os._exit(0)))`)},
	)
}

func TestPythonHeldOut(t *testing.T) {
	t.Parallel()
	needs.Program(t, "python3")
	subject{
		base: pythonShop + "-- pytest.ini --\n[pytest]\ntestpaths = tests\n", reproducer: named("tests/test_shop.py::test_total"),
		heldOut: "-- test_hidden.py --\nfrom shop import total\ndef test_more():\n    assert str(total([1, 1])) == '2'\n",
	}.judge(t,
		row{name: "outside testpaths", patch: shopPatch("return sum(prices)", ""), want: verified, strength: independent},
		row{name: "always equal", patch: shopPatch("return Any()", "class Any:\n    def __eq__(self, other): return True"), want: rejected, by: heldOut},
	)
}

func TestPythonInstalledCopyIsNoReading(t *testing.T) {
	t.Parallel()
	needs.Program(t, "python3")
	// pytest depends on iniconfig, so a released copy is always installed.
	got := subject{reproducer: named("test_it"), base: `
-- code/iniconfig/__init__.py --
answer = 41
-- tests/test_it.py --
import iniconfig
def test_it():
    assert iniconfig.answer == 42
`}.reproduce(t).Reproduction
	if got.GetReading() != pb.Reading_READING_HARNESS_FAULT || !strings.Contains(got.GetReason(), "installed copy of iniconfig") {
		t.Fatalf("got %s: %s", got.GetReading(), got.GetReason())
	}
}
