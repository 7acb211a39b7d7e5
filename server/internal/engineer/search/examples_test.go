package search

import (
	"context"
	"testing"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/server/internal/engineer/engineertest"
	"github.com/patchlane/patchlane/server/internal/target/targettest"
	"github.com/patchlane/patchlane/server/internal/tree"
)

func TestAnEditThatBringsANewCrashIsNotProposed(t *testing.T) {
	t.Parallel()
	task := taskOf(t, targettest.Tree(t, engineertest.FailingShop), ".:TestDiscount")
	task.Examples = func(context.Context, *tree.Tree, *tree.Tree) *pb.Verification {
		return &pb.Verification{Examples: []*pb.Example{{Kind: pb.ExampleKind_EXAMPLE_KIND_CRASHES, Call: "Total(0, 0)"}}}
	}
	gaveUp(t, task, Options{}, "crashes: Total(0, 0)")
}
