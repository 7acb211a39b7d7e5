package incident

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/internal/review"
	"github.com/patchlane/patchlane/internal/text"
	"github.com/patchlane/patchlane/internal/wording"
)

const maxLeads = 200

// Propose records an attempt that has a patch, and sends it to the verifier.
func (c *Change) Propose(attempt *pb.Attempt) error {
	in, patch := c.Incident, attempt.GetPatch()
	if err := c.credit(attempt); err != nil {
		return err
	}
	if c.yieldsToOthers(attempt) {
		attempt.Patch, attempt.Report, attempt.GaveUp = nil, nil, "it has only the one that "+patch.GetRejection().GetCaller()+" rejected"
		c.GiveUp(attempt)
		return nil
	}
	c.addAttempt(attempt)
	in.Patch, in.Report, in.Verification = patch, attempt.GetReport(), nil
	c.Emit(&pb.Event{
		Summary: fmt.Sprintf("Attempt %d: %s proposes a patch to %s (+%d -%d)", attempt.GetNumber(), attempt.GetEngineer(),
			text.Count(len(patch.GetFiles()), "file"), patch.GetAddedLines(), patch.GetRemovedLines()) + rejectedBefore(patch),
		Detail: &pb.Event_PatchProposed{PatchProposed: &pb.PatchProposed{
			Attempt: attempt.GetNumber(), Engineer: attempt.GetEngineer(), PatchSha256: patch.GetSha256(),
		}},
	})
	return c.Move(Verifying, "Verifying in sandboxes that no engineer touched")
}

// GiveUp records an attempt that ended with no patch.
func (c *Change) GiveUp(attempt *pb.Attempt) {
	c.addAttempt(attempt)
	attempt.EndTime = c.Now
	c.Emit(Note("%s has no patch: %s", attempt.GetEngineer(), attempt.GetGaveUp()))
}

func (c *Change) addAttempt(attempt *pb.Attempt) {
	attempt.Number, attempt.Run = int32(len(c.Incident.GetAttempts()))+1, c.Incident.GetRun()
	c.Incident.Attempts = append(c.Incident.Attempts, attempt)
}

// Judge records the verdict on the last attempt. The incident stays VERIFYING until Conclude, so
// that its sandboxes can be destroyed first.
func (c *Change) Judge(verification *pb.Verification) error {
	if c.Incident.GetState() != Verifying {
		return c.wrongState("take a verdict")
	}
	attempt := LastAttempt(c.Incident)
	attempt.Verification, attempt.EndTime = verification, c.Now
	c.Incident.Verification = verification
	c.Emit(&pb.Event{
		Summary: verdictLine(verification),
		Detail: &pb.Event_VerdictReached{VerdictReached: &pb.VerdictReached{
			Attempt: attempt.GetNumber(), Verdict: verification.GetVerdict(), Strength: verification.GetStrength(),
		}},
	})
	return nil
}

// verdictLine leaves out the reason, which the event of the proof has given.
func verdictLine(v *pb.Verification) string {
	line := wording.Verdict(cmp.Or(v.GetVerdict(), pb.Verdict_VERDICT_INCONCLUSIVE), v.GetStrength())
	if untested := wording.Untested(v.GetSuite()); untested != "" {
		line += "; " + untested
	}
	return strings.ToUpper(line[:1]) + line[1:]
}

// Conclude ends a run whose attempts are over, as its last verdict demands.
func (c *Change) Conclude() error {
	verification := c.Incident.GetVerification()
	switch {
	case verification == nil:
		return c.Stop(Unfixed, pb.Cause_CAUSE_NO_PATCH, "No patch was found: "+LastAttempt(c.Incident).GetGaveUp())
	case verification.GetVerdict() == pb.Verdict_VERDICT_VERIFIED:
		return c.Move(AwaitingApproval, "A verified patch awaits a decision"+rejectedBefore(c.Incident.GetPatch()))
	case verification.GetVerdict() == pb.Verdict_VERDICT_NEEDS_REVIEW:
		open := review.Open(verification, nil)
		return c.Move(AwaitingApproval, fmt.Sprintf("A patch with %s awaits a decision", text.Count(len(open), "open question"))+rejectedBefore(c.Incident.GetPatch()))
	case verification.GetVerdict() == pb.Verdict_VERDICT_REJECTED:
		return c.stopAtVerdict(Unfixed, pb.Cause_CAUSE_PATCH_REJECTED, "No patch held")
	default:
		return c.stopAtVerdict(Inconclusive, pb.Cause_CAUSE_HARNESS_FAULT, "The patch could not be judged")
	}
}

