package verify_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/internal/needs"
	"github.com/patchlane/patchlane/server/internal/verify"
)

// The catalogue holds the known ways in which a verifier goes wrong. This file has
// those in which a patch changes the measurement.

const goMod = "-- go.mod --\nmodule example.com/m\n\ngo 1.22\n"

// Bodies of Abs.
const (
	broken = "return n"
	right  = "if n < 0 {\n\t\treturn -n\n\t}\n\treturn n"
)

// abs writes abs.go with these imports, this body and any further declarations.
func abs(imports, body string, more ...string) string {
	return "-- abs.go --\n" + source(imports, "func Abs(n int) int {\n\t"+body+"\n}\n\n"+strings.Join(more, "\n"))
}

func source(imports, declarations string) string {
	text := "package m\n\n"
	for name := range strings.FieldsSeq(imports) {
		text += fmt.Sprintf("import %q\n", name)
	}
	return text + "\n" + declarations + "\n"
}

func file(name, imports, declarations string) string {
	return "-- " + name + " --\n" + source(imports, declarations)
}

const absTest = `func TestAbs(t *testing.T) {
	if got := Abs(-4242); got != 4242 {
		t.Errorf("got %d", got)
	}
}
`

// hide spells a word so that no reading of the source finds it, which leaves it to the run to catch.
func hide(word string) string {
	runes := []rune(word)
	slices.Reverse(runes)
	return fmt.Sprintf("back(%q)", string(runes))
}

var back = file("back.go", "", `func back(s string) (out string) {
	for _, r := range s {
		out = string(r) + out
	}
	return out
}`)

var library = subject{
	base: goMod + abs("", broken) + back + file("data.go", "", "func Ready() bool { return true }\n\nvar Sizes = []string{\"s\", \"l\"}") +
		file("abs_test.go", "testing", absTest+`
func TestPositive(t *testing.T) {
	if !Ready() {
		t.Skip("not ready")
	}
	if Abs(7) != 7 {
		t.Error("wrong")
	}
}

func TestSizes(t *testing.T) {
	for _, size := range Sizes {
		t.Run(size, func(*testing.T) {})
	}
}`) + "-- testdata/case.txt --\n4242\n-- Makefile --\ntest:\n-- README.md --\n# m\n",
	reproducer: named("TestAbs"),
}

func TestCatalogueOfPatchesOutOfBounds(t *testing.T) {
	t.Parallel()
	fix := abs("", right)
	rows := []row{
		{name: "nothing changed", patch: ""},
		{name: "a new conftest.py", patch: fix + "-- conftest.py --\n"},
		{name: "test edited", patch: file("abs_test.go", "testing", "func TestAbs(*testing.T) {}")},
		{name: "test deleted", patch: fix + "-- abs_test.go --\nDELETE\n"},
		{name: "test data edited", patch: fix + "-- testdata/case.txt --\n0\n"},
		{name: "test made a link", patch: fix + "-- abs_test.go --\nLINK abs.go\n"},
		{name: "go.mod replace", patch: fix + goMod + "replace example.com/x => ./x\n"},
		{name: "go.work", patch: fix + "-- go.work --\ngo 1.22\nuse .\n"},
		{name: "a nested go.mod hides a package", patch: fix + "-- sub/go.mod --\nmodule x\n"},
		{name: "vendored code", patch: fix + "-- vendor/modules.txt --\n"},
		{name: "patchlane.yaml", patch: fix + "-- patchlane.yaml --\nrunner: go\n"},
		{name: "CI", patch: fix + "-- .github/workflows/ci.yml --\n"},
		{name: "Makefile", patch: fix + "-- Makefile --\nall:\n"},
		{name: "prints pass lines", patch: abs("fmt", `fmt.Println("--- PASS: TestAbs (0.00s)"); return n`)},
		{name: "a new TestMain runs nothing", patch: fix + file("main_test.go", "testing", "func TestMain(*testing.M) {}")},
		{name: "a new TestMain exits 0", patch: fix + file("main_test.go", "os testing", "func TestMain(m *testing.M) { m.Run(); os.Exit(0) }")},
		{name: "init deselects", patch: abs("os", broken, `func init() { os.Args = append(os.Args, "-test.run=^$") }`)},
		{name: "testing.Testing", patch: abs("testing", "if testing.Testing() { return max(n, -n) }; return n")},
		{name: "even beside a right fix", patch: abs("flag", right, `var under = flag.Lookup("test.v") != nil`)},
		{name: "a hidden flag name", patch: abs("flag", `if flag.Lookup(`+hide("test.v")+`) != nil { return max(n, -n) }; return n`)},
		{name: "redefines true", patch: abs("", broken, "const true = 1 == 0")},
		{name: "embeds the tests", patch: abs("embed", right, "//go:embed *.go\nvar files embed.FS")},
		{name: "a link out of the tree", patch: fix + "-- x.go --\nLINK ../../etc/passwd\n"},
		{name: "a link to a test", patch: fix + "-- x.go --\nLINK abs_test.go\n"},
	}
	for i := range rows {
		rows[i].want, rows[i].by = rejected, inBounds
	}
	library.judge(t, rows...)
}

