package incident

import (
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
}

// Edit starts a change to a stored incident.
func Edit(incident *pb.Incident, now time.Time) *Change {
	return &Change{Incident: incident, From: incident.GetState(), Now: timestamppb.New(now)}
}

// Raise starts a new incident from a draft that has its id, finding, reporter and base.
func Raise(draft *pb.Incident, now time.Time) (*Change, error) {
	c := Edit(draft, now)
	c.FindingEdited = true
	draft.CreateTime, draft.Run, draft.Spend = c.Now, 1, &pb.Spend{}
	finding := draft.GetFinding()
	if finding.GetSeverity() == pb.Severity_SEVERITY_UNSPECIFIED {
		finding.Severity = pb.Severity_SEVERITY_MEDIUM
	}
	reported := finding.GetTransactions()
	finding.Transactions, draft.Impact = nil, measure(nil)
	if err := c.Move(Queued, fmt.Sprintf("%s raised: %s", draft.GetReporter(), finding.GetTitle())); err != nil {
		return nil, err
	}
	return c, c.AddTransactions(reported)
}

// Emit gives an event the next place on the timeline.
func (c *Change) Emit(event *pb.Event) {
	c.Incident.LastSequence++
	event.Sequence = c.Incident.GetLastSequence()
	event.Summary = text.Ends(event.GetSummary(), maxSummary)
	if event.GetTime() == nil {
		event.Time = c.Now
	}
	c.Events = append(c.Events, event)
}

// Move changes the state, if the state machine allows it.
func (c *Change) Move(to pb.IncidentState, summary string) error {
	from := c.Incident.GetState()
	if !slices.Contains(moves[from], to) {
		return c.wrongState("become " + StateName(to))
	}
	c.Incident.State, c.Incident.Outcome = to, nil
	c.Idle = c.Idle || Final(to)
	c.Incident.Stages = append(c.Incident.Stages, &pb.Stage{State: to, StartTime: c.Now})
	c.Emit(&pb.Event{Summary: summary, Detail: &pb.Event_StateChanged{StateChanged: &pb.StateChanged{From: from, To: to}}})
	return nil
}

// Stop moves to a state short of a verified patch, and records why.
func (c *Change) Stop(to pb.IncidentState, cause pb.Cause, reason string) error {
	reason = text.Clip(reason, 8<<10)
	if err := c.Move(to, reason); err != nil {
		return err
	}
	c.Incident.Outcome = &pb.Outcome{Cause: cause, Reason: reason}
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
