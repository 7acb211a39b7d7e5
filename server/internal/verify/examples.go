package verify

import (
	"context"
	"slices"
	"strings"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/internal/wording"
	"github.com/patchlane/patchlane/server/internal/target/config"
	"github.com/patchlane/patchlane/server/internal/tree"
	"github.com/patchlane/patchlane/server/internal/verify/examples"
	"github.com/patchlane/patchlane/server/internal/verify/reproducer"
)

// ExampleSettings say how far to look for examples.
type ExampleSettings = examples.Settings

// Examples shows what a tree does that the base does not, or that another tree does not where from is
// set. It uses only what an engineer may see, and returns nil where examples are turned off.
func (v *Verifier) Examples(ctx context.Context, from, patched *tree.Tree) *pb.Verification {
	if v.inputs.Examples.Count == 0 {
		return nil
	}
	lab, bug := v.inputs.Lab, reproducer.Frozen(v.inputs.Lab, v.inputs.Reproduction)
	request := examples.Request{Settings: v.inputs.Examples, Lab: lab, Before: from, Tests: bug.Tests}
	if from == nil {
		request.Before = v.base.Unfixed()
	}
	// Tests that the patch adds could steer the others, and the base has none of them.
	request.After = patched.Filter(func(name string) bool { return lab.Base.Has(name) || lab.ClassIn(patched, name) != config.Test })
	request.Allowance = max(request.Allowance, v.base.SuiteTime(ctx)/2)
	if !bug.IsTests() {
		request.Instrument = bug.Instrument
	}
	found := examples.Find(ctx, request)
	return &pb.Verification{Examples: found.Examples, ExampleSearch: found.Search, Questions: found.Questions}
}

// exampleLines words a patch's examples for its engineer.
func exampleLines(verification *pb.Verification) []string {
	var lines []string
	for _, shown := range verification.GetExamples() {
		lines = append(lines, "  "+wording.Example(shown))
	}
	if lines == nil {
		return nil
	}
	const heading = "Examples of what the patch does, as without it → with it:"
	return slices.Concat([]string{heading}, lines, wording.ExampleSearch(verification.GetExampleSearch()))
}

// ExamplesFeedback words what Examples found for an engineer.
func ExamplesFeedback(found *pb.Verification) string {
	if len(found.GetExamples()) == 0 {
		return strings.Join(append([]string{"No examples were found."}, wording.ExampleSearch(found.GetExampleSearch())...), "\n")
	}
	return strings.Join(exampleLines(found), "\n")
}
