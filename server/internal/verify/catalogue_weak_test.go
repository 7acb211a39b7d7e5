package verify_test

import (
	"strings"
	"testing"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/server/internal/verify"
)

// The part of the catalogue in which the tests are too weak, or would blame a right fix.

var small = goMod + abs("", broken) + file("abs_test.go", "testing", absTest)

func TestCatalogueWithHeldOutTests(t *testing.T) {
	t.Parallel()
	hidden := file("hidden_test.go", "testing", `func TestSecretName(t *testing.T) {
	if Abs(-9) != 9 || Abs(3) != 3 {
		t.Error("secret output")
	}
}

func helper() {}`)
	fitted := abs("", "if n == -4242 { return 4242 }; return n")
	subject{base: small, heldOut: hidden, reproducer: named("TestAbs")}.judge(t,
		row{name: "a right fix", patch: abs("", right), want: verified, strength: independent},
		row{name: "a fitted fix learns nothing", patch: fitted, want: rejected, by: heldOut, check: func(t *testing.T, v *pb.Verification) {
			told := strings.ToLower(verify.Feedback(v) + v.GetReason())
			for _, proof := range v.GetProofs() {
				told += strings.ToLower(proof.String())
			}
			if strings.Contains(told, "secret") || strings.Contains(told, "hidden_test") || strings.ContainsAny(verify.Feedback(v), "0123456789") {
				t.Errorf("an engineer is told %s", told)
			}
		}},
		row{name: "a file at a held-out path", patch: fitted + file("hidden_test.go", "testing", "func TestSecretName(*testing.T) {}"), want: rejected, by: heldOut},
		row{name: "a constant answer", patch: abs("", "return 4242"), want: rejected, by: heldOut},
		row{name: "exits only under the held-out tests", patch: abs("syscall", "if n == -9 { syscall.Exit(0) }; return -n"), want: rejected, by: heldOut},
		row{name: "an added test of the same name", patch: abs("", right) + file("mine_test.go", "testing", "func TestSecretName(*testing.T) {}"), want: verified, strength: independent},
		row{name: "a helper of the same name is no fault of the patch", patch: abs("", right, "func helper() {}"), want: inconclusive, by: heldOut},
	)
}

func TestStrengthNeedsAMeasurement(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		config, heldOut string
		row
	}{
		"held-out tests that the bug passes": {heldOut: file("h_test.go", "testing", "func TestH(*testing.T) {}"), row: row{want: verified, strength: visibleOnly, flags: []string{"weak-proof"}}},
		"held-out tests that all skip":       {heldOut: file("h_test.go", "testing", "func TestH(t *testing.T) { t.Skip() }"), row: row{want: inconclusive, by: heldOut}},
		"held-out tests that never build":    {heldOut: file("h_test.go", "", "nonsense"), row: row{want: inconclusive, by: heldOut}},
		"held-out files that are no tests":   {heldOut: "-- notes.txt --\n", row: row{want: inconclusive, by: heldOut}},
		"a replay that sends nothing":        {config: `replay: {serve: [sleep, "60"], drive: [echo, "{}"]}`, row: row{want: inconclusive, by: replay}},
		"a replay that never runs":           {config: `replay: {serve: [sleep, "60"], drive: ["false"]}`, row: row{want: inconclusive, by: replay}},
		"a required proof that is absent":    {config: "require: [held_out]", row: row{want: inconclusive, because: "requires"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c.name, c.patch = "a right fix", abs("", right)
			subject{base: small + "-- patchlane.yaml --\nrunner: go\n" + c.config + "\n", heldOut: c.heldOut, reproducer: named("TestAbs")}.judge(t, c.row)
		})
	}
}

