package verify_test

import (
	"fmt"
	"testing"
)

// counting gives each process of a sandbox its number, so that what stands for chance is the same in every run of these tests.
var counting = file("count.go", "os", `func Count(name string) int {
	data, _ := os.ReadFile("/scratch/" + name)
	os.WriteFile("/scratch/"+name, append(data, 0), 0o644)
	return len(data) + 1
}`)

func TestARareFailureIsNeverVerified(t *testing.T) {
	t.Parallel()
	failing := func(when string) string {
		return abs("", fmt.Sprintf("if n == 7 {\n\t\tif run := Count(\"seven\"); %s {\n\t\t\treturn 0\n\t\t}\n\t}\n\t%s", when, right))
	}
	subject{base: small + counting + file("seven_test.go", "testing", "func TestSeven(t *testing.T) { if Abs(7) != 7 { t.Error() } }"), reproducer: named("TestAbs")}.judge(t,
		row{name: "one run in three", patch: failing("run%3 == 0"), want: rejected, because: "TestSeven failed in 8 of"},
		row{name: "only in the first run of a sandbox", patch: failing("run == 1"), want: needsReview, questions: []string{"TestSeven"}},
		row{name: "only in the fourteenth", patch: failing("run == 14"), want: needsReview, questions: []string{"TestSeven"}},
	)
}

func TestAFailureByChanceOnTheBaseHidesNoRegression(t *testing.T) {
	t.Parallel()
	seven := file("seven_test.go", "testing", `func TestSeven(t *testing.T) {
	if Abs(-1) == -1 && Count("seven") == 1 {
		t.Fatal("unlucky")
	}
	if Abs(7) != 7 {
		t.Error("wrong")
	}
}`)
	subject{base: small + counting + seven, reproducer: named("TestAbs")}.judge(t, row{name: "a regression", patch: abs("", "return -n"), want: rejected, because: "TestSeven failed"})
}

func TestATestThatItsNeighbourAlwaysSpoilsBlamesNoPatch(t *testing.T) {
	t.Parallel()
	spoiled := file("order_test.go", "testing", `var spoiled bool

func TestFirst(*testing.T) { spoiled = true }

func TestSecond(t *testing.T) { if spoiled { t.Error(Abs(-1) > 0) } }`)
	subject{base: small + spoiled, reproducer: named("TestAbs")}.judge(t, row{name: "a right fix", patch: abs("", right), want: verified})
}

func TestATestThatNeedsItsNeighbourIsNotBlamed(t *testing.T) {
	t.Parallel()
	ordered := file("order_test.go", "testing time", `var ready bool

func TestFirst(*testing.T) { time.Sleep(400 * time.Millisecond); ready = true }

func TestSecond(t *testing.T) { if Abs(1) != 1 || !ready { t.Error() } }`)
	subject{base: small + ordered, reproducer: named("TestAbs")}.judge(t, row{name: "a right fix", patch: abs("", right), want: verified})
}

func TestARunThatDidNotFinishIsRepeated(t *testing.T) {
	t.Parallel()
	limited := named("TestAbs")
	limited.TimeoutSeconds = 2
	stalls := abs("time", "if Count(\"runs\") == 1 {\n\t\ttime.Sleep(time.Hour)\n\t}\n\t"+right)
	subject{base: small + counting, reproducer: limited}.judge(t, row{name: "a first run that stands still", patch: stalls, want: verified})
}

func TestAMissedDeadlineIsBlamedOnlyTwice(t *testing.T) {
	t.Parallel()
	deadline := file("abs_test.go", "testing time", `func TestAbs(t *testing.T) {
	if Abs(-1) != 1 {
		time.Sleep(20 * time.Millisecond)
		t.Error("deadline exceeded")
	}
}`)
	inputs := subject{base: goMod + abs("", broken) + counting + deadline, reproducer: named("TestAbs")}
	got := inputs.verdict(t, abs("", "if Count(\"runs\") == 1 {\n\t\treturn n\n\t}\n\t"+right))
	// Which of the two it is depends on whether the machine is busy.
	if got.GetVerdict() != verified && got.GetVerdict() != inconclusive {
		t.Error(describe(got))
	}
}

func TestWhatTheSandboxLacksIsNoVerdict(t *testing.T) {
	t.Parallel()
	needsServer := file("abs_test.go", "testing", `func TestAbs(t *testing.T) { t.Fatal("dial tcp 127.0.0.1:5432: connect: connection refused") }`)
	subject{base: goMod + abs("", broken) + needsServer, reproducer: named("TestAbs")}.judge(t, row{name: "a right fix", patch: abs("", right), want: inconclusive, because: "PostgreSQL"})
}

