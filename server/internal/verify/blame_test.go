package verify_test

import (
	"context"
	"strings"
	"sync/atomic"
	"testing"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/server/internal/sandbox"
	"github.com/patchlane/patchlane/server/internal/sandbox/bwraptest"
	"github.com/patchlane/patchlane/server/internal/target"
	"github.com/patchlane/patchlane/server/internal/verify"
)

// scripted is a project whose one bug is in value.sh, and whose tests are these lines of shell and "it is one".
func scripted(tests string) string {
	return `-- patchlane.yaml --
test: {command: [sh, tests/run.sh], format: junit}
-- value.sh --
value=0
-- tests/run.sh --
. ./value.sh
ends() { echo "<testcase name='$1'>${2:+<$2 message='$3'/>}</testcase>"; }
echo '<testsuite>'
` + tests + `
[ "$value" = 1 ] && ends 'it is one' || ends 'it is one' failure "${why:-wrong}"
echo '</testsuite>'
`
}

const mended = "-- value.sh --\nvalue=1\n"

func TestANamedTestThatBreaksInItsSetUpMustPassToo(t *testing.T) {
	t.Parallel()
	start := file("start_test.go", "syscall testing", "func TestStart(*testing.T) { if Abs(-2) != 2 { syscall.Exit(0) } }")
	subject{base: goMod + abs("", broken) + file("abs_test.go", "testing", absTest) + start, reproducer: named("TestAbs", "TestStart")}.judge(t,
		row{name: "only the other is mended", patch: abs("", "if n < -9 {\n\t\treturn -n\n\t}\n\treturn n"), want: inconclusive, by: green, because: "with the patch or without it, TestStart did not finish"})
}

func TestATitleThatExtendsAnotherIsNoSubtest(t *testing.T) {
	t.Parallel()
	tests := `for path in /users /users/7; do [ "$value$path" = 1/users ] && ends "GET $path" || ends "GET $path" failure wrong; done`
	subject{base: scripted(tests), reproducer: named("GET /users", "GET /users/7")}.judge(t,
		row{name: "only the shorter is mended", patch: mended, want: rejected, by: green})
}

func TestARowThatTheBugKeptFromRunningIsCompared(t *testing.T) {
	t.Parallel()
	rows := file("abs_test.go", "testing", `func TestRows(t *testing.T) {
	if !t.Run("negative", func(t *testing.T) { if Abs(-1) != 1 { t.Error() } }) { return }
	t.Run("positive", func(t *testing.T) { if Abs(7) != 7 { t.Error() } })
	t.Run("hopeless", func(t *testing.T) { t.Error() })
}`)
	subject{base: goMod + abs("", broken) + rows, reproducer: named("TestRows/negative")}.judge(t,
		row{name: "a right fix", patch: abs("", right), want: verified},
		row{name: "a regression", patch: abs("", "return -n"), want: rejected, because: "TestRows/positive failed"})
}

func TestAPackageThatLeavesBeforeItsTestsIsSilent(t *testing.T) {
	t.Parallel()
	store := func(table string) string {
		return "-- store/store.go --\npackage store\n\nfunc Find() string {\n\treturn \"select 1 from " + table + "\"\n}\n"
	}
	const leaves = "-- store/store_test.go --\npackage store\n\nimport \"testing\"\n\nfunc TestMain(*testing.M) {}\n\nfunc TestFind(*testing.T) { Find() }\n"
	subject{base: goMod + abs("", broken) + file("abs_test.go", "testing", absTest) + store("users") + leaves, reproducer: named("TestAbs")}.judge(t,
		row{name: "a misspelled table", patch: abs("", right) + store("usres"), want: needsReview, questions: []string{"store/store.go"}, flags: []string{"package-not-tested"}})
}

// killsFirstBuild is a machine that runs out of memory during the first build of a role.
type killsFirstBuild struct {
	sandbox.Provider
	role   string
	killed atomic.Bool
}

