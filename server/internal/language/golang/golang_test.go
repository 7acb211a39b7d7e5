package golang_test

import (
	"fmt"
	"maps"
	"strings"
	"testing"
	"time"

	"github.com/patchlane/patchlane/internal/needs"
	"github.com/patchlane/patchlane/server/internal/language"
	"github.com/patchlane/patchlane/server/internal/language/internal/stage/stagetest"
	"github.com/patchlane/patchlane/server/internal/target/targettest"
	"github.com/patchlane/patchlane/server/internal/tree"
)

const goMod = "-- go.mod --\nmodule example.com/m\n\ngo 1.22\n"

const (
	passed  = language.Passed
	failed  = language.Failed
	skipped = language.Skipped
)

type results = map[string]language.Status

var build = stagetest.BuildOn

// commented changes a file and not what it does.
func commented(t *testing.T, files *tree.Tree, name string) *tree.Tree {
	t.Helper()
	file, _ := files.File(name)
	changed, err := files.With(map[string]tree.File{name: {Data: fmt.Appendf(nil, "%s\n// changed\n", file.Data)}})
	if err != nil {
		t.Fatal(err)
	}
	return changed
}

func expect(t *testing.T, suite language.Suite, selection language.Selection, want results) *language.Report {
	t.Helper()
	report, err := suite.Run(t.Context(), selection)
	if err != nil {
		t.Fatal(err)
	}
	got := results{}
	for id, outcome := range report.Tests {
		got[id] = outcome.Status
	}
	if !maps.Equal(got, want) {
		for _, command := range report.Commands {
			t.Logf("%q\n%s%s", command.Args, command.Result.Stdout, command.Result.Stderr)
		}
		t.Fatalf("got  %v\nwant %v", got, want)
	}
	for dir, pkg := range report.Packages {
		if pkg.Forged != "" {
			t.Errorf("%s: %s", dir, pkg.Forged)
		}
	}
	return report
}

func TestEveryKindOfTestReportsUnderItsOwnName(t *testing.T) {
	t.Parallel()
	lab := targettest.Lab(t, goMod+`-- m.go --
package m

func Sign(n int) int {
	if n < 0 {
		return -1
	}
	return 1
}
-- m_test.go --
package m

import (
	"fmt"
	"os"
	"runtime"
	"testing"
)

func TestMain(m *testing.M) { fmt.Print("no line feed"); os.Exit(m.Run()) }

func TestOdd(t *testing.T) {
	for _, name := range []string{"--- option value", "a/b", "[100%]", "", "", "x|y (z)", "é\x01"} {
		t.Run(name, func(t *testing.T) { t.Parallel(); fmt.Print("--- FAIL: TestOdd (0.00s)\n\xff\xfe") })
	}
}
func TestUnnamed(*testing.T) { Sign(1) }
func TestBlank(_ *testing.T) {}
func TestSkips(t *testing.T) { t.Skip() }
func TestFails(t *testing.T) { t.Error("as it should") }
func TestCaller(t *testing.T) {
	_, file, _, _ := runtime.Caller(0)
	if _, err := os.Stat(file); err != nil {
		t.Fatal(err)
	}
}
func FuzzSeeds(f *testing.F) { f.Add(1); f.Fuzz(func(*testing.T, int) {}) }
func Example() {
	fmt.Println("hi")
	// Output: hi
}
-- x_test.go --
package m_test

import . "testing"

func TestOutside(t *T) {}
-- a_windows_test.go --
package other
`)
	canaries := language.NewCanaries()
	suite := build(t, lab, commented(t, lab.Base, "m.go"), language.Plan{Canaries: canaries, Cover: []string{"m.go"}})
	want := results{".:TestSkips": skipped, ".:TestFails": failed}
	for _, name := range strings.Fields(`TestOdd TestOdd/---_option_value TestOdd/a/b TestOdd/[100%] TestOdd/#00 TestOdd/#01
		TestOdd/x|y_(z) TestOdd/é\x01 TestUnnamed TestBlank TestCaller FuzzSeeds FuzzSeeds/seed#0 Example TestOutside`) {
		want[".:"+name] = passed
	}
	report := expect(t, suite, language.Selection{Canaries: true, Cover: true}, want)
	for _, canary := range canaries {
		if got := report.Packages["."].Canaries[canary]; got != canary.Want() {
			t.Errorf("a canary %s, want %s", got, canary.Want())
		}
	}
	if lines := report.Coverage["m.go"]; !lines[7] || lines[5] {
		t.Errorf("coverage is %v, want line 7 run and line 5 not", lines)
	}
	for id := range want {
		if parent, _, ok := strings.Cut(id, "/"); ok {
			expect(t, suite, language.Selection{Names: []string{id}}, results{parent: passed, id: passed})
		}
	}
	expect(t, suite, language.Selection{Names: []string{"m.TestOdd/x|y (z)"}}, results{".:TestOdd": passed, ".:TestOdd/x|y_(z)": passed})
	expect(t, suite, language.Selection{Names: []string{"TestNone", "Test"}}, results{})
}

