package tools_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/patchlane/patchlane/server/internal/engineer"
	"github.com/patchlane/patchlane/server/internal/engineer/budget"
	"github.com/patchlane/patchlane/server/internal/engineer/engineertest"
	"github.com/patchlane/patchlane/server/internal/engineer/prompt"
	"github.com/patchlane/patchlane/server/internal/engineer/tools"
	"github.com/patchlane/patchlane/server/internal/sandbox"
	"github.com/patchlane/patchlane/server/internal/sandbox/bwraptest"
	"github.com/patchlane/patchlane/server/internal/target"
)

var use = engineertest.Use

type caller struct {
	*tools.Session
	t   testing.TB
	log *engineertest.Log
}

func open(t testing.TB, role prompt.Role, archive string) caller {
	task, log := engineertest.Task(t, archive)
	session := tools.Open(t.Context(), task, role, budget.Ceilings{ToolCalls: 1 << 30})
	t.Cleanup(session.Close)
	return caller{session, t, log}
}

func (d caller) expect(failed bool, answer engineertest.Answer, wants ...string) string {
	d.t.Helper()
	call := answer.Calls[0]
	result := d.Call(d.t.Context(), call.Name, []byte(call.Arguments))
	if result.Failed != failed || slices.ContainsFunc(wants, func(want string) bool { return !strings.Contains(result.Text, want) }) {
		d.t.Errorf("%.200v: want failed=%v and %q, got failed=%v and %.1500s", call, failed, wants, result.Failed, result.Text)
	}
	return result.Text
}

func (d caller) works(answer engineertest.Answer, wants ...string) string {
	d.t.Helper()
	return d.expect(false, answer, wants...)
}

func (d caller) fails(answer engineertest.Answer, wants ...string) {
	d.t.Helper()
	d.expect(true, answer, wants...)
}

func shell(command string) engineertest.Answer { return use("sandbox_exec", "command", command) }

func write(path, content string) engineertest.Answer {
	return use("sandbox_write_file", "path", path, "content", content)
}

func TestAFixFromFirstLookToReport(t *testing.T) {
	t.Parallel()
	d := open(t, prompt.Patch, engineertest.FailingShop)
	d.works(use("sandbox_list_files"), "discount_test.go\ngo.mod\nprice.go\n")
	d.works(use("sandbox_search", "pattern", `\+ disc`, "path", nil), "price.go:5: \treturn price + discount")
	if got := d.works(use("sandbox_read_file", "path", "/work/price.go", "start_line", 5, "end_line", 6)); got != "5\t\treturn price + discount\n6\t}\n" {
		t.Errorf("the range reads %q", got)
	}
	d.works(use("sandbox_run_tests"), "1 passed, 1 failed", "got 130, want 70")
	d.fails(engineertest.Submit(), "no file has changed")
	d.works(engineertest.Fix())
	d.works(use("sandbox_run_tests", "tests", []string{".:TestDiscount"}), "1 passed, 0 failed")
	d.works(shell("echo '// Done.' >> price.go; echo out; echo err >&2; exit 3"), "Exit status 3", "out", "err")
	d.works(use("sandbox_git_diff"), "+\treturn price - discount", "+// Done.")
	d.works(engineertest.Submit())
	d.fails(write("late.go", "package shop"), "ended")

	work, err := d.Wait()
	if err != nil || !slices.Equal(work.Proposal.Report.GetFiles(), []string{"price.go"}) || work.Proposal.Report.GetConfidence() != 0.9 {
		t.Fatalf("%v, %v", work.Proposal, err)
	}
	if calls := d.log.Calls(); len(calls) != 10 || d.log.Total().GetToolCalls() != 10 || !calls[4].GetFailed() {
		t.Errorf("the timeline has %v, and the spend is %v", calls, d.log.Total())
	}
}

func TestPathsStayInTheTree(t *testing.T) {
	t.Parallel()
	d := open(t, prompt.Patch, engineertest.FailingShop)
	d.works(shell("mkdir /scratch/out && echo canary > /scratch/out/file && ln -s /scratch/out abs && ln -s ../scratch/out rel && ln -s loop loop && ln -s price.go inside"), "status 0")
	for _, path := range []string{"../scratch/out/file", "/scratch/out/file", "/work/../scratch/out/file", "x/../../scratch/out/file", "abs/file", "rel/file", "loop"} {
		d.fails(use("sandbox_read_file", "path", path), "outside")
		d.fails(use("sandbox_list_files", "path", path), "outside")
		d.fails(use("sandbox_search", "path", path, "pattern", "canary"), "outside")
		d.fails(use("sandbox_edit_file", "path", path, "old_text", "canary", "new_text", "changed"), "outside")
		d.fails(write(path, "changed"), "outside")
	}
	for _, path := range []string{".git/config", "", "price.go/below", "nul\x00"} {
		d.fails(write(path, "x"))
	}
	d.works(use("sandbox_search", "pattern", "canary"), "No line matches")
	d.works(use("sandbox_read_file", "path", "inside"), "func Total")
	d.works(shell("cat /scratch/out/file"), "canary")
}

