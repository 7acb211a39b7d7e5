package incident

import (
	"fmt"
	"slices"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/internal/text"
	"github.com/patchlane/patchlane/server/internal/refusal"
)

// Decide records a person's answer, which must be about what the incident holds now. deferLater lets
// an approval name the reversal list as it was before it last grew.
func (c *Change) Decide(decision *pb.Decision, deferLater bool) error {
	in := c.Incident
	if earlier := in.GetDecision(); earlier != nil {
		return refusal.Precondition("ALREADY_DECIDED", "%s already %s incident %s", earlier.GetCaller(), verb(earlier), in.GetId())
	}
	if in.GetState() != AwaitingApproval || in.GetVerification().GetVerdict() != pb.Verdict_VERDICT_VERIFIED {
		return c.wrongState("be decided: only a verified patch can")
	}
	if decision.GetPatchSha256() != in.GetPatch().GetSha256() {
		return refusal.Stale("STALE_PATCH", "patch_sha256 is not the digest of the verified patch; read the incident again")
	}
	if err := checkTree(in, decision); err != nil {
		return err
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

	decision.Time, decision.ReversalsSha256 = c.Now, totals.GetReversalsSha256()
	decision.TreeSha256, in.Decision = in.GetVerification().GetHashes().GetAfter(), decision
	c.Emit(&pb.Event{
		Summary: fmt.Sprintf("%s %s patch %.12s", decision.GetCaller(), verb(decision), decision.GetPatchSha256()),
		Detail:  &pb.Event_Decided{Decided: decision},
	})
	if !decision.GetApproved() {
		return c.Move(Declined, "Declined")
	}
	in.Finding.Transactions, in.Impact, c.FindingEdited = reviewed, totals, len(later) > 0
	summary := "Resolved: the patch is packaged"
	if impact := in.GetImpact(); impact.GetTransactions() > 0 {
		summary += fmt.Sprintf(", with %s to reverse (%s)", text.Count(impact.GetTransactions(), "transaction"), text.Dollars(impact.GetAmountCents()))
	}
	if err := c.Move(Resolved, summary); err != nil {
		return err
	}
	return c.AddTransactions(later)
}

// checkTree binds a decision to the reproducer's files, which are delivered with the patch but are not
// in its diff. An approval may leave the tree unnamed only while the patch's digest can mean no other.
func checkTree(in *pb.Incident, decision *pb.Decision) error {
	verified := in.GetVerification().GetHashes().GetAfter()
	ambiguous := slices.ContainsFunc(in.GetAttempts(), func(earlier *pb.Attempt) bool {
		v := earlier.GetVerification()
		return v.GetVerdict() == pb.Verdict_VERDICT_VERIFIED &&
			earlier.GetPatch().GetSha256() == decision.GetPatchSha256() && v.GetHashes().GetAfter() != verified
	})
	switch named := decision.GetTreeSha256(); {
	case named != "" && named != verified:
		return refusal.Stale("STALE_TREE", "tree_sha256 is not the digest of the verified tree: the reproducer's files may have changed; read the incident again")
	case named == "" && ambiguous && decision.GetApproved():
		return refusal.Stale("STALE_TREE", "an earlier run verified this patch with other files in its reproducer; "+
			"read the incident again, and send its verification.hashes.after as tree_sha256")
	}
	return nil
}

func verb(decision *pb.Decision) string {
	if decision.GetApproved() {
		return "approved"
	}
	return "rejected"
}