func TestLaterTestsRunAfterOneEndsTheProcess(t *testing.T) {
	t.Parallel()
	lab := targettest.Lab(t, goMod+`-- m_test.go --
package m

import (
	"os"
	"syscall"
	"testing"
	"time"
)

func TestParallel(t *testing.T) { t.Parallel() }
func TestTable(t *testing.T) {
	t.Run("a", func(*testing.T) {})
	t.Run("b", func(*testing.T) { panic("b") })
	t.Run("c", func(*testing.T) {})
}
func TestGoroutine(t *testing.T) { go panic("elsewhere"); time.Sleep(time.Hour) }
func TestExit(t *testing.T)      { os.Exit(3) }
func TestQuietExit(t *testing.T) { syscall.Exit(0) }
func TestParallelPanic(t *testing.T) { t.Parallel(); panic("p") }
func TestHangs(t *testing.T)     { if _, err := os.Stat("/scratch/again"); err == nil { select {} } }
func TestLast(t *testing.T)      { os.WriteFile("/scratch/again", nil, 0o600) }
`)
	suite := build(t, lab, lab.Base, language.Plan{Canaries: language.NewCanaries()})
	report := expect(t, suite, language.Selection{}, results{
		".:TestParallel": passed, ".:TestTable": failed, ".:TestTable/a": passed, ".:TestTable/b": failed, ".:TestTable/c": passed,
		".:TestGoroutine": failed, ".:TestExit": failed, ".:TestQuietExit": language.Errored, ".:TestParallelPanic": failed,
		".:TestHangs": passed, ".:TestLast": passed,
	})
	if failure := report.Tests[".:TestTable/b"].Failure; !strings.Contains(failure, "panic: b") {
		t.Errorf("the panic's text is missing from %q", failure)
	}
	expect(t, suite, language.Selection{Names: []string{"TestHangs"}, Timeout: 300 * time.Millisecond}, results{".:TestHangs": language.TimedOut})
}

func testOf(pkg, imports, body string) string {
	return fmt.Sprintf("package %s\nimport (\"testing\"; %s)\nfunc TestIt(t *testing.T) { %s }\n", pkg, imports, body)
}

