package api

import (
	"context"
	"slices"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
)

// shownTo takes out of an incident what its caller may not see.
// A reporter can supply patches, so like an engineer it learns of secret proofs only how they ended.
func shownTo(ctx context.Context, in *pb.Incident) *pb.Incident {
	if callerOf(ctx).GetRole() != reporter {
		return in
	}
	verifications := []*pb.Verification{in.GetVerification()}
	for _, attempt := range in.GetAttempts() {
		verifications = append(verifications, attempt.GetVerification())
	}
	for _, v := range verifications {
		if v == nil {
			continue
		}
		if tests := v.GetHeldOut(); tests != nil {
			v.HeldOut = &pb.TestComparison{Before: tests.GetBefore(), After: tests.GetAfter()}
		}
		for _, invariant := range slices.Concat(v.GetReplay().GetBefore().GetInvariants(), v.GetReplay().GetAfter().GetInvariants()) {
			invariant.Detail = ""
		}
		v.Legs = slices.DeleteFunc(v.Legs, func(leg *pb.Leg) bool {
			return !slices.ContainsFunc(v.GetProofs(), func(proof *pb.Proof) bool { return proof.GetKind() == leg.GetProof() && proof.GetPublic() })
		})
	}
	return in
}
