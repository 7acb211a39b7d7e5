package tools_test

import (
	"context"
	"testing"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/server/internal/engineer/budget"
	"github.com/patchlane/patchlane/server/internal/engineer/engineertest"
	"github.com/patchlane/patchlane/server/internal/engineer/prompt"
	"github.com/patchlane/patchlane/server/internal/engineer/tools"
	"github.com/patchlane/patchlane/server/internal/tree"
)

func TestAPatchStandsWhenItsEngineerLeavesAfterSeeingItsExamples(t *testing.T) {
	t.Parallel()
	task, log := engineertest.Task(t, engineertest.FailingShop)
	var shown string
	task.Examples = func(_ context.Context, _, to *tree.Tree) *pb.Verification {
		shown = to.Digest()
		return &pb.Verification{Examples: []*pb.Example{{Call: "Total(1, 1)", Before: "2", After: "0"}}}
	}
	ctx, leave := context.WithCancel(t.Context())
	defer leave()
	d := caller{tools.Open(ctx, task, prompt.Patch, budget.Ceilings{ToolCalls: 100}), t, log}
	defer d.Close()
	d.works(engineertest.Fix())
	d.works(engineertest.Submit(), "Total(1, 1): 2 → 0", "call submit_report again")
	d.works(write("price.go", "half a revision"))
	leave()
	if work, err := d.Wait(); err != nil || work.Proposal.Tree.Digest() != shown {
		t.Errorf("got %v, and not the patch whose examples were shown", err)
	}
}
