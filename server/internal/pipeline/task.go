package pipeline

import (
	"context"
	"slices"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/server/internal/engineer"
	"github.com/patchlane/patchlane/server/internal/incident"
	"github.com/patchlane/patchlane/server/internal/source"
	"github.com/patchlane/patchlane/server/internal/store"
	"github.com/patchlane/patchlane/server/internal/verify"
)

// task records who takes a seat, and returns all that they may know.
func (r *run) task(role string, seat *pb.Seat) *engineer.Task {
	r.journal.add(func(_ context.Context, _ *store.Tx, c *incident.Change) error {
		c.Seat(role, seat)
		return nil
	})
	finding := r.in.GetFinding()
	withheld := newRedactor(finding.GetTransactions())
	task := &engineer.Task{
		IncidentID:   r.in.GetId(),
		Title:        withheld.words(finding.GetTitle()),
		Description:  withheld.words(finding.GetDescription()),
		Evidence:     withheld.exhibits(finding.GetEvidence()),
		Leads:        slices.Concat(withheld.leads(finding.GetLeads()), r.in.GetLeads()),
		Guidance:     r.in.GetGuidance(),
		Reproduction: r.reproduction,
		Withhold:     withheld.words,
		Independent:  r.subject.HeldOut != nil || r.lab.Config.Replay != nil,
		Lab:          r.lab,
		Log:          &seatLog{journal: r.journal, role: role, outside: seat.GetEngineer() == incident.External},
	}
	if role == "patch" {
		task.Rejected = rejections(r.in)
	}
	return task
}

// rejections lists the patches that the verifier turned down, and those that a person did.
func rejections(in *pb.Incident) []engineer.Rejection {
	var rejected []engineer.Rejection
	for _, attempt := range in.GetAttempts() {
		if verification := attempt.GetVerification(); verification.GetVerdict() == pb.Verdict_VERDICT_REJECTED {
			rejected = append(rejected, engineer.Rejection{Diff: attempt.GetPatch().GetDiff(), Feedback: verify.Feedback(verification)})
		} else if decision := attempt.GetDecision(); decision != nil {
			rejected = append(rejected, engineer.Rejection{Diff: attempt.GetPatch().GetDiff(), Feedback: "A person declined it. " + decision.GetComment()})
		}
	}
	return rejected
}

// history returns nil where the target has none.
func (r *run) history(ctx context.Context) source.History {
	configured, ok := r.Targets[r.in.GetFinding().GetTarget()]
	if !ok || r.subject.Commit == "" {
		return nil
	}
	history, err := configured.Source.History(ctx, r.subject.Commit)
	if err != nil {
		r.journal.Emit(incident.Note("The target's history cannot be read: %v", err))
		return source.Unreadable(err)
	}
	return history
}
