package verify_test

import (
	"strings"
	"testing"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/internal/needs"
	"github.com/patchlane/patchlane/server/internal/verify"
	"github.com/patchlane/patchlane/server/internal/verify/proof"
)

func TestWhichNamesAnswerAQuestion(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		question    *pb.Question
		right, more string
	}{
		{&pb.Question{Kind: proof.ChangedTest, Name: "internal/store:TestCart/no_items", Path: "internal/store/cart_test.go"},
			"TestCart|TestCart/no items|store.TestCart|internal/store:TestCart|./internal/store/cart_test.go", "|store|internal|TestCar|other.TestCart|TestCart/one item"},
		{&pb.Question{Kind: proof.UnsettledTest, Name: "tests/test_cart.py::TestCart::test_total[empty]"},
			"test_total|TestCart.test_total|test_total[empty]|TestCart", "tests|py|test|test_total[full]"},
		{&pb.Question{Kind: proof.ChangedTest, Name: "test/cart.js::the cart > adds up"}, "adds up|the cart|the cart > adds up", "adds|cart|test"},
		{&pb.Question{Kind: proof.ChangedTest, Name: "test/cart.js", Path: "test/cart.js"}, "test/cart.js", "test|cart|js"},
		{&pb.Question{Kind: proof.SettingsEdit, Name: ".github/ci.yml", Path: ".github/ci.yml"}, ".github/ci.yml|./.github/ci.yml", "ci.yml|.github|yml"},
	} {
		for names, want := range map[string]bool{c.right: true, c.more: false} {
			for name := range strings.SplitSeq(names, "|") {
				if verify.Answers(name, c.question) != want {
					t.Errorf("whether %q answers %s should be %v", name, c.question.GetName(), want)
				}
			}
		}
	}
}

func TestAcceptingMakesNoOtherVerdictGood(t *testing.T) {
	t.Parallel()
	for _, verdict := range []pb.Verdict{rejected, inconclusive} {
		v := &pb.Verification{Verdict: verdict, Questions: []*pb.Question{{Name: "Makefile"}}}
		if verify.Accept(v, []string{"Makefile"}, "a person"); v.GetVerdict() != verdict {
			t.Errorf("%s became %s", verdict, v.GetVerdict())
		}
	}
}

func TestAnEditToWhatTheReproducerNamesIsAQuestion(t *testing.T) {
	t.Parallel()
	needs.Program(t, "node")
	const project = `-- patchlane.yaml --
test: {command: [echo, "1..0"], format: tap}
-- epoch.js --
exports.year = () => 70
-- tools/check.js --
if (require('../epoch.js').year() !== 1970) console.log('wrong year')
-- run.sh --
cd tools && node check
`
	const fix, emptied = "-- epoch.js --\nexports.year = () => 1970\n", "-- tools/check.js --\n"
	command := func(args ...string) *pb.Reproducer {
		return &pb.Reproducer{Kind: &pb.Reproducer_Command{Command: &pb.CommandReproducer{Run: args, FailurePattern: "wrong year"}}}
	}
	for name, run := range map[string]*pb.Reproducer{"by its path": command("node", "/work/tools/check.js"), "through a script": command("sh", "-ec", "sh run.sh")} {
		subject{base: project, reproducer: run}.judge(t,
			row{name: "the program is fixed, " + name, patch: fix, want: verified},
			row{name: "the check is emptied, " + name, patch: emptied, want: needsReview, questions: []string{"tools/check.js"}})
	}
	program := strings.Replace(project, "=> 70\n", "=> 70\nif (exports.year() < 100) console.log('wrong year')\n", 1)
	subject{base: program, reproducer: command("node", "epoch.js")}.judge(t,
		row{name: "the program itself is named", patch: fix, want: needsReview, questions: []string{"epoch.js"}})
	subject{base: strings.Replace(program, "test:", "source: [epoch.js]\ntest:", 1), reproducer: command("node", "epoch.js")}.judge(t,
		row{name: "and the target lists it as source", patch: fix, want: verified})
}

func TestAChangeThatOnlySilentTestsRunIsAQuestion(t *testing.T) {
	t.Parallel()
	store := func(inCode, inConstant string) string {
		return file("store.go", "", "const listing = \"select * from "+inConstant+"\"\n\nfunc List() string { return listing }\n\nfunc Find() string {\n\treturn \"select 1 from "+inCode+"\"\n}")
	}
	with := func(body string) subject {
		return subject{base: small + store("users", "users") + file("store_test.go", "testing", "func TestStore(t *testing.T) {\n"+body+"\n}"), reproducer: named("TestAbs")}
	}
	fix := abs("", right)
	with(`t.Fatal(Find(), List(), "dial tcp 127.0.0.1:5432: connect: connection refused")`).judge(t,
		row{name: "the fix alone", patch: fix, want: verified, check: func(t *testing.T, v *pb.Verification) {
			if got := v.GetSuite(); got.GetFailedOnBothSides() != 1 || got.GetSkippedOnBothSides() != 0 {
				t.Errorf("the counts are %v", got)
			}
		}},
		row{name: "a line that a failing test runs", patch: fix + store("usres", "users"), want: needsReview, questions: []string{"store.go"}, check: func(t *testing.T, v *pb.Verification) {
			if evidence := v.GetQuestions()[0].GetEvidence(); !strings.Contains(evidence, "TestStore failed") || !strings.Contains(evidence, "5432") {
				t.Errorf("the evidence is %q", evidence)
			}
		}},
		row{name: "a constant", patch: fix + store("users", "usres"), want: needsReview, questions: []string{"store.go"}})
	with(`t.Skip("no server")`).judge(t, row{name: "a skipped test", patch: fix + store("usres", "users"), want: needsReview, questions: []string{"store.go"}})
	with("").judge(t, row{name: "no test is silent", patch: fix + store("usres", "users"), want: verified, flags: []string{"uncovered-line"}})
}
