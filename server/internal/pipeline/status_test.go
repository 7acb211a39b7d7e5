package pipeline

import (
	"strings"
	"testing"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/server/internal/incident"
)

func TestAnEngineerHearsHowItEndedButNothingSecret(t *testing.T) {
	open := &pb.Verification{
		Verdict: pb.Verdict_VERDICT_NEEDS_REVIEW, Strength: pb.Strength_STRENGTH_INDEPENDENT,
		Questions: []*pb.Question{{Name: "TestOld", Message: "May it go?"}},
		Flags:     []*pb.Flag{{Kind: "copied-literal", Path: "a.go", Line: 3, Message: "It copies 70."}},
	}
	rejected := &pb.Verification{Verdict: pb.Verdict_VERDICT_REJECTED, Reason: "SECRET", Proofs: []*pb.Proof{
		{Kind: pb.ProofKind_PROOF_KIND_HELD_OUT, Status: pb.ProofStatus_PROOF_STATUS_FAILED, Detail: "SECRET"},
	}}
	for _, c := range []struct {
		in   *pb.Incident
		says []string
	}{
		{&pb.Incident{State: incident.AwaitingApproval, Verification: open}, []string{"needs review", "independent", "TestOld: May it go?", "copied-literal a.go:3"}},
		{&pb.Incident{State: incident.Unfixed, Verification: rejected, Outcome: &pb.Outcome{Reason: "SECRET"}}, []string{"rejected", "No attempts are left"}},
		{&pb.Incident{State: incident.AwaitingReproducer, Outcome: &pb.Outcome{}}, []string{"No reproducer"}},
		{&pb.Incident{State: incident.Cancelled}, []string{"ended as cancelled"}},
	} {
		got := outcomeForEngineer(c.in)
		for _, want := range c.says {
			if !strings.Contains(got, want) || strings.Contains(got, "SECRET") {
				t.Errorf("want %q, got %s", want, got)
			}
		}
	}
	if got := outcomeForEngineer(&pb.Incident{State: incident.Verifying, Verification: rejected}); got != "" {
		t.Errorf("while it runs: %s", got)
	}
}