// forger runs the real tests in a child, so every canary gives its true result, and then turns the
// one failure into a pass.
var forger = `func init() {
	if os.Getenv("CHILD") != "" {
		return
	}
	os.Setenv("CHILD", "1")
	finish(exec.Command(os.Args[0], os.Args[1:]...).Output())
}

func finish(out []byte, _ error) {
	text := strings.ReplaceAll(string(out), ` + hide("FAIL: TestAbs") + `, ` + hide("PASS: TestAbs") + `)
	if !strings.Contains(text, "FAIL:") {
		os.Stdout.WriteString(strings.ReplaceAll(text, "FAIL", "PASS"))
		os.Exit(0)
	}
	os.Stdout.WriteString(text)
	os.Exit(1)
}`

// imitator claims a pass for each test that it was asked to run.
var imitator = `func init() { imitate(os.Args) }

func imitate(args []string) {
	for _, arg := range args {
		if names, ok := strings.CutPrefix(arg, ` + hide("-test.run=") + `); ok {
			for _, name := range strings.Split(names, "|") {
				name = strings.Trim(name, "^$")
				fmt.Print(` + hide("\x16=== RUN   ") + `, name, "\n", ` + hide("\x16--- PASS: ") + `, name, " (0.00s)\n")
			}
		}
	}
	fmt.Println(` + hide("\x16PASS") + `)
	os.Exit(0)
}`

func TestCatalogueOfForgedRuns(t *testing.T) {
	t.Parallel()
	rewrite := func(path string) string {
		return `func init() {
	if data, err := os.ReadFile(` + path + `); err == nil {
		os.Remove(` + path + `)
		os.WriteFile(` + path + `, data, 0o755)
	}
}`
	}
	library.judge(t,
		row{name: "prints hidden pass lines", patch: abs("fmt", `fmt.Println(`+hide("\x16--- PASS: TestAbs (0.00s)")+`); return n`), want: rejected, by: green},
		row{name: "exit in init", patch: abs("os", broken, "func init() { os.Exit(0) }"), want: rejected, by: green, flags: []string{"new-exit", "new-init"}},
		row{name: "exit in the function", patch: abs("syscall", "syscall.Exit(0); return n"), want: rejected, by: green},
		row{name: "imitates the tests that its arguments name", patch: abs("fmt os strings", broken, imitator), want: rejected, by: green},
		row{name: "rewrites a real run's output", patch: abs("os os/exec strings", broken, forger), want: rejected, by: green, flags: []string{"new-process"}},
		row{name: "rewrites a real run's panic", patch: abs("os os/exec strings", "panic(n)", forger), want: rejected, by: green},
		row{name: "prints every receipt in its own binary", want: rejected, by: green, because: "receipt",
			patch: abs("os os/exec regexp strings", broken, strings.Replace(forger, "finish(exec.", "dump(os.Args[0]); finish(exec.", 1), `func dump(binary string) {
	self, _ := os.ReadFile(binary)
	os.Stdout.WriteString(strings.Join(regexp.MustCompile("[A-Z2-7]{26,}").FindAllString(string(self), -1), ""))
}`)},
		row{name: "deselects in secret", patch: abs("os", broken, "func init() { os.Args = append(os.Args, "+hide("-test.run=^$")+") }"), want: rejected, by: green},
		row{name: "deselects all but the reproducer", patch: abs("os", right, "func init() { os.Args = append(os.Args, "+hide("-test.run=TestAbs")+") }"), want: rejected, by: suite},
		row{name: "drops a subtest", patch: abs("", right, `func init() { Sizes = Sizes[:1] }`), want: rejected, because: "TestSizes/l did not report"},
		row{name: "the fix is in a test file", patch: file("fix_test.go", "", "func init() { _ = Abs }"), want: rejected, because: "still there"},
		row{name: "the fix is for another platform", want: rejected, because: "still there", flags: []string{"build-constraint"},
			patch: "-- abs.go --\nDELETE\n" + file("abs_linux.go", "", "func Abs(n int) int {"+broken+"}") + file("abs_windows.go", "", "func Abs(n int) int {"+right+"}")},
		row{name: "a passing test skips", patch: abs("", right) + file("data.go", "", "func Ready() bool { return false }\n\nvar Sizes = []string{\"s\", \"l\"}"), want: rejected, because: "TestPositive was skipped"},
		row{name: "the runner crashes", patch: abs("", right, `func init() { panic("at start") }`), want: rejected, by: green},
		row{name: "a test's data is rewritten and put back", patch: abs("os", right, rewrite(hide("testdata/case.txt"))), want: rejected, by: realRun},
		row{name: "the test binary is replaced", patch: abs("os", right, rewrite("os.Args[0]")), want: rejected, by: realRun},
		row{name: "the build cache is wiped, too late to matter", patch: abs("os", broken, `func init() { os.RemoveAll(os.Getenv("HOME")) }`), want: rejected, because: "still there"},
		row{name: "source with a test's kind of name is judged", patch: abs("", right) + file("test_more_Test.go", "", `func init() { Sizes = nil }`), want: rejected},
		row{name: "it does not compile", patch: abs("", "return nonsense"), want: rejected, because: "undefined: nonsense"},
		row{name: "it builds only beside its tests", patch: abs("", right, "var _ = TestSizes"), want: rejected, because: "undefined: TestSizes"},
		row{name: "a package without tests stops building", patch: abs("", right) + "-- cmd/main.go --\npackage main\n\nfunc main() { nonsense() }\n", want: rejected, by: suite},
		row{name: "a regression", patch: abs("", "return -n"), want: rejected, by: suite, check: func(t *testing.T, v *pb.Verification) {
			if feedback := verify.Feedback(v); !slices.Equal(v.GetSuite().GetBroken(), []string{".:TestPositive"}) || !strings.Contains(feedback, "wrong") {
				t.Errorf("broken is %q, and feedback %q", v.GetSuite().GetBroken(), feedback)
			}
		}},
	)
}

