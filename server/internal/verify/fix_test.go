package verify_test

import (
	"strings"
	"testing"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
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

// commit is what head lays over parent, tests and all, as a finished change.
func commit(t *testing.T, parent, head string) subject {
	t.Helper()
	before, err := target.New(overlaid(t, nil, parent), nil)
	if err != nil {
		t.Fatal(err)
	}
	reproducer, patch, err := verify.SplitFix(before, overlaid(t, before.Base, head))
	if err != nil {
		t.Fatal(err)
	}
	return subject{base: parent, reproducer: reproducer, fix: patch}
}

func judgeCommit(t *testing.T, parent, head string) *pb.Verification {
	t.Helper()
	change := commit(t, parent, head)
	inputs := change.reproduce(t)
	patched, err := tree.Apply(inputs.Baselines.Lab.Base, change.fix)
	if err != nil {
		t.Fatal(err)
	}
	verifier := verify.Begin(t.Context(), inputs)
	defer verifier.Close()
	return verifier.Judge(t.Context(), patched)
}

// judgeCommits judges each row's patch, tests and all, as a finished change.
func judgeCommits(t *testing.T, parent string, rows ...row) {
	t.Helper()
	for _, r := range rows {
		t.Run(r.name, func(t *testing.T) {
			r.expect(t, judgeCommit(t, parent, r.patch))
		})
	}
}

func TestFinishedFixes(t *testing.T) {
	t.Parallel()
	const other, oldRows = "func TestOther(t *testing.T) {\n\tt.Log(Abs(2))\n}", `"one": {1, 1}, "old belief": {-2, -2}`
	const newRows = oldRows + `, "new": {-1, 1}`
	reversed := func(more string) string { return table(`"one": {1, 1}, "old belief": {-2, 2}`, more) }
	parent := goMod + abs("", broken) + file("check.go", "", "func Check(int) error { return nil }") + table(oldRows, other)
	keepsBelief := abs("", "if n == -1 { return 1 }; return n")
	for name, c := range map[string]struct {
		head     string
		accepted []string
		row
	}{
		"a new row, and a changelog": {head: keepsBelief + table(oldRows+`, "new": {-1, 1}, "fine": {3, 3}`, other) + "-- CHANGELOG.md --\nFixed.\n", row: row{want: verified}},
		"a harmless change":          {head: abs("", "return n + 0") + table(oldRows+`, "new": {-1, 1}`, other), row: row{want: rejected, by: green}},
		"no changed test is red":     {head: keepsBelief + table(oldRows+`, "fine": {3, 3}`, other), row: row{want: inconclusive, because: "none of the changed tests"}},
		"a skipped test is not a passing one": {
			head: keepsBelief + table(oldRows, other+"\nfunc TestNew(t *testing.T) { t.Skip(\"no server\") }"), row: row{want: inconclusive, because: "TestNew was skipped"},
		},
		"a new test that passes on the parent, beside one that fails": {
			head: keepsBelief + table(newRows, other+"\nfunc TestFine(t *testing.T) { t.Log(Abs(4)) }"), row: row{want: verified},
		},
		"a test that stops at another check in each run, beside a flaky one": {
			head: keepsBelief + file("new_test.go", "os testing", `func runs(t *testing.T) int {
	data, _ := os.ReadFile("/scratch/" + t.Name())
	os.WriteFile("/scratch/"+t.Name(), append(data, 0), 0o644)
	return len(data)
}

func TestFlaky(t *testing.T) { if Abs(-1) != 1 && runs(t)%2 == 0 { t.Error() } }

func TestWanders(t *testing.T) {
	if Abs(-1) != 1 && runs(t)%2 == 0 { t.Fatal("first") }
	if Abs(-1) != 1 { t.Fatal("second") }
}`),
			row: row{want: verified},
		},
		"a test removed":      {head: keepsBelief + table(newRows, ""), row: row{want: needsReview, questions: []string{"TestOther"}}},
		"a test made to skip": {head: keepsBelief + table(newRows, "func TestOther(t *testing.T) { t.Skip() }"), row: row{want: needsReview, questions: []string{"TestOther"}}},
		"a test removed and another added": {
			head: keepsBelief + table(newRows, "func TestAnother(t *testing.T) {\n\tt.Log(Abs(3))\n}"), row: row{want: needsReview, questions: []string{"TestOther"}},
		},
		"a test renamed": {head: keepsBelief + table(newRows, strings.Replace(other, "Other", "Renamed", 1)), row: row{want: verified}},
		"a test moved to another package": {
			head: keepsBelief + table(newRows, "") + "-- sub/a_test.go --\npackage sub\n\nimport \"testing\"\n\nfunc TestOther(*testing.T) {}\n", row: row{want: verified},
		},
		"a new test file disarms an old test": {
			head: abs("", right) + file("new_test.go", "testing", absTest+"func init() { lenient = true }"), row: row{want: needsReview, questions: []string{"TestTable/old_belief"}},
		},
		"a new test does not compile": {head: keepsBelief + table(newRows, other) + "-- sub/a_test.go --\nnonsense\n", row: row{want: rejected, because: "sub/a_test.go"}},
		"a belief reversed": {head: abs("", right) + reversed(other), row: row{want: needsReview, questions: []string{"TestTable/old_belief"}, check: func(t *testing.T, v *pb.Verification) {
			if evidence := v.GetQuestions()[0].GetEvidence(); !strings.Contains(evidence, "{-2, -2}") || !strings.Contains(evidence, "{-2, 2}") {
				t.Errorf("the old and the new are not both in %q", evidence)
			}
		}}},
		"a belief reversed and a test removed, both accepted": {
			head: abs("", right) + reversed(""), accepted: []string{"TestTable/old belief", "TestOther"}, row: row{want: verified, questions: []string{"TestTable/old_belief", "TestOther"}},
		},
		"one of two accepted": {
			head: abs("", right) + reversed(""), accepted: []string{"TestOther"}, row: row{want: needsReview, because: "1 question: TestTable/old_belief", questions: []string{"TestTable/old_belief", "TestOther"}},
		},
		"a test uses the fix's new error": {
			head: abs("errors", broken, "var ErrNegative = errors.New(\"negative\")") + file("check.go", "", "func Check(n int) error {\n\tif n < 0 {\n\t\treturn ErrNegative\n\t}\n\treturn nil\n}") +
				table(oldRows, other+"\nfunc TestCheck(t *testing.T) { if Check(-1) != ErrNegative || Check(1) != nil { t.Error() } }"),
			row: row{want: verified},
		},
		"a new function that only its test calls": {
			head: abs("", broken, "func Magnitude(n int) int { return max(n, -n) }") + table(oldRows, other+"\nfunc TestMagnitude(t *testing.T) { if Magnitude(-1) != 1 { t.Error() } }"),
			row:  row{want: inconclusive, because: "no test shows the bug"},
		},
		"settings edited": {
			head: keepsBelief + table(newRows, other) + "-- .github/workflows/ci.yml --\n# a comment\n-- patchlane.yaml --\nrequire: [replay]\n",
			row:  row{want: needsReview, questions: []string{".github/workflows/ci.yml", "patchlane.yaml"}},
		},
		"settings edited, and the bug left": {head: abs("", "return n + 0") + table(newRows, other) + "-- Makefile --\nall:\n", row: row{want: rejected, by: green}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			verification := judgeCommit(t, parent, c.head)
			verify.Accept(verification, c.accepted, "a person")
			c.expect(t, verification)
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
		if _, _, err := verify.SplitFix(parent, overlaid(t, parent.Base, head)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestAFixThatReshapesATypeWhichItsTestUses(t *testing.T) {
	t.Parallel()
	source := func(shape, answer string) string {
		return file("answer.go", "encoding/json", "type reply "+shape+"\n\nfunc Answer() []byte { data, _ := json.Marshal("+answer+"); return data }")
	}
	test := func(field string) string {
		return file("answer_test.go", "encoding/json testing", `func TestAnswer(t *testing.T) {
	var got reply
	if json.Unmarshal(Answer(), &got); got`+field+`["a"] != 1 { t.Error(got) }
}`)
	}
	parent := goMod + source("map[string]int", `reply{"a": 1}`) + test("")
	const wrapped = "struct{ Counts map[string]int }"
	for name, c := range map[string]struct {
		head string
		row
	}{
		"the answer changes": {source(wrapped, `reply{map[string]int{"a": 1}}`) + test(".Counts"), row{want: needsReview, questions: []string{"TestAnswer"}}},
		"only the type does": {
			source(wrapped+"\n\nfunc (r *reply) UnmarshalJSON(data []byte) error { return json.Unmarshal(data, &r.Counts) }", `map[string]int{"a": 1}`) + test(".Counts"),
			row{want: inconclusive, because: "no test shows the bug"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c.expect(t, judgeCommit(t, parent, c.head))
		})
	}
}

func TestAFixWhoseTestFailedAlready(t *testing.T) {
	t.Parallel()
	test := func(more string) string { return file("abs_test.go", "testing", absTest+more) }
	const edited = "func TestMore(*testing.T) {}"
	judgeCommits(t, goMod+abs("", broken)+test(""),
		row{name: "and now passes", patch: abs("", right) + test(edited), want: verified},
		row{name: "and still does", patch: abs("", "return n + 0") + test(edited), want: inconclusive, because: "no test shows the bug"},
	)
}

func TestAFixOutOfBoundsIsNotRunToFindItsReproducer(t *testing.T) {
	t.Parallel()
	asks := abs("testing", "if testing.Testing() { return max(n, -n) }; return n")
	s := commit(t, small, asks+file("abs_test.go", "testing", absTest+"func TestMore(*testing.T) {}"))
	if hasLeg(&pb.Verification{Legs: s.reproduce(t).Reproduction.GetLegs()}, "mended-tests") {
		t.Error("the fix was run")
	}
	row{want: rejected, by: inBounds}.expect(t, s.verdict(t, asks))
}

func TestAFixForAnEndlessLoopIsToldHowToSaySo(t *testing.T) {
	t.Parallel()
	parent := goMod + abs("bytes", "for all := [][]byte{}; ; {\n\t\tall = append(all, bytes.Repeat([]byte{1}, 1<<20))\n\t}") + "-- patchlane.yaml --\nlimits: {memory: 700MiB}\n"
	row{want: inconclusive, because: "--hang"}.expect(t, judgeCommit(t, parent, abs("", right)+file("abs_test.go", "testing", absTest)))
}

func TestANewTestThatFailsOnBothSidesIsAnsweredByItsFile(t *testing.T) {
	t.Parallel()
	// It ends its process on both sides, and so is no part of the reproducer.
	const leaves = "-- other/a_test.go --\npackage other\n\nimport (\"syscall\"; \"testing\")\n\nfunc TestLeaves(*testing.T) { syscall.Exit(0) }\n"
	got := judgeCommit(t, goMod+abs("", broken), abs("", right)+file("abs_test.go", "testing", absTest)+leaves)
	if questions := got.GetQuestions(); len(questions) != 1 || !verify.Answers("other/a_test.go", questions[0]) {
		t.Error(describe(got))
	}
}
