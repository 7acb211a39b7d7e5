package pipeline

import (
	"context"
	"fmt"
	"slices"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/internal/review"
	"github.com/patchlane/patchlane/server/internal/incident"
	"github.com/patchlane/patchlane/server/internal/refusal"
	"github.com/patchlane/patchlane/server/internal/store"
	"github.com/patchlane/patchlane/server/internal/verify"
)

// Decide approves or rejects an incident's patch. accept has the names with which an approver answers
// its questions.
func (p *Pipeline) Decide(ctx context.Context, id string, decision *pb.Decision, accept []string, deferLater bool) (in *pb.Incident, err error) {
	action := "reject"
	if decision.GetApproved() {
		action = "approve"
	}
	err = p.Store.Act(ctx, decision.GetCaller(), action, func(tx *store.Tx, entry *store.AuditEntry) (err error) {
		in, err = tx.Update(ctx, id, func(c *incident.Change) error {
			verification := c.Incident.GetVerification()
			decision.Accepted = review.Names(answered(review.Open(verification, nil), accept))
			if err := c.Decide(decision, deferLater); err != nil {
				return err
			}
			if unused := unusedAnswers(accept, verification); len(unused) > 0 {
				return refusal.Invalid("UNKNOWN_QUESTION", "accept names %q, which is no question about this patch; read the incident again", unused[0])
			}
			return nil
		})
		entry.Subject, entry.Detail = id, withAnswers(decision.GetPatchSha256(), decision.GetAccepted())
		return err
	})
	return in, err
}

// answerInAdvance applies the answers that came with the finding.
func (r *run) answerInAdvance(verification *pb.Verification) {
	verify.Accept(verification, r.in.GetAccepted(), r.in.GetReporter())
	// Only a chain that ran to its end has asked all its questions.
	if review.Ready(verification.GetVerdict()) {
		for _, name := range unusedAnswers(r.in.GetAccepted(), verification) {
			r.journal.Emit(incident.Note("Accepting %q did nothing: it names no question about this patch", name))
		}
	}
}

// answered returns the questions that one of the names answers.
func answered(questions []*pb.Question, names []string) []*pb.Question {
	return slices.DeleteFunc(slices.Clone(questions), func(question *pb.Question) bool {
		return !slices.ContainsFunc(names, func(name string) bool { return verify.Answers(name, question) })
	})
}

// unusedAnswers returns the names that answer none of a verification's questions.
func unusedAnswers(names []string, verification *pb.Verification) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		return len(answered(verification.GetQuestions(), []string{name})) > 0
	})
}

// withAnswers adds to an audit entry's detail what its caller accepted.
func withAnswers(detail string, accepted []string) string {
	if len(accepted) == 0 {
		return detail
	}
	return fmt.Sprintf("%s accepting %q", detail, accepted)
}
