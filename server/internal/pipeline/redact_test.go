package pipeline

import (
	"testing"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
)

func TestAffectedCustomersAreWithheld(t *testing.T) {
	withheld := newRedactor([]*pb.Transaction{{Id: "17", CustomerId: "c_42", FromAccount: "DE89 3704 0044", IdempotencyKey: "key-é9"}})
	for text, want := range map[string]string{
		`{"customer":"C_42"}`:                   `{"customer":"[withheld]"}`,
		"from DE89 3704 0044, by /users/c_42/x": "from [withheld], by /users/[withheld]/x",
		"key-é9.":                               "[withheld].",
		"c_421 fails at line 17":                "c_421 fails at line 17",
	} {
		if got := withheld.words(text); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	got := withheld.exhibits([]*pb.Exhibit{{Text: "rule 4 fired\nc_42 lost 900\nc_42 lost 15\nsee handler.go\n"}})[0].GetText()
	if want := "rule 4 fired\n" + withheldLine + "see handler.go\n"; got != want {
		t.Errorf("got %q", got)
	}
}

func TestNamesOfTestsAndFilesStayWhole(t *testing.T) {
	in := &pb.Incident{
		Reproduction: &pb.Reproduction{Tests: []string{"fees:TestRounding/bank_keeps_nothing"}},
		Attempts:     []*pb.Attempt{{Verification: &pb.Verification{Suite: &pb.TestComparison{Broken: []string{"t.py::test_bank"}}}}},
	}
	withheld := newRedactor([]*pb.Transaction{{Id: "t-1", ToAccount: "bank"}}).sparing(testNames(in), []string{"bank", "bank/fee.go"})
	for text, want := range map[string]string{
		"fees:TestRounding/bank_keeps_nothing":           "fees:TestRounding/bank_keeps_nothing",
		"--- FAIL: TestRounding/bank_keeps_nothing bank": "--- FAIL: TestRounding/bank_keeps_nothing [withheld]",
		"test_bank broke at /work/bank/fee.go:7":         "test_bank broke at /work/bank/fee.go:7",
		"t-1 paid bank":                                  "[withheld] paid [withheld]",
	} {
		if got := withheld.words(text); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
