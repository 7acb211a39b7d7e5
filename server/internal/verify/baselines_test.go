package verify_test

import (
	"slices"
	"strings"
	"testing"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/internal/needs"
	"github.com/patchlane/patchlane/server/internal/verify"
)

func hasLeg(v *pb.Verification, name string) bool {
	return slices.ContainsFunc(v.GetLegs(), func(leg *pb.Leg) bool { return strings.HasPrefix(leg.GetName(), name) })
}

func TestASecondVerdictRemembersTheBasesPasses(t *testing.T) {
	t.Parallel()
	const remembered = "baseline, from an earlier verdict"
	s := subject{base: small + file("five_test.go", "testing", "func TestFive(t *testing.T) { if Abs(5) != 5 { t.Error() } }"), reproducer: named("TestAbs")}
	s.memory = verify.NewMemory(t.TempDir())
	if first := s.verdict(t, abs("", right)); first.GetVerdict() != verified || hasLeg(first, remembered) {
		t.Fatal(describe(first))
	}
	second := s.verdict(t, abs("", "if n < 0 { return -n }; return 0"))
	if (row{want: rejected, by: suite}).expect(t, second); !hasLeg(second, remembered) {
		t.Errorf("the base was measured again: %s", describe(second))
	}
	s.base += file("other.go", "", "var Other = 1")
	if third := s.verdict(t, abs("", right)); hasLeg(third, remembered) {
		t.Error("another base's results were used")
	}
}

func TestASecondVerdictOnAFinishedChangeBuildsOnlyWhatItRunsOnTheBase(t *testing.T) {
	t.Parallel()
	const user = "-- user/user_test.go --\npackage user\n\nimport (\"testing\"; \"example.com/m\")\n\nfunc TestUses(t *testing.T) { if m.Abs(5) != 5 { t.Error() } }\n"
	test := file("new_test.go", "testing", "func TestNew(t *testing.T) { if Abs(-1) != 1 { t.Error() } }")
	s := commit(t, goMod+abs("", broken)+user, abs("", right)+test)
	s.memory = verify.NewMemory(t.TempDir())
	row{want: verified}.expect(t, s.verdict(t, abs("", right)))
	for _, leg := range s.reproduce(t).Reproduction.GetLegs() {
		if leg.GetName() == "changed-tests" && slices.Contains(leg.GetCommand(), "./user") {
			t.Errorf("a remembered package was built: %q", leg.GetCommand())
		}
	}
	row{want: rejected, by: suite, because: "TestUses"}.expect(t, s.verdict(t, abs("", "return max(0, -n)")))
}

func TestARememberedFailureExcusesNothing(t *testing.T) {
	t.Parallel()
	// It fails in the base's whole run alone, as after a passing fault of the machine.
	const fickle = `func TestFickle(t *testing.T) {
	if Abs(5) != 5 || Abs(-1) < 0 && flag.Lookup("test.run").Value.String() == "" { t.Error() }
}`
	s := subject{base: small + file("fickle_test.go", "flag testing", fickle), reproducer: named("TestAbs"), memory: verify.NewMemory(t.TempDir())}
	s.verdict(t, abs("", right))
	if second := s.verdict(t, abs("", right)); hasLeg(second, "baseline, from") {
		t.Errorf("a failure that does not come again was trusted: %s", describe(second))
	}
}

func TestABadEndingOrARewrittenFileIsNotRemembered(t *testing.T) {
	t.Parallel()
	const ends = "-- other/a_test.go --\npackage other\n\nimport (\"os\"; \"testing\")\n\nfunc TestOther(*testing.T) {}\nfunc TestMain(m *testing.M) { m.Run(); os.Exit(1) }\n"
	for patch, s := range map[string]subject{
		abs("", right): {base: small + ends, reproducer: named("TestAbs")},
		mended:         {base: scripted("echo >>tests/data.txt") + "-- tests/data.txt --\n", reproducer: named("it is one")},
	} {
		s.memory = verify.NewMemory(t.TempDir())
		s.verdict(t, patch)
		if second := s.verdict(t, patch); second.GetVerdict() != verified || hasLeg(second, "baseline, from") {
			t.Errorf("an excuse was taken on trust: %s", describe(second))
		}
	}
}

func TestAReproducerThatRewritesItsDataOnceItPassesIsAQuestion(t *testing.T) {
	t.Parallel()
	const rewrites = `func TestSaves(t *testing.T) {
	if Abs(-1) != 1 { t.Fatal() }
	os.WriteFile("testdata/last.txt", []byte("1"), 0o644)
}`
	subject{base: small + file("saves_test.go", "os testing", rewrites) + "-- testdata/last.txt --\n0\n", reproducer: named("TestSaves")}.judge(t,
		row{name: "a right fix", patch: abs("", right), want: needsReview, questions: []string{"testdata/last.txt"}},
		row{name: "a patch that writes files", patch: abs("os strings", `os.WriteFile(strings.ReplaceAll("tesQdaQa/lasQ.QxQ", "Q", "t"), nil, 0o600); `+right), want: rejected, by: realRun},
	)
}

func TestATestThatSettingsDeselectIsAQuestion(t *testing.T) {
	t.Parallel()
	needs.Program(t, "python3")
	const parent = "-- pytest.ini --\n[pytest]\n-- size.py --\ndef size(n):\n    return n\n-- test_old.py --\nfrom size import size\ndef test_old(): assert size(2) == 2\n"
	const fix = "-- size.py --\ndef size(n):\n    return abs(n)\n-- test_new.py --\nfrom size import size\ndef test_new(): assert size(-1) == 1\n"
	judgeCommits(t, parent, row{
		name: "deselected", patch: fix + "-- pytest.ini --\n[pytest]\naddopts = --deselect test_old.py::test_old\n",
		want: needsReview, questions: []string{"pytest.ini", "test_old.py::test_old"},
	})
}

func TestAReproductionUnderOtherRulesForTheWallCanGoOn(t *testing.T) {
	t.Parallel()
	inputs := subject{base: small, reproducer: named("TestAbs")}.reproduce(t)
	judge := func() *pb.Verification {
		verifier := verify.Begin(t.Context(), inputs)
		defer verifier.Close()
		return verifier.Judge(t.Context(), overlaid(t, inputs.Baselines.Lab.Base, abs("", right)))
	}
	inputs.Reproduction.WallSha256 = "another release's"
	row{want: inconclusive, because: "behind the wall"}.expect(t, judge())
	if lab := inputs.Baselines.Lab; !verify.TakeWall(lab, inputs.Reproduction) || verify.TakeWall(lab, inputs.Reproduction) {
		t.Error("the wall did not change exactly once")
	}
	row{want: verified}.expect(t, judge())
}
