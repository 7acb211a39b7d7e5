package pipeline

import (
	"context"
	"fmt"
	"slices"
	"strings"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/server/internal/engineer"
	"github.com/patchlane/patchlane/server/internal/incident"
	"github.com/patchlane/patchlane/server/internal/source"
	"github.com/patchlane/patchlane/server/internal/store"
	"github.com/patchlane/patchlane/server/internal/verify"
)

// task records who fills a role, and returns all that they may know.
func (r *run) task(role string, who *pb.Seat) *engineer.Task {
	r.journal.add(func(_ context.Context, _ *store.Tx, c *incident.Change) error {
		c.AssignRole(role, who)
		return nil
	})
	finding := r.in.GetFinding()
	withheld := newRedactor(finding.GetTransactions()).sparing(testNames(r.in), r.lab.Base.Paths())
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
		Log:          &engineerLog{journal: r.journal, role: role, outside: who.GetEngineer() == incident.External},
	}
	if role == "patch" {
		task.Rejected = rejections(r.in)
		task.AttemptsLeft = r.tries() - attemptsMade(r.in, who.GetEngineer())
	}
	return task
}

// attemptsMade counts an engineer's attempts in the current run.
func attemptsMade(in *pb.Incident, name string) (made int) {
	for _, attempt := range in.GetAttempts() {
		if attempt.GetRun() == in.GetRun() && attempt.GetEngineer() == name {
			made++
		}
	}
	return made
}

// testNames lists the visible tests that an engineer may be told of: each by its id, and by the end
// of it, which is how runners print it.
func testNames(in *pb.Incident) []string {
	ids := slices.Clone(in.GetReproduction().GetTests())
	for _, attempt := range in.GetAttempts() {
		ids = append(ids, attempt.GetVerification().GetSuite().GetBroken()...)
	}
	names := slices.Clone(ids)
	for _, id := range ids {
		names = append(names, id[strings.LastIndex(id, ":")+1:])
	}
	return names
}

// rejections lists the patches that the verifier turned down, and those that a person did.
func rejections(in *pb.Incident) []engineer.Rejection {
	var rejected []engineer.Rejection
	for _, attempt := range in.GetAttempts() {
		if verification := attempt.GetVerification(); verification.GetVerdict() == pb.Verdict_VERDICT_REJECTED {
			rejected = append(rejected, engineer.Rejection{Diff: writtenDiff(attempt.GetPatch()), Feedback: verify.Feedback(verification)})
		} else if decision := attempt.GetDecision(); decision != nil {
			rejected = append(rejected, engineer.Rejection{Diff: writtenDiff(attempt.GetPatch()), Feedback: "A person declined it. " + decision.GetComment()})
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
	if opened := r.lab.Config.Opened; opened != nil {
		return source.Unreadable(fmt.Errorf("no commit has the source of %s", opened.Name))
	}
	history, err := configured.Source.History(ctx, r.subject.Commit)
	if err != nil {
		r.journal.Emit(incident.Note("The target's history cannot be read: %v", err))
		return source.Unreadable(err)
	}
	return history
}
