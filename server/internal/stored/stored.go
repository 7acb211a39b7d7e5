// Package stored fills in, as they are read, the fields that an earlier release did not store.
package stored

import (
	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/server/internal/verify"
)

// CompleteIncident completes each of an incident's verifications.
func CompleteIncident(in *pb.Incident) {
	completeVerification(in.GetVerification())
	for _, attempt := range in.GetAttempts() {
		completeVerification(attempt.GetVerification())
	}
}

// CompleteEvent completes an event of the timeline.
func CompleteEvent(event *pb.Event) {
	if proof := event.GetProofMeasured(); proof != nil && proof.GetTitle() == "" {
		verify.Describe(proof)
	}
}

// completeVerification knows one from before titles and counts by its first proof.
func completeVerification(v *pb.Verification) {
	if len(v.GetProofs()) == 0 || v.GetProofs()[0].GetTitle() != "" {
		return
	}
	for _, proof := range v.GetProofs() {
		verify.Describe(proof)
	}
	if suite := v.GetSuite(); suite != nil {
		suite.FailedOnBothSides = min(int32(len(suite.GetAlreadyFailing())), suite.GetAfter().GetFailed())
		suite.SkippedOnBothSides = min(suite.GetBefore().GetSkipped(), suite.GetAfter().GetSkipped())
	}
}
