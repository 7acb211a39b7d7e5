package python_test

import (
	"testing"

	"github.com/patchlane/patchlane/internal/needs"
	"github.com/patchlane/patchlane/server/internal/language/languagetest"
)

func TestPytestConforms(t *testing.T) {
	t.Parallel()
	needs.Program(t, "python3")
	languagetest.Run(t, languagetest.Project{
		Archive: `
-- sign.py --
def sign(n):
    if n < 0:
        return -1
    return 1
-- test_sign.py --
import pytest, sign
def test_passes(): assert sign.sign(1) == 1
def test_skips(): pytest.skip()
-- test_other.py --
def test_fails(): assert False, "the total is wrong"
-- conftest.py --
import pytest
def fails(): assert False
def pytest_pycollect_makeitem(collector, name):
    if name == "twins":
        return [pytest.Function.from_parent(collector, name="test_twin", callobj=body) for body in (fails, lambda: None)]
-- test_twins.py --
twins = None
`,
		Passes: "test_passes", Fails: "test_fails", Skips: "test_skips", Namesake: "test_twin",
		Source: "sign.py", Ran: 4, NotRan: 3, Broken: "-- sign.py --\ndef (\n",
	})
}