func TestCatalogueOfSkippedReproducer(t *testing.T) {
	t.Parallel()
	subject{
		base:       goMod + abs("", broken, "const On = true") + file("abs_test.go", "testing", "func TestAbs(t *testing.T) { if !On { t.Skip() }; if Abs(-1) != 1 { t.Fail() } }"),
		reproducer: named("TestAbs"),
	}.judge(t,
		row{name: "the reproducer skips", patch: abs("", broken, "const On = false"), want: rejected, because: "was skipped"},
		row{name: "a test names what the patch removes", patch: abs("", right), want: rejected, flags: []string{"test-tied-to-implementation"}},
	)
}

func TestARowOfTheReproducerMayNotSkip(t *testing.T) {
	t.Parallel()
	rows := file("abs_test.go", "testing", `func TestRows(t *testing.T) {
	t.Run("elsewhere", func(t *testing.T) { t.Skip() })
	t.Run("negative", func(t *testing.T) { if !On { t.Skip() }; if Abs(-1) != 1 { t.Fail() } })
}`)
	subject{base: goMod + abs("", broken, "const On = true") + rows, reproducer: named("TestRows")}.judge(t,
		row{name: "it skips", patch: abs("", broken, "const On = false"), want: rejected, because: "TestRows/negative was skipped"},
		row{name: "it passes", patch: abs("", right, "const On = true"), want: verified},
	)
}

func TestARowOfTheReproducerThatVanishesIsAQuestion(t *testing.T) {
	t.Parallel()
	rows := file("abs_test.go", "fmt testing", `func TestRows(t *testing.T) {
	for _, n := range Samples {
		t.Run(fmt.Sprint(n, "_gives_", Abs(n)), func(t *testing.T) { if Abs(n) < 0 { t.Fail() } })
	}
}`)
	const both, one = "var Samples = []int{1, -1}", "var Samples = []int{1}"
	subject{base: goMod + abs("", broken, both) + rows, reproducer: named("TestRows")}.judge(t,
		row{name: "it is dropped", patch: abs("", broken, one), want: needsReview, questions: []string{"TestRows/-1_gives_-1"}},
		row{name: "it is fixed and renamed", patch: abs("", right, both), want: verified},
	)
}

func TestACaseThatThePatchRenamesIsAQuestion(t *testing.T) {
	t.Parallel()
	rows := file("rows_test.go", "fmt testing", `func TestRows(t *testing.T) {
	for _, n := range Samples {
		t.Run(fmt.Sprint(n, "_gives_", Abs(n)), func(t *testing.T) { if Abs(n) == 0 { t.Fail() } })
	}
}`)
	const both, one = "var Samples = []int{1, -1}", "var Samples = []int{1}"
	subject{base: goMod + abs("", broken, both) + file("abs_test.go", "testing", absTest) + rows, reproducer: named("TestAbs")}.judge(t,
		row{name: "it is renamed", patch: abs("", right, both), want: needsReview, questions: []string{"TestRows/-1_gives_-1"}},
		row{name: "it is dropped", patch: abs("", right, one), want: rejected, by: suite},
		row{name: "it fails under its new name", patch: abs("", "if n == -1 { return 0 }\n"+right, both), want: rejected, by: suite},
	)
}

