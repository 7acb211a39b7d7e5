package change

import (
	"fmt"
	"strings"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/internal/text"
	"github.com/patchlane/patchlane/internal/wording"
)

// MaxAgentBytes keeps an answer under 2,000 tokens at two and a half bytes to a token, as dense code has.
const MaxAgentBytes = 5000

// ForAgent writes the result for a coding agent: the verdict and the next step, then what fits.
func (r Result) ForAgent(title string) string {
	lines := []string{"Verdict: " + r.headline(), text.Ends(r.GetReason(), 500), "Next: " + r.nextStep()}
	section := func(heading string, rows ...string) {
		if len(rows) > 0 {
			lines = append(append(lines, "", heading), rows...)
		}
	}
	var facts []string
	for _, fact := range []string{text.Line(title, 120), r.measured(), wording.Untested(r.GetSuite())} {
		if fact != "" {
			facts = append(facts, fact+".")
		}
	}
	lines = append(lines, strings.Join(facts, " "))
	section("Broken tests:", listed(r.GetSuite().GetBroken(), 8, "test", func(id string) string { return text.Ends(wording.Test(id), 120) })...)
	section("Output:", r.output(16)...)
	section("Questions, for a person:", listed(r.open(), 4, "question", func(q *pb.Question) string {
		return text.Ends(wording.Test(q.GetName()), 120) + ": " + text.Ends(q.GetMessage(), 240)
	})...)
	section("Examples, as without the change → with it:", listed(r.GetExamples(), 10, "example", exampleLine)...)
	section("Flags:", listed(r.GetFlags(), 3, "flag", flagLine)...)
	if search := wording.ExampleSearch(r.GetExampleSearch()); len(search) > 0 {
		lines = append(lines, "", text.Line(strings.Join(search, " "), 300))
	}
	return fit(lines)
}

// Reproduced writes for a coding agent whether its tests show a bug, from an incident that has got that far.
func Reproduced(in *pb.Incident) string {
	seen := in.GetReproduction()
	if seen.GetReading() != pb.Reading_READING_RED {
		r := Of(in)
		return fit(append([]string{"Not reproduced.", text.Ends(r.Reason, 500), "Next: " + r.nextStep(), ""}, r.output(24)...))
	}
	lines := []string{"Reproduced: without the fix, these tests fail."}
	lines = append(lines, listed(seen.GetTests(), 8, "test", func(id string) string { return text.Ends(wording.Test(id), 120) })...)
	lines = append(lines, "Next: check that this is the bug's own failure, then write the fix and call verify.", "")
	return fit(append(lines, ends(seen.GetFailure(), 24)...))
}

func (r Result) nextStep() string {
	switch {
	case r.NoFix:
		return "a fix needs both a test that fails without it and a change to the code. Write what is missing."
	case r.GetVerdict() == pb.Verdict_VERDICT_REJECTED:
		return "mend the code, not the tests that fail, and call verify again."
	case r.GetVerdict() == pb.Verdict_VERDICT_INCONCLUSIVE:
		return "this says nothing about the change. Mend the cause if it is in your tests, or else tell the user."
	case r.GetVerdict() == pb.Verdict_VERDICT_NEEDS_REVIEW:
		return "undo or mend what a question is about if you did not mean it. You cannot answer one, so give the rest to the user."
	case len(r.GetExamples()) > 0:
		return `read the examples. If one that is "as before" still has the bug, or one changed that should not, add it to your test and mend the fix.`
	}
	return "tell the user the verdict."
}

func listed[T any](all []T, most int, noun string, line func(T) string) (lines []string) {
	shown, more := first(all, most, noun)
	for _, item := range shown {
		lines = append(lines, "- "+line(item))
	}
	if more != "" {
		lines = append(lines, "- "+more)
	}
	return lines
}

// fit drops the last lines, which matter least, until the rest is short enough.
func fit(lines []string) string {
	size := 0
	for i, line := range lines {
		if size += len(line) + 1; size > MaxAgentBytes-50 {
			return fmt.Sprintf("%s\n… and %d more lines", strings.Join(lines[:i], "\n"), len(lines)-i)
		}
	}
	return strings.TrimSpace(strings.Join(lines, "\n"))
}
