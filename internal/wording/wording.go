// Package wording owns how the contract's values are put to people, so that a proof or a verdict has
// one name in the terminal, the timeline, the evidence and a pull request.
package wording

import (
	"cmp"
	"fmt"
	"strings"

	"google.golang.org/protobuf/reflect/protoreflect"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/internal/money"
	"github.com/patchlane/patchlane/internal/review"
	"github.com/patchlane/patchlane/internal/text"
)

// Of returns an enum value as people say it: "awaiting approval". It is empty for the zero value.
func Of(value protoreflect.Enum) string {
	values := value.Descriptor().Values()
	known := values.ByNumber(value.Number())
	switch {
	case value.Number() == 0:
		return ""
	case known == nil:
		return fmt.Sprint("unknown ", value.Number())
	}
	prefix := strings.TrimSuffix(string(values.ByNumber(0).Name()), "UNSPECIFIED")
	return strings.ToLower(strings.ReplaceAll(strings.TrimPrefix(string(known.Name()), prefix), "_", " "))
}

// Verdict gives a verdict with its strength, so that no claim appears stronger than its proof:
// "rejected", "verified (visible tests only)".
func Verdict(verdict pb.Verdict, strength pb.Strength) string {
	if !review.Ready(verdict) {
		return Of(verdict)
	}
	return fmt.Sprintf("%s (%s)", Of(verdict), Of(cmp.Or(strength, pb.Strength_STRENGTH_VISIBLE_TESTS_ONLY)))
}

// BothSides is a message that counts the tests which ended alike with a patch and without it.
type BothSides interface {
	GetFailedOnBothSides() int32
	GetSkippedOnBothSides() int32
}

// Untested counts the tests that say nothing about a patch: "2 tests failed and 82 skipped on both
// sides". It is empty if there are none.
func Untested(tests BothSides) string {
	failed, skipped := tests.GetFailedOnBothSides(), tests.GetSkippedOnBothSides()
	switch {
	case failed > 0 && skipped > 0:
		return fmt.Sprintf("%s failed and %d skipped on both sides", text.Count(failed, "test"), skipped)
	case failed > 0:
		return text.Count(failed, "test") + " failed on both sides"
	case skipped > 0:
		return text.Count(skipped, "test") + " skipped on both sides"
	}
	return ""
}

// Test returns a test's id as people write it. One at the project's root needs no folder.
func Test(id string) string { return strings.TrimPrefix(id, ".:") }

// Tests is Test for a list.
func Tests(ids []string) []string {
	names := make([]string, len(ids))
	for i, id := range ids {
		names[i] = Test(id)
	}
	return names
}

// Totals returns what an incident's transactions moved. Before amounts had currencies, evidence and
// events gave only a number of cents.
func Totals(i *pb.Impact) []*pb.Money {
	if len(i.GetTotals()) == 0 {
		return []*pb.Money{money.New(i.GetAmountCents(), money.USD)}
	}
	return i.GetTotals()
}

// Impact sums up an incident's transactions.
func Impact(i *pb.Impact) string {
	return fmt.Sprintf("%s moved %s from %s", text.Count(i.GetTransactions(), "transfer"), money.Format(Totals(i)...), text.Count(i.GetCustomers(), "customer"))
}

// Tokens says what models used and cost. It is empty if none was asked.
func Tokens(spend *pb.Spend) string {
	switch tokens := spend.GetInputTokens() + spend.GetOutputTokens(); {
	case tokens == 0:
		return ""
	case spend.GetCostUnknown():
		return text.Count(tokens, "token") + ", cost unknown"
	default:
		return fmt.Sprintf("%s, $%.4f", text.Count(tokens, "token"), float64(spend.GetCostMicros())/1e6)
	}
}

// Place gives a file with its line, if that is known.
func Place(path string, line int32) string {
	if line == 0 {
		return path
	}
	return fmt.Sprintf("%s:%d", path, line)
}