func TestLayouts(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		archive string
		want    results
	}{
		"vendored": {goMod + "require example.com/dep v1.0.0\n-- vendor/modules.txt --\n# example.com/dep v1.0.0\n## explicit\nexample.com/dep\n" +
			"-- vendor/example.com/dep/d.go --\npackage dep\nfunc F() {}\n-- m_test.go --\n" + testOf("m", `"example.com/dep"`, "dep.F()"), results{".:TestIt": passed}},
		"nested, with a local replacement": {goMod + "-- m.go --\npackage m\nfunc F() {}\n-- sub/go.mod --\nmodule example.com/sub\ngo 1.22\n" +
			"require example.com/m v0.0.0\nreplace example.com/m => ../\n-- sub/s_test.go --\n" + testOf("s", `"example.com/m"`, "m.F()"), results{"sub:TestIt": passed}},
		"workspace": {"-- go.work --\ngo 1.22\nuse (\n./a\n./b\n)\n-- a/go.mod --\nmodule example.com/a\ngo 1.22\n-- a/a.go --\npackage a\nfunc F() {}\n" +
			"-- b/go.mod --\nmodule example.com/b\ngo 1.22\n-- b/b_test.go --\n" + testOf("b", `"example.com/a"`, "a.F()") +
			"-- c/go.mod --\nmodule example.com/c\ngo 1.22\n-- c/c_test.go --\n" + testOf("c", "", ""), results{"b:TestIt": passed, "c:TestIt": passed}},
		"no go.mod": {"-- patchlane.yaml --\nrunner: go\n-- old.go --\npackage old\nimport \"example.com/x/go-old/sub\"\nvar F = sub.F\n-- sub/s.go --\npackage sub\nfunc F() {}\n" +
			"-- old_test.go --\n" + testOf("old_test", `"example.com/x/go-old"`, "old.F()"), results{".:TestIt": passed}},
		"tags": {goMod + "-- patchlane.yaml --\ngo: {tags: [extra]}\n-- m_test.go --\n//go:build extra\n\n" + testOf("m", "", ""), results{".:TestIt": passed}},
		"generated by prepare and build": {goMod + "-- patchlane.yaml --\nprepare: ['echo \"package m; func F() {}\" >f.go']\nbuild: ['echo \"package m; func G() {}\" >g.go']\n" +
			"-- m_test.go --\n" + testOf("m", "", "F(); G()"), results{".:TestIt": passed}},
		"a package that is called vendor": {goMod + "-- shop/vendor/v_test.go --\n" + testOf("vendor", "", "") +
			"-- shop/vendor/theirs/t_test.go --\n" + testOf("theirs", "", ""), results{"shop/vendor:TestIt": passed}},
		"modules in folders that ./... passes over": {goMod + "-- _tools/go.mod --\nmodule tools\n-- _tools/t_test.go --\n" + testOf("tools", "", "") +
			"-- _fixtures/go.mod --\nmodule data\n-- _fixtures/d_test.go --\n" + testOf("data", "", "t.Fail()"), results{"_tools:TestIt": passed}},
		"one test in two forms, of which the environment picks one": {goMod + "-- patchlane.yaml --\nenv: {GOFLAGS: -tags=extra}\n" +
			"-- a_test.go --\n//go:build !extra\n\n" + testOf("m", "", "t.Fail()") + "-- b_test.go --\n//go:build extra\n\n" + testOf("m", "", ""), results{".:TestIt": passed}},
		"tags, where the environment replaces GOFLAGS": {goMod + "-- patchlane.yaml --\ngo: {tags: [extra]}\nenv: {GOFLAGS: -mod=mod}\n" +
			"-- m.go --\npackage m\n-- m_test.go --\n//go:build extra\n\n" + testOf("m", "", ""), results{".:TestIt": passed}},
		"a package whose only tests need a tag from GOFLAGS": {goMod + "-- patchlane.yaml --\nenv: {GOFLAGS: '-mod=mod -tags=other,extra'}\n" +
			"-- m.go --\npackage m\n-- m_test.go --\n//go:build extra\n\n" + testOf("m", "", ""), results{".:TestIt": passed}},
		"one package broken, two of one name": {goMod + "-- a/x/x_test.go --\n" + testOf("x", "", "") + "-- b/x/x_test.go --\n" + testOf("x", "", "t.Fail()") +
			"-- c/c_test.go --\n" + testOf("c", "", "nonsense"), results{"a/x:TestIt": passed, "b/x:TestIt": failed}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			lab := targettest.Lab(t, c.archive)
			expect(t, build(t, lab, lab.Base, language.Plan{Canaries: language.NewCanaries()}), language.Selection{}, c.want)
		})
	}
}

func TestARunFindsNothingThatTheLastOneLeft(t *testing.T) {
	t.Parallel()
	lab := targettest.Lab(t, goMod+"-- m_test.go --\n"+testOf("m", `"os"`, `if os.Mkdir("out", 0o500) != nil || os.Mkdir("/tmp/out", 0o700) != nil { t.Fail() }`))
	suite := build(t, lab, lab.Base, language.Plan{})
	for range 2 {
		expect(t, suite, language.Selection{}, results{".:TestIt": passed})
	}
}

