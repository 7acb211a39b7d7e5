package wording

import (
	"fmt"
	"strings"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/internal/text"
)

// Example gives an example as one line:
//
//	changed: parse("7 kb"): 7000 → 7 (from TestUnits, with "kB" as "kb")
func Example(e *pb.Example) string {
	return fmt.Sprintf("%s: %s: %s (%s)", Of(e.GetKind()), ExampleCall(e), ExampleResult(e), ExampleOrigin(e))
}

// ExampleCall gives an example's call, after the one that took the varied input if that is another.
func ExampleCall(e *pb.Example) string {
	if e.GetGiven() == "" {
		return e.GetCall()
	}
	return e.GetGiven() + "; " + e.GetCall()
}

// ExampleResult gives "7000 → 7", or one result where the two sides agree.
func ExampleResult(e *pb.Example) string {
	if e.GetBefore() == e.GetAfter() {
		return e.GetAfter()
	}
	return e.GetBefore() + " → " + e.GetAfter()
}

// ExampleOrigin says where an example's input came from.
func ExampleOrigin(e *pb.Example) string {
	origin := "from " + e.GetTest()
	if e.GetFromReproducer() {
		origin = "the reproducer"
	}
	if e.GetVariation() == "" {
		return origin
	}
	return origin + ", with " + e.GetVariation()
}

// ExampleSearch says, a sentence at a time, how much was tried, what that missed and where it could not look.
func ExampleSearch(search *pb.ExampleSearch) []string {
	var sentences []string
	switch tried := text.Count(search.GetInputsTried(), "input"); {
	case search.GetTestsVaried() > 0:
		sentences = append(sentences, fmt.Sprintf("Tried %s from %s.", tried, text.Count(search.GetTestsVaried(), "test")))
	case search.GetInputsTried() > 0:
		sentences = append(sentences, fmt.Sprintf("Tried %s.", tried))
	}
	var places []string
	for _, lines := range search.GetUnreached() {
		place := Place(lines.GetPath(), lines.GetFirst())
		if lines.GetLast() > lines.GetFirst() {
			place += fmt.Sprint("-", lines.GetLast())
		}
		places = append(places, place)
	}
	if places != nil {
		sentences = append(sentences, "None reached "+strings.Join(places, ", ")+".")
	}
	for _, gap := range search.GetGaps() {
		if gap.GetWhere() == "" {
			sentences = append(sentences, fmt.Sprintf("Could not look further: %s.", gap.GetReason()))
		} else {
			sentences = append(sentences, fmt.Sprintf("Could not look at %s: %s.", gap.GetWhere(), gap.GetReason()))
		}
	}
	return sentences
}

// Examples gives a verification's examples under a heading, a line each, and then what was tried.
// It is nil where there are none.
func Examples(v *pb.Verification) []string {
	if len(v.GetExamples()) == 0 {
		return nil
	}
	lines := []string{"Examples, as without the patch → with it:"}
	for _, e := range v.GetExamples() {
		lines = append(lines, "  "+Example(e))
	}
	return append(lines, ExampleSearch(v.GetExampleSearch())...)
}
