package incident

import (
	"fmt"
	"slices"
	"strings"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/internal/review"
	"github.com/patchlane/patchlane/internal/text"
	"github.com/patchlane/patchlane/internal/wording"
	"github.com/patchlane/patchlane/server/internal/refusal"
)

// Decide records a person's answer, which must be about what the incident holds now. deferLater lets
// an approval name the reversal list as it was before it last grew.
func (c *Change) Decide(decision *pb.Decision, deferLater bool) error {
	in := c.Incident
	if err := c.checkReal("be decided"); err != nil {
		return err
	}
	if earlier := in.GetDecision(); earlier != nil {
		return refusal.Precondition("ALREADY_DECIDED", "%s already %s incident %s", earlier.GetCaller(), verb(earlier), in.GetId())
	}
	if in.GetState() != AwaitingApproval || !review.Ready(in.GetVerification().GetVerdict()) {
		return c.wrongState("be decided: only a patch that awaits approval can")
	}
	if decision.GetPatchSha256() != in.GetPatch().GetSha256() {
		return refusal.Stale("STALE_PATCH", "patch_sha256 is not the digest of the verified patch; read the incident again")
	}
	// The reproducer's files are delivered with the patch, but are not in its diff.
	if decision.GetTreeSha256() != in.GetVerification().GetHashes().GetAfter() {
		return refusal.Stale("STALE_TREE", "tree_sha256 is not the digest of the verified tree: the reproducer's files may have changed; read the incident again")
	}
	all := in.GetFinding().GetTransactions()
	reviewed, totals, known := shownPart(in, decision.GetReversalsSha256())
	later := all[len(reviewed):]
	if !known || (len(later) > 0 && decision.GetApproved() && !deferLater) {
		return refusal.Stale("STALE_REVERSALS", "the reversal list has changed since it was shown; read the incident again")
	}
	if decision.GetApproved() && slices.Contains(in.GetPatch().GetAuthors(), decision.GetCaller()) {
		return refusal.Forbidden("AUTHOR_CANNOT_APPROVE", "%s is an author of this patch, so someone else must approve it", decision.GetCaller())
	}
	if open := review.Open(in.GetVerification(), decision); decision.GetApproved() && len(open) > 0 {
		return refusal.Precondition("OPEN_QUESTIONS", "the patch has %s that the approval does not accept: %s; read each, and name it in accept",
			text.Count(len(open), "open question"), quoted(review.Names(open)))
	}

	decision.Time, decision.ReversalsSha256, in.Decision = c.Now, totals.GetReversalsSha256(), decision
	c.Emit(&pb.Event{Summary: decisionLine(decision), Detail: &pb.Event_Decided{Decided: decision}})
	if !decision.GetApproved() {
		return c.Move(Declined, "Declined")
	}
	return c.resolve(reviewed, totals)
}

func decisionLine(decision *pb.Decision) string {
	line := fmt.Sprintf("%s %s patch %.12s", decision.GetCaller(), verb(decision), decision.GetPatchSha256())
	if accepted := decision.GetAccepted(); len(accepted) > 0 {
		line += ", accepting " + quoted(accepted)
	}
	return line
}

func quoted(names []string) string {
	return `"` + strings.Join(wording.Tests(names), `", "`) + `"`
}

func verb(decision *pb.Decision) string {
	if decision.GetApproved() {
		return "approved"
	}
	return "rejected"
}