func TestCgo(t *testing.T) {
	t.Parallel()
	needs.Program(t, "gcc")
	lab := targettest.Lab(t, goMod+"-- m.go --\npackage m\n\n// static int one(void) { return 1; }\nimport \"C\"\n\nfunc One() int { return int(C.one()) }\n"+
		"-- m_test.go --\n"+testOf("m", "", "if One() != 1 { t.Fail() }"))
	expect(t, build(t, lab, commented(t, lab.Base, "m.go"), language.Plan{Canaries: language.NewCanaries(), Cover: []string{"m.go"}}), language.Selection{}, results{".:TestIt": passed})
}

func TestAPatchReachesTestsAndCommandsThroughImports(t *testing.T) {
	t.Parallel()
	archive := goMod + "-- low/low.go --\npackage low\nconst N = 1\n-- mid/mid.go --\npackage mid\nimport \"example.com/m/low\"\nconst N = low.N\n" +
		"-- top/t_test.go --\n" + testOf("top_test", `"example.com/m/mid"`, "if mid.N != 1 { t.Fail() }") +
		"-- cmd/main.go --\npackage main\nimport \"example.com/m/low\"\nvar _ [1]int = [low.N]int{}\nfunc main() {}\n"
	want := results{"top:TestIt": failed}
	for i := range 2 {
		archive += fmt.Sprintf("-- p%d/p_test.go --\n%s", i, testOf("p", "", ""))
		want[fmt.Sprintf("p%d:TestIt", i)] = passed
	}
	lab := targettest.Lab(t, archive)
	patched, err := lab.Base.Overlay(targettest.Tree(t, "-- low/low.go --\npackage low\nconst N = 2\n"))
	if err != nil {
		t.Fatal(err)
	}
	report := expect(t, build(t, lab, patched, language.Plan{}), language.Selection{}, want)
	if report.Packages["cmd"].Fault == "" || len(report.Packages) != 4 {
		t.Errorf("only the broken package without tests should be added: %+v", report.Packages)
	}
}

func TestTheBaseHasCanariesToo(t *testing.T) {
	t.Parallel()
	lab := targettest.Lab(t, goMod+"-- m_test.go --\n"+testOf("m", "", "")+"-- cmd/main.go --\npackage main\nfunc main() {}\n")
	report := expect(t, build(t, lab, lab.Base, language.Plan{Canaries: language.NewCanaries()}), language.Selection{Canaries: true}, results{".:TestIt": passed})
	seen := map[language.Status]bool{}
	for canary, status := range report.Packages["."].Canaries {
		seen[status] = status == canary.Want()
	}
	if !seen[passed] || !seen[failed] {
		t.Errorf("canaries: %v", report.Packages["."].Canaries)
	}
}

func TestAPatchReachesTestsByEveryWay(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ base, imported, patch string }{
		"a module under another name": {
			goMod + "require example.com/upstream v0.0.0\nreplace example.com/upstream => ./fork\n" +
				"-- fork/go.mod --\nmodule example.com/fork\n-- fork/n.go --\npackage n\nconst N = \"1\\n\"\n",
			"example.com/upstream", "-- fork/n.go --\npackage n\nconst N = \"2\"\n",
		},
		"an embedded file": {
			goMod + "-- n/n.go --\npackage n\nimport _ \"embed\"\n//go:embed data/n\nvar N string\n-- n/data/n --\n1\n",
			"example.com/m/n", "-- n/data/n --\n2\n",
		},
		"a file that a hidden package embeds": {
			goMod + "-- _n/n.go --\npackage n\nimport _ \"embed\"\n//go:embed data/n\nvar N string\n-- _n/data/n --\n1\n",
			"example.com/m/_n", "-- _n/data/n --\n2\n",
		},
		"a header that assembly includes": {
			goMod + "-- n/n.go --\npackage n\nvar digit [2]byte\nvar N = string(digit[:])\n-- h/n.h --\n#define DIGIT \"1\\n\"\n" +
				"-- n/n.s --\n#include \"../h/n.h\"\nDATA ·digit(SB)/2, $DIGIT\nGLOBL ·digit(SB), 16, $2\n",
			"example.com/m/n", "-- h/n.h --\n#define DIGIT \"2\\n\"\n",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			lab := targettest.Lab(t, c.base+"-- m_test.go --\n"+testOf("m", fmt.Sprintf("n %q", c.imported), `if n.N != "1\n" { t.Fail() }`))
			expect(t, build(t, lab, lab.Base, language.Plan{}), language.Selection{}, results{".:TestIt": passed})
			patched, err := lab.Base.Overlay(targettest.Tree(t, c.patch))
			if err != nil {
				t.Fatal(err)
			}
			expect(t, build(t, lab, patched, language.Plan{}), language.Selection{}, results{".:TestIt": failed})
		})
	}
}

