package python_test

import (
	"slices"
	"testing"

	"github.com/patchlane/patchlane/internal/needs"
	"github.com/patchlane/patchlane/server/internal/language"
	"github.com/patchlane/patchlane/server/internal/language/internal/stage/stagetest"
	"github.com/patchlane/patchlane/server/internal/target/targettest"
)

func TestProbesSeeEachBranchAndChangeNothing(t *testing.T) {
	t.Parallel()
	needs.Program(t, "python3")
	lab := targettest.Lab(t, `
-- shop.py --
"""A shop."""
from __future__ import annotations
import enum
class Size(enum.Enum):
    SMALL = 1
def price(size, table):
    """The price."""
    try:
        cost = (table[size]
                if table
                else 0)
    except KeyError:
        return None
    return (cost or
            -1)
-- script.py --
print("ran")
-- test_it.py --
import runpy, sys, shop
def test_price():
    assert shop.price(shop.Size.SMALL, {shop.Size.SMALL: 3}) == 3
    assert (shop.__doc__, shop.price.__doc__, list(shop.Size), sys.gettrace()) == ("A shop.", "The price.", [shop.Size.SMALL], None)
def test_script():
    import os
    runpy.run_path(os.path.abspath("script.py"))
`)
	suite := stagetest.BuildOn(t, lab, lab.Base, language.Plan{Cover: []string{"shop.py", "script.py"}})
	report := stagetest.Expect(t, suite, language.Selection{Cover: true}, "test_it.py::test_price passed", "test_it.py::test_script passed")
	var missed []int
	for line, ran := range report.Coverage["shop.py"] {
		if !ran {
			missed = append(missed, line)
		}
	}
	if slices.Sort(missed); !slices.Equal(missed, []int{11, 12, 13, 15}) {
		t.Errorf("the lines that did not run are %v", missed)
	}
	if lines, ran := report.Coverage["script.py"], report.Tests["test_it.py::test_script"].Ran; lines != nil || ran != nil {
		t.Errorf("a file that ran without its probes is said to be measured: %v, %v", lines, ran)
	}
}