func TestCutOutputSaysSo(t *testing.T) {
	t.Parallel()
	d := open(t, prompt.Patch, engineertest.FailingShop)
	d.works(write("big.txt", strings.Repeat("a line of some length\n", 9000)))
	first := d.works(use("sandbox_read_file", "path", "big.txt"), "[cut: read on with start_line ")
	if want := fmt.Sprintf("start_line %d]", strings.Count(first, "\n")+1); !strings.HasSuffix(first, want) {
		t.Errorf("it does not end in %q", want)
	}
	d.works(use("sandbox_search", "pattern", "some"), "[cut: there are more matches")
	d.works(use("sandbox_git_diff"), "bytes cut")
	d.works(shell(`cat big.txt; printf 'last\377'; cat big.txt >&2`), "bytes cut", "last\uFFFD")
	d.works(shell("mkdir many && cd many && seq -f 'a-rather-long-name-for-a-file-%g' 1000 | xargs touch; printf 'a\\0b' > ../blob"))
	d.works(use("sandbox_list_files"), "more; list one folder]")
	d.fails(use("sandbox_read_file", "path", "blob"), "binary")
	d.works(use("sandbox_exec", "command", "sleep 100", "timeout_seconds", 1), "limit on time")
}

func TestEdits(t *testing.T) {
	t.Parallel()
	d := open(t, prompt.Patch, engineertest.FailingShop+"-- .gitignore --\nout/\n-- run.sh --\n#!/bin/sh\r\necho one\r\necho one\r\n")
	edit := func(from, to string, more ...any) engineertest.Answer {
		return use("sandbox_edit_file", append([]any{"path", "run.sh", "old_text", from, "new_text", to}, more...)...)
	}
	d.fails(edit("three", "x"), "not in the file")
	d.fails(edit("one", "two"), "occurs 2 times")
	d.works(edit("sh\necho one", "sh\necho two\necho one"))
	d.works(edit("one", "three", "replace_all", true), "2 occurrences")
	d.works(shell("test -x run.sh && cat run.sh"), "#!/bin/sh\r\necho two\r\necho three\r\necho three\r\n")
	d.fails(write("out/x.go", "x"), "ignores")
}

func TestTheWallIsPointedOut(t *testing.T) {
	t.Parallel()
	d := open(t, prompt.Patch, engineertest.FailingShop)
	for _, path := range []string{"discount_test.go", "go.mod", "patchlane.yaml"} {
		d.fails(write(path, "x"), path)
	}
	d.works(write("more_test.go", "package shop\n"))
	d.works(shell("echo >> discount_test.go"))
	d.works(use("sandbox_git_diff"), `Out of bounds: "discount_test.go"`)
	d.works(write("discount_test.go", engineertest.DiscountTest))
	if diff := d.works(use("sandbox_git_diff")); strings.Contains(diff, "Out of bounds") {
		t.Error(diff)
	}
}

func TestMalformedCallsAreExplainedAndRecorded(t *testing.T) {
	t.Parallel()
	d := open(t, prompt.Patch, engineertest.FailingShop)
	for _, c := range [][3]string{
		{"sandbox_read_file", `{"path": "pri`, "not a JSON object"},
		{"sandbox_read_file", `["price.go"]`, "not a JSON object"},
		{"sandbox_read_file", ``, "path"},
		{"sandbox_read_file", `{"path": "price.go", "start": 1}`, "start"},
		{"submit_report", `{"root_cause": "a", "summary": "b", "risk": "none", "confidence": 1}`, "risk"},
		{"submit_report", `{"root_cause": "a", "summary": "b", "risk": "low", "confidence": 1, "reverted_commit": "abc"}`, "reverted_commit"},
		{"submit_reproducer", `{}`, "no tool"},
		{"Read\xff", "\xff", "no tool"},
	} {
		if result := d.Call(t.Context(), c[0], []byte(c[1])); !result.Malformed || !strings.Contains(result.Text, c[2]) {
			t.Errorf("%q gave %+v", c, result)
		}
	}
	if total := d.log.Total(); total.GetToolCalls() != 8 || total.GetBlockedToolCalls() != 2 || len(d.log.Calls()) != 8 {
		t.Errorf("the spend is %v", total)
	}
}

