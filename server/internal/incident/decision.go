package incident

import (
	"fmt"
	"slices"

	"google.golang.org/protobuf/proto"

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
	all := in.GetFinding().GetTransactions()
	reviewed := lengthAt(all, decision.GetReversalsSha256())
	if reviewed < 0 || (reviewed < len(all) && decision.GetApproved() && !deferLater) {
		return refusal.Stale("STALE_REVERSALS", "the reversal list has changed since it was shown; read the incident again")
	}
	if decision.GetApproved() && slices.Contains(in.GetPatch().GetAuthors(), decision.GetCaller()) {
		return refusal.Forbidden("AUTHOR_CANNOT_APPROVE", "%s is an author of this patch, so someone else must approve it", decision.GetCaller())
	}

	decision.Time, decision.ReversalsSha256 = c.Now, measure(all[:reviewed]).GetReversalsSha256()
	in.Decision = decision
	c.Emit(&pb.Event{
		Summary: fmt.Sprintf("%s %s patch %.12s", decision.GetCaller(), verb(decision), decision.GetPatchSha256()),
		Detail:  &pb.Event_Decided{Decided: decision},
	})
	if !decision.GetApproved() {
		return c.Move(Declined, "Declined")
	}
	in.Finding.Transactions, in.Impact, c.FindingEdited = all[:reviewed:reviewed], measure(all[:reviewed]), reviewed < len(all)
	summary := "Resolved: the patch is packaged"
	if impact := in.GetImpact(); impact.GetTransactions() > 0 {
		summary += fmt.Sprintf(", with %s to reverse (%s)", text.Count(impact.GetTransactions(), "transaction"), text.Dollars(impact.GetAmountCents()))
	}
	if err := c.Move(Resolved, summary); err != nil {
		return err
	}
	return c.AddTransactions(all[reviewed:])
}

func verb(decision *pb.Decision) string {
	if decision.GetApproved() {
		return "approved"
	}
	return "rejected"
}

// Cancel stops an incident that has not ended.
func (c *Change) Cancel(caller, comment string) error {
	if Final(c.Incident.GetState()) {
		return c.wrongState("be cancelled")
	}
	reason := "Cancelled by " + caller
	if comment != "" {
		reason += ": " + comment
	}
	return c.Stop(Cancelled, pb.Cause_CAUSE_CANCELLED, reason)
}

// Retry queues a new run. Earlier attempts and spend stay; what the last run proved does not.
// A nil reproducer and an empty list of engineers keep the present ones.
func (c *Change) Retry(caller, guidance string, reproducer *pb.Reproducer, engineers []string) error {
	in := c.Incident
	if !slices.Contains(moves[in.GetState()], Queued) {
		return c.wrongState("be retried")
	}
	if in.GetState() == AwaitingReproducer && reproducer == nil && len(engineers) == 0 {
		return refusal.Precondition("NEEDS_REPRODUCER", "incident %s waits for a reproducer: attach one, or name an engineer that can write one", in.GetId())
	}
	if reproducer != nil {
		c.SetReproducer(reproducer, caller)
	} else if in.GetReproduction() != nil {
		in.Reproduction = &pb.Reproduction{Author: in.GetReproduction().GetAuthor()}
	}
	if len(engineers) > 0 {
		in.Engineers = engineers
	}
	if in.GetDecision() != nil {
		LastAttempt(in).Decision = in.GetDecision()
	}
	in.Run++
	in.Guidance = guidance
	in.Patch, in.Verification, in.Report, in.Decision, in.AdvisoryReview = nil, nil, nil, nil, ""
	return c.Move(Queued, "Retried by "+caller)
}

// Join takes in a later report of the same bug, and reports whether that calls for a new run: a
// reproducer is what an idle incident may have been waiting for.
func (c *Change) Join(caller string, finding *pb.Finding) (retried bool, err error) {
	in := c.Incident
	if len(finding.GetTransactions()) == 0 {
		c.Emit(Note("Reported again: %s", finding.GetTitle()))
	}
	if err := c.AddTransactions(finding.GetTransactions()); err != nil {
		return false, err
	}
	reproducer := finding.GetReproducer()
	if reproducer == nil || proto.Equal(reproducer, in.GetFinding().GetReproducer()) {
		return false, nil
	}
	if !slices.Contains(moves[in.GetState()], Queued) {
		if len(finding.GetTransactions()) == 0 {
			c.Emit(Note("That report's reproducer was not used, since this incident is %s with its own", StateName(in.GetState())))
		}
		return false, nil
	}
	return true, c.Retry(caller, in.GetGuidance(), reproducer, nil)
}

// SetReproducer replaces the finding's reproducer with one that has still to be seen red.
func (c *Change) SetReproducer(reproducer *pb.Reproducer, author string) {
	c.Incident.Finding.Reproducer, c.FindingEdited = reproducer, true
	c.Incident.Reproduction = &pb.Reproduction{Author: author}
}

// AddAuthor notes a caller who can write this incident's patch, and so may never approve it.
func (c *Change) AddAuthor(caller string) {
	if !slices.Contains(c.Incident.GetExternalAuthors(), caller) {
		c.Incident.ExternalAuthors = append(c.Incident.ExternalAuthors, caller)
	}
}
