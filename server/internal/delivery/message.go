package delivery

import (
	"slices"
	"time"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/internal/review"
	"github.com/patchlane/patchlane/server/internal/incident"
)

// The types of webhook.
const (
	eventAwaitingReproducer = "incident.awaiting_reproducer"
	eventAwaitingApproval   = "incident.awaiting_approval"
	eventResolved           = "incident.resolved"
	eventRejected           = "incident.rejected"
	eventFailed             = "incident.failed"
	eventUnreviewed         = "incident.unreviewed_transactions"
	eventDelivered          = "fix.delivered"
	eventDeliveryFailed     = "fix.delivery_failed"
)

var eventTypes = []string{
	eventAwaitingReproducer, eventAwaitingApproval, eventResolved, eventRejected, eventFailed, eventUnreviewed, eventDelivered, eventDeliveryFailed,
}

var eventOfState = map[pb.IncidentState]string{
	incident.AwaitingReproducer: eventAwaitingReproducer,
	incident.AwaitingApproval:   eventAwaitingApproval,
	incident.Resolved:           eventResolved,
	incident.Declined:           eventRejected,
	incident.Unfixed:            eventFailed,
	incident.Inconclusive:       eventFailed,
	incident.Cancelled:          eventFailed,
}

// eventOf names the webhook that a change calls for, if any.
func eventOf(c *incident.Change) string {
	if state := c.Incident.GetState(); state != c.From {
		return eventOfState[state]
	}
	if slices.ContainsFunc(c.Events, func(e *pb.Event) bool { return len(e.GetImpactChanged().GetUnreviewed()) > 0 }) {
		return eventUnreviewed
	}
	return ""
}

// message is a webhook's body. It has ids, enums, hashes and totals, and no field of free text in
// which a customer's data could travel.
type message struct {
	Type      string    `json:"type"`
	Timestamp time.Time `json:"timestamp"`
	Data      struct {
		IncidentID string `json:"incident_id"`
		// Sequence orders an incident's webhooks, which retries can shuffle.
		Sequence           int64   `json:"sequence"`
		Target             string  `json:"target"`
		State              string  `json:"state"`
		Severity           string  `json:"severity"`
		Cause              string  `json:"cause,omitempty"`
		Verdict            string  `json:"verdict,omitempty"`
		Strength           string  `json:"strength,omitempty"`
		PatchSHA256        string  `json:"patch_sha256,omitempty"`
		OpenQuestions      int     `json:"open_questions"`
		FailedOnBothSides  int32   `json:"failed_on_both_sides"`
		SkippedOnBothSides int32   `json:"skipped_on_both_sides"`
		Transactions       int32   `json:"transactions"`
		Unreviewed         int     `json:"unreviewed_transactions"`
		Delivery           *pushed `json:"delivery,omitempty"`
	} `json:"data"`
}

func newMessage(event string, c *incident.Change) message {
	in, m := c.Incident, message{Type: event, Timestamp: c.Now.AsTime()}
	d := &m.Data
	d.IncidentID, d.Sequence, d.Target = in.GetId(), in.GetLastSequence(), in.GetFinding().GetTarget()
	d.State, d.Severity, d.PatchSHA256 = in.GetState().String(), in.GetFinding().GetSeverity().String(), in.GetPatch().GetSha256()
	d.Transactions, d.Unreviewed = in.GetImpact().GetTransactions(), int(in.GetImpact().GetUnreviewedCount())
	if outcome := in.GetOutcome(); outcome != nil {
		d.Cause = outcome.Cause.String()
	}
	if v := in.GetVerification(); v != nil {
		d.Verdict, d.Strength = v.Verdict.String(), v.Strength.String()
		d.OpenQuestions = len(review.Open(v, in.GetDecision()))
		d.FailedOnBothSides, d.SkippedOnBothSides = v.GetSuite().GetFailedOnBothSides(), v.GetSuite().GetSkippedOnBothSides()
	}
	return m
}