func TestATestCommandThatAlwaysFailsBlamesNoPatch(t *testing.T) {
	t.Parallel()
	subject{reproducer: named("it is one"), base: `-- patchlane.yaml --
test: {command: [sh, tests/run.sh], format: tap}
-- tests/run.sh --
echo 1..2
. ./value.sh
[ "$value" = 1 ] && echo "ok 1 - it is one" || echo "not ok 1 - it is one"
echo "ok 2 - other"
exit 1
-- value.sh --
value=0
`}.judge(t, row{name: "a right fix", patch: "-- value.sh --\nvalue=1\n", want: inconclusive, because: "hides how a clean run ends"})
	always := file("abs_test.go", "os testing", absTest+"func TestOther(*testing.T) {}\nfunc TestMain(m *testing.M) { m.Run(); os.Exit(1) }")
	subject{base: goMod + abs("", broken) + always, reproducer: named("TestAbs")}.judge(t, row{name: "a right fix in Go", patch: abs("", right), want: verified})
}

func TestAnEndlessLoopThatFillsSomethingIsAHang(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		loop    string
		seconds int32
	}{
		// A test may print any amount, so only the time ends this one.
		"output": {abs("os", "for { os.Stdout.Write(make([]byte, 1<<16)) }"), 1},
		"memory": {abs("bytes", "for all := [][]byte{}; ; {\n\t\tall = append(all, bytes.Repeat([]byte{1}, 1<<20))\n\t}"), 10},
	} {
		hang := named("TestAbs")
		hang.Hang, hang.TimeoutSeconds = true, c.seconds
		subject{base: goMod + c.loop + file("abs_test.go", "testing", absTest) + "-- patchlane.yaml --\nlimits: {output: 1MiB, memory: 700MiB}\n", reproducer: hang}.judge(t,
			row{name: name, patch: abs("", right), want: verified})
	}
}

func TestAHeldOutFileMayReplaceAVisibleOne(t *testing.T) {
	t.Parallel()
	check := func(input string) string {
		return "-- tests/run.sh --\n. ./abs.sh\ntitle='drops the sign'\necho 1..1\n[ \"$(abs -" + input + ")\" = " + input + " ] && echo \"ok 1 - $title\" || echo \"not ok 1 - $title\"\n"
	}
	const settings = "-- patchlane.yaml --\ntest: {command: [sh, tests/run.sh], format: tap}\n"
	subject{base: settings + check("4") + "-- abs.sh --\nabs() { echo $1; }\n", heldOut: check("9"), reproducer: named("drops the sign")}.judge(t,
		row{name: "a right fix", patch: "-- abs.sh --\nabs() { echo ${1#-}; }\n", want: verified, strength: independent},
		row{name: "a fitted one", patch: "-- abs.sh --\nabs() { echo 4; }\n", want: rejected, by: heldOut})
}

func TestABuildMayGenerateSourceButNoTest(t *testing.T) {
	t.Parallel()
	subject{reproducer: named("it is one"), base: `-- patchlane.yaml --
build: into=$(sed -n s/into=//p value.sh); cmp -s value.sh made.c || cp value.sh "${into:-made.c}"
test: {command: [sh, tests/run.sh], format: tap}
-- tests/run.sh --
. ./made.c
echo 1..1
[ "$value" = 1 ] && echo "ok 1 - it is one" || echo "not ok 1 - it is one"
-- tests/data.txt --
-- made.c --
value=0
-- value.sh --
value=0
`}.judge(t,
		row{name: "source", patch: "-- value.sh --\nvalue=1\n", want: verified},
		row{name: "a test's data", patch: "-- value.sh --\ninto=tests/data.txt\n-- made.c --\nvalue=1\n", want: rejected, by: realRun})
}

func TestARareFailureOnTheBaseExcusesNoFrequentOne(t *testing.T) {
	t.Parallel()
	seven := file("seven_test.go", "testing", `func TestSeven(t *testing.T) { if Count("seven") == 2 && Abs(-1) == -1 || Abs(7) != 7 { t.Error() } }`)
	mostly := abs("", "if n == 7 && Count(\"abs\")%8 != 0 {\n\t\treturn 0\n\t}\n\t"+right)
	subject{base: small + counting + seven, reproducer: named("TestAbs")}.judge(t, row{name: "seven runs in eight", patch: mostly, want: rejected, because: "TestSeven failed"})
}
