package verify

import (
	"context"
	"slices"

	"google.golang.org/protobuf/proto"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/server/internal/target/config"
	"github.com/patchlane/patchlane/server/internal/tree"
	"github.com/patchlane/patchlane/server/internal/verify/examples"
	"github.com/patchlane/patchlane/server/internal/verify/reproducer"
)

// ExampleSettings say how far to look for examples.
type ExampleSettings = examples.Settings

const (
	// DefaultExamples is how many are shown.
	DefaultExamples = examples.DefaultCount
	// ExamplesRole names the sandboxes in which they are looked for.
	ExamplesRole = examples.Role
)

// foundExamples is the examples of two trees, by their digests.
type foundExamples struct {
	trees [2]string
	found *pb.Verification
}

// Preview gives an engineer the examples of one tree against another. It uses nothing that an engineer
// may not see. It returns nil where examples are turned off, and for a tree that changes more than
// source and tests: no such change has been found in bounds yet, so nothing may be fetched for it.
func (v *Verifier) Preview(ctx context.Context, from, to *tree.Tree) *pb.Verification {
	lab := v.base.Lab
	for _, files := range []*tree.Tree{from, to} {
		if slices.ContainsFunc(tree.Compare(lab.Base, files), func(change tree.Change) bool { return lab.ClassIn(files, change.Path).IsSetup() }) {
			return nil
		}
	}
	return v.examples(ctx, from, to)
}

// examples returns a verification that holds only examples and their questions. The last is kept,
// since the patch that an engineer has just seen is usually the next to be judged.
func (v *Verifier) examples(ctx context.Context, from, to *tree.Tree) *pb.Verification {
	if v.inputs.Examples.Count == 0 {
		return nil
	}
	lab, bug := v.base.Lab, reproducer.Frozen(v.base.Lab, v.inputs.Reproduction)
	if from == lab.Base {
		from = v.base.Unfixed()
	}
	// Tests that the patch adds could steer the others, and the base has none of them.
	tested := to.Filter(func(name string) bool { return lab.Base.Has(name) || lab.ClassIn(to, name) != config.Test })
	trees := [2]string{from.Digest(), tested.Digest()}
	if last := v.lastExamples.Load(); last != nil && last.trees == trees {
		return proto.CloneOf(last.found)
	}
	request := examples.Request{Settings: v.inputs.Examples, Lab: lab, Before: from, After: tested, Tests: bug.Tests}
	request.Allowance = max(request.Allowance, v.base.SuiteTime(ctx)/2)
	if !bug.IsTests() {
		request.Instrument = bug.Instrument
	}
	result := examples.Find(ctx, request)
	found := &pb.Verification{Examples: result.Examples, ExampleSearch: result.Search, Questions: result.Questions}
	if ctx.Err() == nil {
		v.lastExamples.Store(&foundExamples{trees, proto.CloneOf(found)})
	}
	return found
}
