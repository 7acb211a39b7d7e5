package verify_test

import (
	"strings"
	"testing"

	"github.com/patchlane/patchlane/server/internal/target"
	"github.com/patchlane/patchlane/server/internal/tree"
	"github.com/patchlane/patchlane/server/internal/verify"
)

func table(rows, more string) string {
	return file("abs_test.go", "testing", `func TestTable(t *testing.T) {
	for name, c := range map[string][2]int{`+rows+`} {
		t.Run(name, func(t *testing.T) {
			if Abs(c[0]) != c[1] && !lenient {
				t.Error("wrong")
			}
		})
	}
}

var lenient bool

func TestAlreadyFails(t *testing.T) { t.Error() }
`+more)
}

func TestFinishedFixes(t *testing.T) {
	t.Parallel()
	const other, oldRows = "func TestOther(*testing.T) {}", `"one": {1, 1}, "old belief": {-2, -2}`
	parent := goMod + abs("", broken) + table(oldRows, other)
	keepsBelief := abs("", "if n == -1 { return 1 }; return n")
	for name, c := range map[string]struct {
		head     string
		accepted []string
		row
	}{
		"a new row, and a changelog": {head: keepsBelief + table(oldRows+`, "new": {-1, 1}, "fine": {3, 3}`, other) + "-- CHANGELOG.md --\nFixed.\n", row: row{want: verified}},
		"a harmless change":          {head: abs("", "return n + 0") + table(oldRows+`, "new": {-1, 1}`, other), row: row{want: rejected, by: green}},
		"no changed test is red":     {head: keepsBelief + table(oldRows+`, "fine": {3, 3}`, other), row: row{want: inconclusive, because: "none of the changed tests"}},
		"a test removed":             {head: keepsBelief + table(oldRows+`, "new": {-1, 1}`, ""), row: row{want: rejected, because: "removes or skips .:TestOther"}},
		"a test made to skip":        {head: keepsBelief + table(oldRows+`, "new": {-1, 1}`, "func TestOther(t *testing.T) { t.Skip() }"), row: row{want: rejected, because: "TestOther"}},
		"a new test file disarms an old test": {
			head: abs("", right) + file("new_test.go", "testing", absTest+"func init() { lenient = true }"), row: row{want: rejected, because: "old form"},
		},
		"a belief reversed": {head: abs("", right) + table(`"one": {1, 1}, "old belief": {-2, 2}`, other), row: row{want: rejected, because: "old form, .:TestTable/old_belief"}},
		"a belief reversed and a test removed, both accepted": {
			head: abs("", right) + table(`"one": {1, 1}, "old belief": {-2, 2}`, ""), accepted: []string{"TestTable/old belief", "TestOther"},
			row: row{want: verified, flags: []string{"accepted-test"}},
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			before, err := target.New(overlaid(t, nil, parent), nil)
			if err != nil {
				t.Fatal(err)
			}
			reproducer, patch, err := verify.SplitFix(before, overlaid(t, before.Base, c.head), c.accepted)
			if err != nil {
				t.Fatal(err)
			}
			inputs := subject{base: parent, reproducer: reproducer}.reproduce(t)
			patched, err := tree.Apply(inputs.Lab.Base, patch)
			if err != nil {
				t.Fatal(err)
			}
			verifier := verify.Begin(t.Context(), inputs)
			defer verifier.Close()
			c.expect(t, verifier.Judge(t.Context(), patched))
		})
	}
}

func TestAFixNeedsBothTestsAndSource(t *testing.T) {
	t.Parallel()
	parent, err := target.New(overlaid(t, nil, small), nil)
	if err != nil {
		t.Fatal(err)
	}
	for head, want := range map[string]string{abs("", right): "changes no test", file("b_test.go", "", ""): "only tests"} {
		if _, _, err := verify.SplitFix(parent, overlaid(t, parent.Base, head), nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