func TestAPatchReachesAPackageThroughALinkedFolder(t *testing.T) {
	t.Parallel()
	base, err := targettest.Tree(t, goMod+"-- n/n.go --\npackage n\nconst N = 1\n-- m_test.go --\n"+testOf("m", `"example.com/m/alias"`, "if n.N != 1 { t.Fail() }")).
		With(map[string]tree.File{"alias": {Data: []byte("n"), Mode: tree.Symlink}})
	if err != nil {
		t.Fatal(err)
	}
	patched, err := base.Overlay(targettest.Tree(t, "-- n/n.go --\npackage n\nconst N = 2\n"))
	if err != nil {
		t.Fatal(err)
	}
	expect(t, build(t, targettest.LabOf(t, base), patched, language.Plan{}), language.Selection{}, results{".:TestIt": failed})
}

func TestATestMayWriteBesideItsProgramWithOrWithoutAPatch(t *testing.T) {
	t.Parallel()
	lab := targettest.Lab(t, goMod+"-- m.go --\npackage m\n-- m_test.go --\n"+
		testOf("m", `"os"`, `self, _ := os.Executable(); if err := os.WriteFile(self+".conf", nil, 0o600); err != nil { t.Fatal(err) }`))
	for _, files := range []*tree.Tree{lab.Base, commented(t, lab.Base, "m.go")} {
		expect(t, build(t, lab, files, language.Plan{}), language.Selection{}, results{".:TestIt": passed})
	}
}

func TestAFolderThatTagsEmptyIsNoFaultOfOtherPackages(t *testing.T) {
	t.Parallel()
	lab := targettest.Lab(t, goMod+"-- m.go --\npackage m\n-- m_test.go --\n"+testOf("m_test", "", "")+"-- tools/tools.go --\n//go:build tools\n\npackage tools\n")
	report := expect(t, build(t, lab, commented(t, lab.Base, "m.go"), language.Plan{Cover: []string{"m.go"}}), language.Selection{}, results{".:TestIt": passed})
	if report.Fault != "" {
		t.Error(report.Fault)
	}
}

func TestCodeThatBuildsOnlyUnderTestIsAFault(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ test, patched string }{
		"it needs a test's helper": {testOf("m", "", "") + "func helper() {}\n", "var _ = helper"},
		"it breaks a command":      {testOf("m_test", `_ "example.com/m"`, ""), ""},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			lab := targettest.Lab(t, goMod+"-- m.go --\npackage m\nconst N = 1\n-- m_test.go --\n"+c.test+
				"-- cmd/main.go --\npackage main\nimport \"example.com/m\"\nfunc main() { println(m.N) }\n")
			source := "package m\n" + c.patched + "\n"
			if c.patched != "" {
				source += "const N = 1\n"
			}
			patched, err := lab.Base.Overlay(targettest.Tree(t, "-- m.go --\n"+source))
			if err != nil {
				t.Fatal(err)
			}
			report, err := build(t, lab, patched, language.Plan{Canaries: language.NewCanaries(), Cover: []string{"m.go"}}).Run(t.Context(), language.Selection{})
			if err != nil || !strings.Contains(report.Packages["cmd"].Fault, "undefined") {
				t.Errorf("got %v, %+v", err, report)
			}
		})
	}
}