func (p *killsFirstBuild) Create(ctx context.Context, spec sandbox.Spec) (sandbox.Sandbox, error) {
	box, err := p.Provider.Create(ctx, spec)
	if err == nil && spec.Role == p.role && !p.killed.Swap(true) {
		_, err = box.Exec(ctx, sandbox.Command{Args: []string{"touch", "/scratch/killed"}})
	}
	return box, err
}

func TestABuildThatWasKilledOnceIsNoVerdict(t *testing.T) {
	t.Parallel()
	const build = "build: test ! -e /scratch/killed\n"
	const service = `replay: {build: [test, "!", -e, /scratch/killed], serve: [sleep, "60"], drive: [echo, '{"legitimate": 1}']}` + "\n"
	for name, c := range map[string]struct {
		role, settings string
		intermittent   *pb.Intermittent
	}{
		"the tests'":             {"verifier", build, nil},
		"an intermittent bug's":  {"verifier", build, &pb.Intermittent{Red: 1, Runs: 2}},
		"the replayed service's": {"replay", service, nil},
	} {
		t.Run(name, func(t *testing.T) {
			s := subject{base: strings.Replace(scripted(""), "test:", c.settings+"test:", 1), reproducer: named("it is one")}
			s.reproducer.Intermittent = c.intermittent
			inputs := s.reproduce(t)
			lab, err := target.Prepare(t.Context(), &killsFirstBuild{Provider: bwraptest.Provider(t), role: c.role}, inputs.Baselines.Lab.Target, nil)
			if err != nil {
				t.Fatal(err)
			}
			inputs.Baselines = baselinesOf(t, lab, nil)
			verifier := verify.Begin(t.Context(), inputs)
			defer verifier.Close()
			row{want: inconclusive, because: "once and not again"}.expect(t, verifier.Judge(t.Context(), overlaid(t, inputs.Baselines.Lab.Base, mended)))
		})
	}
}

func TestAPatchThatDoesWithoutWhatTheSandboxLacksIsAQuestion(t *testing.T) {
	t.Parallel()
	subject{base: scripted(`why='127.0.0.1:5432: connection refused'`), reproducer: named("it is one")}.judge(t,
		row{name: "it needs no server", patch: mended, want: needsReview, questions: []string{"reproducer"}})
}

func TestASkippedTestThatStartsToFailIsAQuestion(t *testing.T) {
	t.Parallel()
	subject{base: scripted(`[ "$value" = 1 ] && ends later failure wrong || ends later skipped`), reproducer: named("it is one")}.judge(t,
		row{name: "it fails", patch: mended, want: needsReview, questions: []string{"later"}, check: func(t *testing.T, v *pb.Verification) {
			if skipped := v.GetSuite().GetSkippedOnBothSides(); skipped != 0 {
				t.Errorf("%d are said to be skipped on both sides", skipped)
			}
		}})
}

func TestARunnerThatDiesIsBlamedOnlyTwice(t *testing.T) {
	t.Parallel()
	// The reproducer's three runs come first in the patch's sandbox, and the suite's is the fourth.
	const start = "echo '<testsuite>'"
	dying := strings.Replace(scripted(""), start, `echo >>/scratch/runs; [ "$(wc -l </scratch/runs)" != "$dies" ] || kill -9 $$; `+start, 1)
	subject{base: dying, reproducer: named("it is one")}.judge(t,
		row{name: "once", patch: mended + "dies=4\n", want: inconclusive, because: "once and not again"})
	subject{base: scripted(""), heldOut: "-- tests/run.sh --\n. ./value.sh\n$dies\necho \"<testsuite><testcase name='more'/></testsuite>\"\n", reproducer: named("it is one")}.judge(t,
		row{name: "each time", patch: mended + "dies=exit\n", want: rejected, by: heldOut})
}

func TestAReproducersFileCannotDisarmOtherTests(t *testing.T) {
	t.Parallel()
	given := named("it is one")
	given.Files = []*pb.File{{Path: "tests/conftest.py", Content: []byte("\n")}}
	subject{base: scripted(`[ -z "$other" ] || [ -e tests/conftest.py ] && ends other || ends other failure wrong`), reproducer: given}.judge(t,
		row{name: "a regression", patch: mended + "other=1\n", want: needsReview, questions: []string{"other"}})
}