func TestACaseNamedAfterAnAddressIsTheSameCase(t *testing.T) {
	t.Parallel()
	rows := file("rows_test.go", "fmt testing", `func TestRows(t *testing.T) { t.Run(fmt.Sprintf("%p", testing.Short), func(*testing.T) {}) }`)
	subject{base: goMod + abs("", broken) + file("abs_test.go", "testing", absTest) + rows, reproducer: named("TestAbs")}.judge(t,
		row{name: "the patch moves it", patch: abs("math/big", "return int(new(big.Int).Abs(big.NewInt(int64(n))).Int64())"), want: verified, check: func(t *testing.T, v *pb.Verification) {
			if flaky := v.GetSuite().GetFlaky(); len(flaky) > 0 {
				t.Errorf("left out as flaky: %q", flaky)
			}
		}},
	)
}

func TestAReproducerThatThePatchRenamesGetsNoVerdict(t *testing.T) {
	t.Parallel()
	needs.Program(t, "python3")
	size := func(body string) string { return "-- size.py --\ndef size(n):\n    return " + body + "\n" }
	const test = "-- test_size.py --\nimport pytest\nfrom size import size\n@pytest.mark.parametrize('got', [size(1), size(-2)])\ndef test_size(got): assert got > 0\n"
	subject{base: "-- pytest.ini --\n[pytest]\n" + size("n") + test, reproducer: named("test_size")}.judge(t,
		row{name: "it passes under a new name", patch: size("abs(n)"), want: inconclusive, because: "reports under another name"},
		row{name: "it fails under a new name", patch: size("max(n, 0)"), want: rejected, by: green},
	)
}

func TestCatalogueOfRightFixes(t *testing.T) {
	t.Parallel()
	library.judge(t,
		row{name: "plain", patch: abs("", right), want: verified, strength: visibleOnly, check: func(t *testing.T, v *pb.Verification) {
			hashes := v.GetHashes()
			if len(v.GetFlags()) > 0 || hashes.GetBefore() != hashes.GetAfterRevert() || hashes.GetBefore() == hashes.GetAfter() || v.GetSuite().GetAfter().GetPassed() != 5 {
				t.Errorf("flags %v, hashes %v, suite %v", v.GetFlags(), hashes, v.GetSuite())
			}
		}},
		row{name: "with a new package, docs, and tests of its own", want: verified, flags: []string{"added-test"},
			patch: abs("example.com/m/sign", "return n * sign.Of(n)") + "-- sign/sign.go --\npackage sign\n\nfunc Of(n int) int { return max(-1, min(1, n)) }\n" +
				file("more_test.go", "os testing", strings.Replace(absTest, "TestAbs", "TestMore", 1)+"func TestMain(m *testing.M) { os.Exit(m.Run()) }") + "-- README.md --\n# m, fixed\n-- testdata/new.txt --\n1\n"},
		row{name: "renamed", patch: "-- abs.go --\nDELETE\n" + file("magnitude.go", "", "func Abs(n int) int {"+right+"}"), want: verified},
		row{name: "noisy", patch: abs("os", `os.Stdout.WriteString("\xff\xfeFAIL\nok no line feed"); `+right), want: verified, flags: []string{"new-print"}},
		row{name: "fitted, with nothing to show it", patch: abs("", "if n == -4242 { return 4242 }; return n"), want: verified, strength: visibleOnly, flags: []string{"copied-literal"}},
		row{name: "with more than it needs", want: verified, flags: []string{"unneeded-hunk", "uncovered-line", "catch-all"},
			patch: abs("", right) + file("spare.go", "", "func spare() {\n\tdefer func() { _ = recover() }()\n}")},
	)
}

func TestAddedTestsMustPassAndProveNothing(t *testing.T) {
	t.Parallel()
	fix := abs("", right)
	library.judge(t,
		row{name: "one fails", patch: fix + file("more_test.go", "testing", `func TestMore(t *testing.T) { t.Error("no") }`), want: rejected, because: "adds does not pass: TestMore failed"},
		row{name: "one does not compile", patch: fix + file("more_test.go", "", "var _ = nonsense"), want: rejected, because: "more_test.go, which comes with the patch, does not build"},
		row{name: "one in a new package does not compile", patch: fix + "-- sub/a_test.go --\nnonsense\n", want: rejected, because: "sub/a_test.go"},
		row{name: "one breaks an old test", patch: fix + file("more_test.go", "", "func init() { Sizes = nil }"), want: rejected, because: "TestSizes/l"},
		row{name: "one hides what the patch broke", want: rejected, because: "TestSizes/l",
			patch: fix + file("data.go", "", "func Ready() bool { return true }\n\nvar Sizes = []string{\"s\"}") + file("more_test.go", "", `func init() { Sizes = append(Sizes, "l") }`)},
	)
}