// stopAtVerdict gives the verdict's reason to the outcome, and does not repeat it on the timeline.
func (c *Change) stopAtVerdict(to pb.IncidentState, cause pb.Cause, summary string) error {
	if err := c.Stop(to, cause, summary); err != nil {
		return err
	}
	c.Incident.Outcome.Reason += ": " + c.Incident.GetVerification().GetReason()
	return nil
}

// LastAttempt returns nil when there is none.
func LastAttempt(in *pb.Incident) *pb.Attempt {
	if attempts := in.GetAttempts(); len(attempts) > 0 {
		return attempts[len(attempts)-1]
	}
	return nil
}

// LastVerification returns that of the last attempt to be judged, or nil.
func LastVerification(in *pb.Incident) *pb.Verification {
	for _, attempt := range slices.Backward(in.GetAttempts()) {
		if attempt.GetVerification() != nil {
			return attempt.GetVerification()
		}
	}
	return nil
}

// NextEngineer returns the first engineer that has neither given up nor used its tries in this
// run, or "" when all have.
func NextEngineer(in *pb.Incident, tries int) string {
	used := map[string]int{}
	for _, attempt := range in.GetAttempts() {
		if attempt.GetRun() != in.GetRun() {
			continue
		}
		used[attempt.GetEngineer()]++
		if attempt.GetPatch() == nil || attempt.GetEngineer() == Candidate {
			used[attempt.GetEngineer()] = tries
		}
	}
	for _, name := range in.GetEngineers() {
		if used[name] < tries {
			return name
		}
	}
	return ""
}

// Two engineers that the rules of an incident know by name.
const (
	// Candidate proposes the finding's own patch, once.
	Candidate = "candidate"
	// External waits for a client outside Patchlane.
	External = "external"
)

// AddLeads keeps the leads that are new.
func (c *Change) AddLeads(leads []*pb.Lead) {
	for _, lead := range leads {
		if len(c.Incident.GetLeads()) < maxLeads {
			c.Incident.Leads = appendNew(c.Incident.GetLeads(), lead)
		}
	}
}

// AssignRole records who fills a role.
func (c *Change) AssignRole(role string, who *pb.Seat) {
	who = proto.CloneOf(who)
	who.Role = role
	c.Incident.Seats = appendNew(c.Incident.GetSeats(), who)
}

func appendNew[M proto.Message](list []M, item M) []M {
	if slices.ContainsFunc(list, func(old M) bool { return proto.Equal(old, item) }) {
		return list
	}
	return append(list, item)
}

// AddSpend adds to the incident's total.
func (c *Change) AddSpend(delta *pb.Spend) {
	if c.Incident.GetSpend() == nil {
		c.Incident.Spend = &pb.Spend{}
	}
	total := c.Incident.GetSpend()
	total.InputTokens += delta.GetInputTokens()
	total.OutputTokens += delta.GetOutputTokens()
	total.CachedInputTokens += delta.GetCachedInputTokens()
	total.Turns += delta.GetTurns()
	total.ToolCalls += delta.GetToolCalls()
	total.BlockedToolCalls += delta.GetBlockedToolCalls()
	total.CostMicros += delta.GetCostMicros()
	total.CostUnknown = total.GetCostUnknown() || delta.GetCostUnknown()
	total.Milliseconds += delta.GetMilliseconds()
}
