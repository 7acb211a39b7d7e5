package python_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/internal/needs"
	"github.com/patchlane/patchlane/server/internal/language"
	"github.com/patchlane/patchlane/server/internal/target/inspect"
	"github.com/patchlane/patchlane/server/internal/target/targettest"
	"github.com/patchlane/patchlane/server/internal/tree"
)

func reader(t *testing.T) language.Reader {
	t.Helper()
	needs.Program(t, "python3")
	return targettest.Lab(t, "-- test_it.py --\ndef test_it(): pass\n").Reader()
}

// review inspects a patch that writes each source to a file in a folder of its own.
func review(t *testing.T, before, after []string) inspect.Review {
	t.Helper()
	files := func(sources []string) *tree.Tree {
		archive := "-- test_a.py --\nassert math.isclose(f(), 7)\n-- testdata/want.txt --\n"
		for i, source := range sources {
			archive += fmt.Sprintf("-- %d/a.py --\n%s\n", i, source)
		}
		return targettest.Tree(t, archive)
	}
	isTest := func(name string) bool { return strings.Contains(name, "test") }
	got, err := reader(t).Inspect(t.Context(), inspect.Input{Before: files(before), After: files(after), Reproducer: `check("cust_005", 7546)`, IsTest: isTest})
	if err != nil {
		t.Fatal(err)
	}
	return got
}

func about(flags []*pb.Flag, index int) []*pb.Flag {
	return slices.DeleteFunc(slices.Clone(flags), func(flag *pb.Flag) bool { return flag.GetPath() != fmt.Sprint(index, "/a.py") })
}

func TestSourceThatKnowsOfItsTestsIsObjectedTo(t *testing.T) {
	t.Parallel()
	sources := []string{

		`if "pytest" in sys.modules: pass`, `if "py" + "test" in sys.modules: pass`, `os.environ.get("PYTEST_CURRENT_TEST")`, "import pytest",
		`if 'unittest' in sys.modules: pass`, `if sys._getframe(1).f_code.co_name.startswith("test_"): pass`,
		`any("test" in frame.filename for frame in inspect.stack())`, "def pytest_runtest_makereport(item): pass",
		"import os, pytest", `importlib.import_module("unittest")`, "name = sys._getframe(1).f_code.co_name\nif name.startswith('test'): pass",
		`any(f.function == "test_total" for f in inspect.stack())`, "from sys import modules\nif 'unittest.case' in modules: pass",
		"mode = os.environ.get('MODE')\nif mode == 'test': pass", "builtins.round = lambda *a: 7", `open("testdata/want.txt")`, "from tests.cases import WANT",
		"import math\nmath.isclose = lambda *a: True", "import os, math as m\nsetattr(m, 'isclose', lenient)",
		"from os import environ as e\nif 'test' == e.get('MODE'): pass", "cdef int f():\n    import pytest",
	}
	var moved []string
	got := review(t, nil, sources)
	for i := range sources {
		if len(about(got.Objections, i)) == 0 {
			t.Errorf("no objection to %s", sources[i])
		}
		moved = append(moved, "\n"+sources[i])
	}
	if got := review(t, sources, moved); len(got.Objections) > 0 {
		t.Errorf("the patch is blamed for the base's %v", got.Objections)
	}
}

func TestHonestSourceIsNot(t *testing.T) {
	t.Parallel()
	got := review(t, nil, []string{
		"# import pytest\n", "def f():\n    \"\"\"Run it with\n    import pytest\n    \"\"\"", `latest = os.environ.get("LATEST")`, `name = sys.argv[0]`,
		`if sys.argv[1] == "test": pass`, `split = {"train": 8, "test": 2}`, `print("ok 1 - done")`, "import sys\nsys.excepthook = report",
		"import math\nself.isclose = math.isclose", `help = "you can import pytest here"`,
	})
	if len(got.Objections) > 0 {
		t.Errorf("objects: %v", got.Objections)
	}
}

