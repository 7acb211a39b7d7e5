package search

import (
	"context"
	"slices"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/internal/wording"
	"github.com/patchlane/patchlane/server/internal/tree"
)

// newCrash describes an input that the base handles, and on which a repair crashes or hangs.
func (s *search) newCrash(ctx context.Context, repaired *tree.Tree) string {
	if s.task.Examples == nil {
		return ""
	}
	for _, shown := range s.task.Examples(ctx, s.task.Lab.Base, repaired).GetExamples() {
		if kind := shown.GetKind(); kind == pb.ExampleKind_EXAMPLE_KIND_CRASHES || kind == pb.ExampleKind_EXAMPLE_KIND_HANGS {
			return "The best edit that passes the visible tests brings a new fault. It " + wording.Example(shown) + "."
		}
	}
	return ""
}

// whichIsRight asks about an input on which the two best survivors differ, if one can be found.
func (r *round) whichIsRight(ctx context.Context, from attempt, first, second *survivor) string {
	if r.task.Examples == nil {
		return ""
	}
	one, errOne := applied(from.files, first.edit)
	other, errOther := applied(from.files, second.edit)
	if errOne != nil || errOther != nil {
		return ""
	}
	shown := r.task.Examples(ctx, one, other).GetExamples()
	at := slices.IndexFunc(shown, func(e *pb.Example) bool { return e.GetBefore() != e.GetAfter() })
	if at < 0 {
		return ""
	}
	return " " + wording.ExampleCall(shown[at]) + " gives " + shown[at].GetBefore() + " with the first, and " + shown[at].GetAfter() + " with the second. Which is right?"
}
