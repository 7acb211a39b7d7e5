package incident

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/internal/text"
	"github.com/patchlane/patchlane/server/internal/refusal"
)

const maxSummary = 500

// Change is an incident being edited, with the events that must be stored together with it.
// After an error from one of its methods, the whole change must be dropped.
type Change struct {
	Incident *pb.Incident
	// From is the state before the change.
	From   pb.IncidentState
	Events []*pb.Event
	Now    *timestamppb.Timestamp
	// FindingEdited says that the finding, which is large and seldom changes, must be stored again.
	FindingEdited bool
	// Idle says that the incident needs no more work, so whichever run has it must let go.
	Idle bool
	// SeverityRaised says that the incident's job must move up its queue.
	SeverityRaised bool
	Added          Additions
	Archive        Archive
}

// Archive is what is stored beside an incident, and is too large to be read for each change.
type Archive interface {
	// Marked returns at least those of marks that the incident's transactions have.
	Marked(marks []Mark) (map[Mark]bool, error)
	// ListDigest returns the last Additions.ListDigest.
	ListDigest() ([]byte, error)
	// Rejection returns the latest of a patch with that Fingerprint, in any incident of a target, or nil.
	Rejection(target, fingerprint string) (*pb.Rejection, error)
}

// noArchive is that of an incident that is not stored yet.
type noArchive struct{}

func (noArchive) Marked([]Mark) (map[Mark]bool, error)            { return nil, nil }
func (noArchive) ListDigest() ([]byte, error)                     { return nil, nil }
func (noArchive) Rejection(string, string) (*pb.Rejection, error) { return nil, nil }

// Edit starts a change to a stored incident.
func Edit(incident *pb.Incident, now time.Time) *Change {
	return &Change{
		Incident: incident, From: incident.GetState(), Now: timestamppb.New(now), Added: Additions{Marks: map[Mark]bool{}}, Archive: noArchive{},
	}
}

// Raise starts a new incident from a draft that has its id, finding, reporter and base.
func Raise(draft *pb.Incident, now time.Time) (*Change, error) {
	c := Edit(draft, now)
	c.FindingEdited = true
	draft.CreateTime, draft.Spend = c.Now, &pb.Spend{}
	finding := draft.GetFinding()
	finding.Severity = SeverityOf(finding)
	reported := finding.GetTransactions()
	finding.Transactions = nil
	draft.Impact, _ = measure(nil)
	if err := c.startRun(draft.GetReporter(), fmt.Sprintf("%s raised: %s", draft.GetReporter(), finding.GetTitle())); err != nil {
		return nil, err
	}
	return c, c.AddTransactions(reported)
}

// SeverityOf returns a finding's severity, or the default. The lower number is the more severe.
func SeverityOf(finding *pb.Finding) pb.Severity {
	return cmp.Or(finding.GetSeverity(), pb.Severity_SEVERITY_MEDIUM)
}

// Emit gives an event the next place on the timeline.
func (c *Change) Emit(event *pb.Event) {
	c.Incident.LastSequence++
	event.Sequence, event.Moment = c.Incident.GetLastSequence(), c.keepHistory()
	event.Summary = text.Ends(event.GetSummary(), maxSummary)
	if event.GetTime() == nil {
		event.Time = c.Now
	}
	c.Events = append(c.Events, event)
}

// Move changes the state, if the state machine allows it.
func (c *Change) Move(to pb.IncidentState, summary string) error { return c.move(to, summary, nil) }

func (c *Change) move(to pb.IncidentState, summary string, outcome *pb.Outcome) error {
	from := c.Incident.GetState()
	if !slices.Contains(moves[from], to) {
		return c.wrongState("become " + StateName(to))
	}
	c.Incident.State, c.Incident.Outcome = to, outcome
	c.Idle = c.Idle || Final(to)
	c.Incident.Stages = append(c.Incident.Stages, &pb.Stage{State: to, StartTime: c.Now})
	c.Emit(&pb.Event{Summary: summary, Detail: &pb.Event_StateChanged{StateChanged: &pb.StateChanged{From: from, To: to, Outcome: outcome}}})
	return nil
}

// Stop moves to a state short of a verified patch, and records why.
func (c *Change) Stop(to pb.IncidentState, cause pb.Cause, reason string) error {
	reason = text.Clip(reason, 8<<10)
	// A fault says nothing of a patch, but must not hide a verdict that came before it.
	if to == Inconclusive && c.Incident.GetVerification().GetVerdict() == pb.Verdict_VERDICT_REJECTED {
		reason += "\nBefore that, a patch was judged and rejected."
	}
	return c.move(to, reason, &pb.Outcome{Cause: cause, Reason: reason})
}

// checkReal refuses what makes no sense for a benchmark's incident, whose patch is only there to be scored.
func (c *Change) checkReal(action string) error {
	if id := c.Incident.GetBenchmarkId(); id != "" {
		return refusal.Precondition("BENCHMARK_INCIDENT", "incident %s is a run of benchmark %s, so it cannot %s", c.Incident.GetId(), id, action)
	}
	return nil
}

func (c *Change) wrongState(action string) error {
	return refusal.Precondition("WRONG_STATE", "incident %s is %s, so it cannot %s",
		c.Incident.GetId(), StateName(c.Incident.GetState()), action)
}

// Note returns an event that has only a line to say.
func Note(format string, args ...any) *pb.Event {
	return &pb.Event{Summary: fmt.Sprintf(format, args...), Detail: &pb.Event_Note{Note: &pb.Note{}}}
}