func TestAReproducerIsOnlyTestsThatFail(t *testing.T) {
	t.Parallel()
	d := open(t, prompt.Reproducer, engineertest.Shop)
	submit := func(name string) engineertest.Answer { return use("submit_reproducer", "tests", []string{name}) }
	d.fails(submit("TestDiscount"), "no test file")
	d.fails(engineertest.Fix(), "not a test file")
	d.works(write("discount_test.go", engineertest.DiscountTest+"var _ = undefined\n"))
	d.fails(submit("TestDiscount"), "must run and fail", "discount_test.go")
	d.works(write("discount_test.go", engineertest.DiscountTest))
	d.works(shell("sed -i 's/price + discount/1/' price.go; echo 'package shop' > planted.go"))
	d.fails(submit("TestNoDiscount"), "1 passed, 0 failed")
	d.works(submit("TestDiscount"))
	work, err := d.Wait()
	if files := work.Reproducer.GetFiles(); err != nil || len(files) != 1 || string(files[0].GetContent()) != engineertest.DiscountTest {
		t.Fatalf("%v, %v", work.Reproducer, err)
	}
}

func TestHeldOutTestsStayOffTheTimeline(t *testing.T) {
	t.Parallel()
	d := open(t, prompt.HeldOut, engineertest.Shop)
	d.works(write("secret_test.go", strings.ReplaceAll(engineertest.DiscountTest, "TestDiscount", "TestSecret")))
	d.works(use("submit_held_out_tests", "tests", []string{"TestSecret"}))
	work, err := d.Wait()
	if err != nil || !slices.Equal(work.HeldOut.Paths(), []string{"secret_test.go"}) {
		t.Fatalf("%v, %v", work.HeldOut.Paths(), err)
	}
	if len(d.log.Calls()) != 2 || strings.Contains(strings.ToLower(d.log.String()), "secret") {
		t.Error(d.log)
	}
}

func TestACallerThatLeavesDoesNotEndTheSession(t *testing.T) {
	t.Parallel()
	d := open(t, prompt.Patch, engineertest.FailingShop)
	left, leave := context.WithCancel(t.Context())
	leave()
	if result := d.Call(left, "sandbox_exec", []byte(`{"command": "sleep 100"}`)); !result.Failed {
		t.Errorf("%+v", result)
	}
	d.works(shell("echo still here"), "still here")
	d.works(use("give_up", "reason", "too hard"))
	_, err := d.Wait()
	if gaveUp, ok := errors.AsType[*engineer.GaveUp](err); !ok || !strings.Contains(gaveUp.Reason, "too hard") {
		t.Error(err)
	}
}

func TestASandboxThatDiesBetweenCallsIsAFault(t *testing.T) {
	t.Parallel()
	task, log := engineertest.Task(t, engineertest.FailingShop)
	provider := &lastSandbox{Provider: bwraptest.Provider(t)}
	var err error
	if task.Lab, err = target.Prepare(t.Context(), provider, task.Lab.Target, nil); err != nil {
		t.Fatal(err)
	}
	d := caller{tools.Open(t.Context(), task, prompt.Patch, budget.Ceilings{}), t, log}
	defer d.Close()
	d.works(shell("true"))
	if err := provider.made.Destroy(t.Context()); err != nil {
		t.Fatal(err)
	}
	d.fails(use("sandbox_list_files"), "the sandbox failed")
	d.fails(use("give_up", "reason", "nothing can be read"), "ended")
	if _, err := d.Wait(); err == nil || !strings.HasPrefix(err.Error(), "the sandbox failed") {
		t.Errorf("it ended with %v", err)
	}
}

type lastSandbox struct {
	sandbox.Provider
	made sandbox.Sandbox
}

func (p *lastSandbox) Create(ctx context.Context, spec sandbox.Spec) (_ sandbox.Sandbox, err error) {
	p.made, err = p.Provider.Create(ctx, spec)
	return p.made, err
}

func TestFileToolsAndCommandsSeeEachOthersChanges(t *testing.T) {
	t.Parallel()
	d := open(t, prompt.Patch, engineertest.FailingShop+"-- a/one.txt --\none\n-- a/two.txt --\ntwo\n-- b/two.txt --\nother\n")
	read := func(name string) engineertest.Answer { return use("sandbox_read_file", "path", name) }
	d.works(shell("echo 1 >> a/one.txt; chmod +x a/one.txt; echo 2 >> a/two.txt"))
	d.works(use("sandbox_edit_file", "path", "a/one.txt", "old_text", "1", "new_text", "edited"))
	d.works(shell("test -x a/one.txt && cat a/*"), "one\nedited\ntwo\n2\n")
	d.works(write("a/one.txt", "written\n"))
	d.works(use("sandbox_git_diff"), "+written", "+2", "new mode 100755")
	d.works(shell("rm a/one.txt"))
	d.fails(read("a/one.txt"), "no file")
	d.works(shell("rm -r a; ln -s b a"))
	d.works(read("a/two.txt"), "other")
	d.works(shell("ln -sf /etc/passwd b/two.txt"))
	d.fails(read("b/two.txt"), "outside the repository")
}
