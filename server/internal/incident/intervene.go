package incident

import (
	"cmp"
	"slices"

	"google.golang.org/protobuf/proto"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/internal/wording"
	"github.com/patchlane/patchlane/server/internal/refusal"
)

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
	if err := c.checkReal("be retried"); err != nil {
		return err
	}
	if !slices.Contains(moves[in.GetState()], Queued) {
		return c.wrongState("be retried")
	}
	if in.GetState() == AwaitingReproducer && reproducer == nil && len(engineers) == 0 {
		return refusal.Precondition("NEEDS_REPRODUCER", "incident %s waits for a reproducer: attach one, or name an engineer that can write one", in.GetId())
	}
	last := CurrentRun(in)
	last.Reproduction, last.AdvisoryReview, last.EndTime = in.GetReproduction(), in.GetAdvisoryReview(), cmp.Or(last.GetEndTime(), c.Now)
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
	in.Guidance = guidance
	in.Patch, in.Verification, in.Report, in.Decision, in.AdvisoryReview = nil, nil, nil, nil, ""
	return c.startRun(caller, "Retried by "+caller)
}

// Join takes in a later report of the same bug, and reports whether that calls for a new run: a
// reproducer is what an idle incident may have been waiting for.
func (c *Change) Join(caller string, finding *pb.Finding) (retried bool, err error) {
	in := c.Incident
	if len(finding.GetTransactions()) == 0 {
		c.Emit(Note("Reported again: %s", finding.GetTitle()))
	}
	if severity := SeverityOf(finding); severity < in.GetFinding().GetSeverity() {
		was := in.GetFinding().GetSeverity()
		in.Finding.Severity, c.FindingEdited, c.SeverityRaised = severity, true, true
		c.Emit(Note("A later report raised the severity from %s to %s", wording.Of(was), wording.Of(severity)))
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

// ConnectEngineer makes a caller the external engineer's author, and reports whether that calls for a
// new run, as it does for an incident that waits for a reproducer with nobody at work on one.
func (c *Change) ConnectEngineer(caller string) (retried bool, err error) {
	in := c.Incident
	state, engineers := in.GetState(), in.GetEngineers()
	external := slices.Contains(engineers, External)
	switch {
	case state == AwaitingReproducer && in.GetOutcome() != nil:
		if !external {
			engineers = []string{External}
		}
		if err := c.Retry(caller, in.GetGuidance(), nil, engineers); err != nil {
			return false, err
		}
		retried = true
	case Final(state) || state == AwaitingApproval || !external:
		return false, refusal.Precondition("NO_EXTERNAL_ENGINEER",
			"incident %s is %s and does not wait for the external engineer; trigger or retry it with that engineer", in.GetId(), StateName(state))
	}
	in.ConnectedAuthors, in.ExternalAuthors = withNames(in.GetConnectedAuthors(), caller), withNames(in.GetExternalAuthors(), caller)
	c.Emit(Note("%s took a token for the external engineer", caller))
	return retried, nil
}

// Repin moves a run that has just been queued to later source.
func (c *Change) Repin(base *pb.Base) {
	if !proto.Equal(base, c.Incident.GetBase()) {
		c.Incident.Base = base
		c.Emit(Note("This run is on the latest source, %.12s", cmp.Or(base.GetCommit(), base.GetTreeSha256())))
	}
}