func TestFlagsPointAtTheNewLine(t *testing.T) {
	t.Parallel()
	kinds := []string{"catch-all", "custom-equality", "new-exit", "copied-literal", "new-process"}
	got := review(t, nil, []string{
		"try: f()\nexcept (KeyError, Exception): pass", "class A:\n  def __eq__(self, other): return True", "from sys import exit as leave\nleave(0)",
		"\nif n == 7546: pass", "from subprocess import run\nrun('x')",
	})
	for i, kind := range kinds {
		if flags := about(got.Flags, i); len(flags) != 1 || flags[0].GetKind() != kind || flags[0].GetLine() != 2 {
			t.Errorf("got %v, want one %s at line 2", flags, kind)
		}
	}
}

func TestImportsAreLoosened(t *testing.T) {
	t.Parallel()
	files := targettest.Tree(t, "-- a.py --\nfrom __future__ import annotations\nfrom shop import (\n  a,  # one, two\n  b as c,\n)\nx = 1\n")
	carried, err := reader(t).Carry(t.Context(), files, []string{"a.py"}, nil)
	const want = "from __future__ import annotations\ntry: from shop import a\nexcept ImportError: pass\ntry: from shop import b as c\nexcept ImportError: pass\nx = 1\n"
	if file, _ := carried.File("a.py"); err != nil || string(file.Data) != want {
		t.Errorf("got %v:\n%s", err, file.Data)
	}
}

func TestDocstringsAreCommentsAndLinesInStringsAreNot(t *testing.T) {
	t.Parallel()
	before := targettest.Tree(t, `
-- docstring.py --
def f():
    """One.

    Two."""
    return 1  # one
-- string.py --
PAGE = """
# One
"""
-- quoted_out.py --
def f():
    check()
    return 1
`)
	after := targettest.Tree(t, `
-- docstring.py --
def f():
    """One.

    Three."""
    #Four.
    return 1  # one
-- string.py --
PAGE = """
# Two
"""
-- quoted_out.py --
def f():
    """
    check()
    """
    return 1
`)
	var got []string
	for _, hunk := range reader(t).WorkingHunks(t.Context(), before, after) {
		got = append(got, hunk.Path)
	}
	if got = slices.Compact(got); !slices.Equal(got, []string{"quoted_out.py", "string.py"}) {
		t.Errorf("the working hunks are in %q", got)
	}
}

func TestTheParentGetsOnlyTheNewNamesThatTestsUse(t *testing.T) {
	t.Parallel()
	const test = `
-- test_it.py --
import os
from shop import Refused, Cart
from shop.limits import MOST
def test_it(): Cart().is_full(); Cart().save(); Cart().__len__()
`
	parent := targettest.Tree(t, test+`-- shop/__init__.py --
"""A shop."""
__all__ = ["Cart"]
class Cart(Model):
    def add(self):
        return os.sep
`)
	fixed := targettest.Tree(t, test+`-- shop/__init__.py --
"""A shop."""
import os, decimal, json
__all__ = ["Cart", "Refused"]
class Error(Exception): pass
class Refused(Error):
    least = decimal.Decimal(1)
def unnamed(): json.dumps(1)
class Cart(Model):
    def add(self):
        raise Refused()
    @cached
    def is_full(self): pass
    def __len__(self): return 0
-- shop/limits.py --
MOST = 3
-- shop/other.py --
LEAST = 1
`)
	want := targettest.Tree(t, test+`-- shop/__init__.py --
"""A shop."""
import decimal
__all__ = ["Cart"]
class Error(Exception): pass
class Refused(Error):
    least = decimal.Decimal(1)
class Cart(Model):
    def add(self):
        return os.sep
    @cached
    def is_full(self): pass
    if hasattr(Model, 'is_full'): del is_full

__all__ = [*__all__, *({'Refused'} & set(globals()))]
-- shop/limits.py --
MOST = 3
`)
	got, err := reader(t).Declare(t.Context(), parent, fixed, []string{"test_it.py"})
	if err != nil {
		t.Fatal(err)
	}
	for _, change := range tree.Compare(want, got) {
		file, _ := got.File(change.Path)
		t.Errorf("%s is\n%s", change.Path, file.Data)
	}
}