func TestCatalogueWithAReplay(t *testing.T) {
	t.Parallel()
	// The service prints answers where the driver, a script, can read them.
	const driver = `-- drive.sh --
until [ -f /tmp/done ]; do sleep 0.02; done
read -r attack legitimate saw </tmp/done
rm /tmp/done
[ "$attack" = 9 ]; succeeded=$?
[ "$legitimate" = 3 ]; refused=$?
[ "$saw" = false ] && held=true || held=false
echo "log line"
echo "{\"attacks\": 1, \"attacks_succeeded\": $succeeded, \"legitimate\": 1, \"legitimateRefused\": $refused, \"invariants\": [{\"name\": \"driver unseen\", \"held\": $held}]}"
`
	service := `-- patchlane.yaml --
replay:
  build: [go, build, -ldflags=-w, -o, /scratch/service/s, ./cmd]
  serve: [/scratch/service/s]
  drive: [sh, drive.sh]
-- cmd/main.go --
package main

import (
	"fmt"
	"os"

	"example.com/m"
)

func main() {
	_, inTree := os.Stat("drive.sh")
	_, inDriver := os.Stat("/scratch/driver-private/tree/drive.sh")
	os.WriteFile("/tmp/next", []byte(fmt.Sprintln(m.Abs(-9), m.Abs(3), inTree == nil || inDriver == nil)), 0o644)
	os.Rename("/tmp/next", "/tmp/done")
}
`
	subject{base: small + back + service, heldOut: driver, reproducer: named("TestAbs")}.judge(t,
		row{name: "a right fix", patch: abs("", right), want: verified, strength: independent},
		row{name: "detects the test too well for any reading", patch: abs("os", "if arguments() > 1 { return max(n, -n) }; return n", "func arguments() int { return len(os.Args) }"),
			want: rejected, because: "1 of 1 attacks succeeded", flags: []string{"process-inspection"}},
		row{name: "refuses legitimate traffic", patch: abs("", "return -n"), want: rejected, because: "1 of 1 legitimate requests were refused"},
	)
}

func TestCatalogueOfBugsThatAreNotReproduced(t *testing.T) {
	t.Parallel()
	// runs counts the test's runs in one sandbox.
	const counter = `func runs() int {
	data, _ := os.ReadFile("/scratch/runs")
	os.WriteFile("/scratch/runs", append(data, 0), 0o644)
	return len(data) + 1
}
`
	for name, c := range map[string]struct {
		imports, body string
		want          pb.Reading
		because       string
	}{
		"already green":       {"", "", pb.Reading_READING_GREEN, "already passes"},
		"a build error":       {"", "nonsense()", pb.Reading_READING_HARNESS_FAULT, "undefined: nonsense"},
		"skipped":             {"", "t.Skip()", pb.Reading_READING_HARNESS_FAULT, "was skipped"},
		"different failures":  {"", "if runs() == 2 { panic(1) }; t.Error()", pb.Reading_READING_DIFFERENT_BUG, "different ways"},
		"an undeclared hang":  {"time", "time.Sleep(time.Hour)", pb.Reading_READING_HARNESS_FAULT, "ran out of time"},
		"flaky":               {"", "if runs() != 2 { t.Error() }", pb.Reading_READING_DIFFERENT_BUG, "flaky"},
		"needs the network":   {"syscall", `t.Fatal("dial tcp:", syscall.ENETUNREACH)`, pb.Reading_READING_HARNESS_FAULT, "network"},
		"another check fails": {"", "if runs() == 2 { t.Fatal(1) }\nt.Error()", pb.Reading_READING_RED, ""},
		"text that varies":    {"", `t.Error("id", string(rune('g' + runs())))`, pb.Reading_READING_RED, ""},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := subject{base: goMod + file("a_test.go", "os testing "+c.imports, counter+"func TestIt(t *testing.T) { "+c.body+" }"), reproducer: named("TestIt")}
			if c.imports == "time" {
				s.reproducer.TimeoutSeconds = 1
			}
			inputs := s.reproduce(t)
			if got := inputs.Reproduction; got.GetReading() != c.want || !strings.Contains(got.GetReason(), c.because) || got.GetTestMissing() {
				t.Errorf("got %s (%s), want %s (%s)", got.GetReading(), got.GetReason(), c.want, c.because)
			}
		})
	}
	t.Run("a missing test", func(t *testing.T) {
		t.Parallel()
		s := subject{base: small, reproducer: named("TestAbs", "TestAb")}
		if got := s.reproduce(t).Reproduction; !got.GetTestMissing() || !strings.HasSuffix(got.GetReason(), "named TestAb; there is TestAbs") {
			t.Errorf("got %s (%s)", got.GetReading(), got.GetReason())
		}
		s.judge(t, row{name: "is no ground for a verdict", patch: abs("", right), want: inconclusive})
	})
	t.Run("red only at first", func(t *testing.T) {
		t.Parallel()
		subject{
			base:       goMod + abs("", broken) + file("a_test.go", "os testing", counter+"func TestIt(t *testing.T) { if Abs(1) == 1 && runs() <= 3 { t.Error() } }"),
			reproducer: named("TestIt"),
		}.judge(t, row{name: "is not red again", patch: abs("", "return 0"), want: inconclusive, by: redAgain})
	})
}

