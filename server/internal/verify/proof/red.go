package proof

import (
	"cmp"
	"context"
	"fmt"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/server/internal/verify/internal/measure"
	"github.com/patchlane/patchlane/server/internal/verify/reproducer"
)

func init() { register(Red{}) }

// Red is the bug, seen on the base. It is measured before any patch exists.
type Red struct{}

// Describe implements Proof.
func (Red) Describe() Description {
	return Description{Kind: pb.ProofKind_PROOF_KIND_RED, Title: "Red on the base", Public: true, Gate: Admits}
}

// Begin implements Proof.
func (r Red) Begin(_ context.Context, base *Base) Check {
	if base.unfixed == nil || WallDigest(base.wall) != base.Reproduction.GetWallSha256() {
		return always(unmeasured("the files behind the wall are not those with which the bug was reproduced"))
	}
	result, failure := r.Of(base.Reproduction), base.Reproduction.GetFailure()
	// A patch that does without the missing thing turns the reproducer green, whether or not that was the bug.
	if difference := base.Lab.Difference(failure); difference != "" && result.Status == Held {
		return func(context.Context, *Patch) (Result, error) {
			message := fmt.Sprintf("Without the patch, %s. The patch may only hide that.", difference)
			return worst(result, Result{Questions: []*pb.Question{{Name: "reproducer", Kind: SandboxFailure, Message: message, Evidence: failure}}}), nil
		}
	}
	return always(result)
}

// Of words a reproduction as this proof's result.
func (Red) Of(reproduction *pb.Reproduction) Result {
	if reproduction.GetReading() != reproducer.Red {
		return unmeasured("%s", cmp.Or(reproduction.GetReason(), "the bug was not reproduced"))
	}
	how := fmt.Sprintf("%d times", reproducer.Repeats)
	if declared := reproduction.GetReproducer().GetIntermittent(); declared != nil {
		how = fmt.Sprintf("in at least %d of %d runs", declared.GetRed(), declared.GetRuns())
	}
	result := held("%s failed %s, in the same way", cmp.Or(measure.Listed(reproduction.GetTests()), "the reproducer"), how)
	if len(reproduction.GetDeclarations()) > 0 {
		result.Detail += ", though the base was given the new names that the tests use"
	}
	return result
}