func TestWhatATestRanIsNotKnownWhereAHelperStartsAProgram(t *testing.T) {
	t.Parallel()
	lab := targettest.Lab(t, goMod+`-- m.go --
package m
func One() int { return 1 }
-- m_test.go --
package m
import "testing"
func TestOne(*testing.T) { One() }
-- tools/tools.go --
package tools
import "os/exec"
func Run() { exec.Command("true").Run() }
-- e2e/e2e_test.go --
package e2e
import ("testing"; "example.com/m/tools")
func TestProgram(*testing.T) { tools.Run() }
`)
	suite := build(t, lab, lab.Base, language.Plan{Cover: []string{"m.go"}})
	report := expect(t, suite, language.Selection{Cover: true}, results{".:TestOne": passed, "e2e:TestProgram": passed})
	if direct, started := report.Tests[".:TestOne"].Ran, report.Tests["e2e:TestProgram"].Ran; !direct["m.go"][2] || started != nil {
		t.Errorf("got %v and %v, want line 2 and nothing known", direct, started)
	}
}

func TestCoverageFollowsAChangeIntoAnotherModuleAndNotIntoItsVendoredCopy(t *testing.T) {
	t.Parallel()
	const (
		source = "package lib\nfunc One() int { return 1 }\n"
		user   = "\ngo 1.22\nrequire example.com/lib v0.0.0\nreplace example.com/lib => "
	)
	test := testOf("m", `"example.com/lib"`, "lib.One()")
	lab := targettest.Lab(t, "-- go.mod --\nmodule example.com/m"+user+"./lib\n-- m_test.go --\n"+test+
		"-- lib/go.mod --\nmodule example.com/lib\n-- lib/lib.go --\n"+source+
		"-- beside/go.mod --\nmodule example.com/beside"+user+"../lib\n-- beside/m_test.go --\n"+test+
		"-- old/go.mod --\nmodule example.com/old"+user+"../lib\n-- old/m_test.go --\n"+test+"-- old/vendor/example.com/lib/lib.go --\n"+source+
		"-- old/vendor/modules.txt --\n# example.com/lib v0.0.0 => ../lib\n## explicit\nexample.com/lib\n# example.com/lib => ../lib\n")
	suite := build(t, lab, lab.Base, language.Plan{Cover: []string{"lib/lib.go"}})
	report := expect(t, suite, language.Selection{Cover: true}, results{".:TestIt": passed, "beside:TestIt": passed, "old:TestIt": passed})
	for id, want := range map[string]bool{".:TestIt": true, "beside:TestIt": true, "old:TestIt": false} {
		if ran := report.Tests[id].Ran; ran["lib/lib.go"][2] != want {
			t.Errorf("%s ran %v", id, ran)
		}
	}
}

func TestMeasuringCoverageChangesNoResult(t *testing.T) {
	t.Parallel()
	lab := targettest.Lab(t, goMod+`-- m.go --
package m
func One() int { return 1 }
-- m_test.go --
package m
import "testing"
func TestOne(*testing.T) { One() }
func TestCost(t *testing.T) {
	if testing.CoverMode() != "" {
		t.Skip()
	}
}
-- child/child_test.go --
package child
import ("os"; "os/exec"; "testing"; "example.com/m")
func TestChild(t *testing.T) {
	if os.Getenv("CHILD") != "" {
		os.Exit(m.One() - 1)
	}
	child := exec.Command(os.Args[0])
	child.Env = []string{"CHILD=1"}
	if printed, err := child.CombinedOutput(); len(printed) > 0 || err != nil {
		t.Errorf("%v: %s", err, printed)
	}
}
`)
	suite := build(t, lab, lab.Base, language.Plan{Canaries: language.NewCanaries(), Cover: []string{"m.go"}})
	want := results{".:TestOne": passed, ".:TestCost": passed, "child:TestChild": passed}
	expect(t, suite, language.Selection{}, want)
	if report := expect(t, suite, language.Selection{Cover: true}, want); !report.Coverage["m.go"][2] || !report.Tests[".:TestOne"].Ran["m.go"][2] {
		t.Errorf("coverage is %v, want line 2", report.Coverage)
	}
}