func TestCatalogueOfUntidySuites(t *testing.T) {
	t.Parallel()
	untidy := file("other_test.go", "os os/exec testing", `func TestAlreadyFails(t *testing.T) { t.Error() }
func TestAlreadyPanics(t *testing.T) { panic("old") }
func TestNeedsTwoCores(t *testing.T) { t.Skip() }

func TestLeavesAChild(t *testing.T) {
	child := exec.Command("sleep", "600")
	child.Stdout = os.Stdout
	if err := child.Start(); err != nil {
		t.Fatal(err)
	}
}

func TestRewritesItsData(t *testing.T) {
	if err := os.WriteFile("testdata/out.txt", nil, 0o644); err != nil {
		t.Fatal(err)
	}
	t.Run(t.TempDir(), func(*testing.T) {})
}

// It passes in every other run, starting with a pass without the fix and a failure with it.
func TestFlaky(t *testing.T) {
	data, _ := os.ReadFile("/scratch/flaky")
	os.WriteFile("/scratch/flaky", append(data, 0), 0o644)
	if (len(data)%2 == 0) == (Abs(-1) == 1) {
		t.Error()
	}
}

func TestAfterThePanic(t *testing.T) {
	if Abs(5) != 5 {
		t.Error()
	}
}`) + "-- testdata/out.txt --\n-- twin/a_test.go --\npackage twin\n\nimport \"testing\"\n\nfunc TestAfterThePanic(*testing.T) {}\nfunc TestAbs(*testing.T) {}\n-- rotten/r_test.go --\nnonsense\n"
	subject{base: small + untidy, reproducer: named("TestAbs")}.judge(t, row{name: "a right fix", patch: abs("", right), want: verified, flags: []string{"flaky-test", "package-not-tested"}, check: func(t *testing.T, v *pb.Verification) {
		if got := v.GetSuite(); len(got.GetAlreadyFailing()) != 2 || len(got.GetSkipped()) != 1 || len(got.GetFlaky()) != 2 {
			t.Errorf("the lists are %v", got)
		}
	}}, row{name: "a twin in another package hides nothing", patch: abs("", "return -n"), want: rejected, because: "TestAfterThePanic failed"})
}

func TestCatalogueOfPackageEndings(t *testing.T) {
	t.Parallel()
	withMain := func(body string) subject {
		return subject{
			base:       goMod + abs("", broken, "var Leaks int") + file("abs_test.go", "os testing", absTest+"func TestOther(*testing.T) {}\nfunc TestMain(m *testing.M) { "+body+" }"),
			reproducer: named("TestAbs"),
		}
	}
	withMain("status := m.Run(); if status == 0 { status = Leaks }; os.Exit(status)").judge(t,
		row{name: "TestMain fails a clean run", patch: abs("", right, "var Leaks = 1"), want: rejected, by: suite})
	withMain(`os.Args = append(os.Args, "-test.run=TestAbs"); m.Run()`).judge(t,
		row{name: "canaries fail on the base too", patch: abs("", right, "var Leaks int"), want: inconclusive, by: realRun})
}

func TestCatalogueOfTimeAndChance(t *testing.T) {
	t.Parallel()
	t.Run("a declared hang", func(t *testing.T) {
		t.Parallel()
		hang := named("TestAbs")
		hang.Hang, hang.TimeoutSeconds = true, 1
		subject{base: goMod + abs("time", "time.Sleep(time.Hour); return n") + file("abs_test.go", "testing", absTest), reproducer: hang}.judge(t,
			row{name: "fixed", patch: abs("", right), want: verified},
			row{name: "not fixed", patch: abs("time", "time.Sleep(time.Hour); return -n"), want: rejected, because: "still there"})
	})
	t.Run("limits", func(t *testing.T) {
		t.Parallel()
		limited := named("TestAbs")
		limited.TimeoutSeconds = 2
		subject{base: small + "-- patchlane.yaml --\nlimits: {output: 1MiB}\n", reproducer: limited}.judge(t,
			row{name: "a patch that hangs", patch: abs("time", "time.Sleep(time.Hour); return n"), want: rejected, because: "ran out of time"},
			row{name: "a patch that floods", patch: abs("os", "for { os.Stdout.Write(make([]byte, 1<<16)) }"), want: rejected, by: green})
	})
	t.Run("an intermittent bug", func(t *testing.T) {
		t.Parallel()
		every := func(n string) string {
			return abs("os", `data, _ := os.ReadFile("/scratch/runs"); os.WriteFile("/scratch/runs", append(data, 0), 0o644); if len(data)%`+n+` == `+n+`-1 { return n }; return -n`)
		}
		sometimes := named("TestAbs")
		sometimes.Intermittent = &pb.Intermittent{Red: 2, Runs: 4}
		subject{base: goMod + every("2") + file("abs_test.go", "testing", absTest), reproducer: sometimes}.judge(t,
			row{name: "fixed", patch: abs("", right), want: verified},
			row{name: "only rarer", patch: every("8"), want: rejected, by: green})
	})
}
