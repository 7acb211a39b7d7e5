package pipeline

import (
	"context"
	"fmt"
	"strings"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/internal/text"
	"github.com/patchlane/patchlane/internal/wording"
	"github.com/patchlane/patchlane/server/internal/engineer"
	"github.com/patchlane/patchlane/server/internal/incident"
	"github.com/patchlane/patchlane/server/internal/verify"
)

// maxNotesTold bounds the flags, and the questions, that an engineer is told of.
const maxNotesTold = 10

// EngineerStatus returns as much of where an incident stands as its engineer may know.
func (p *Pipeline) EngineerStatus(ctx context.Context, id string) (engineer.Status, error) {
	in, err := p.Store.Incident(ctx, id)
	if err != nil {
		return engineer.Status{}, err
	}
	status := engineer.Status{
		NeedsReproducer: in.GetFinding().GetReproducer() == nil,
		NeedsChanged:    in.GetRun() > 1 || p.writtenByEngineer(in.GetReproduction()),
	}
	if outcome := outcomeForEngineer(in); outcome != "" {
		withheld := newRedactor(in.GetFinding().GetTransactions()).sparing(testNames(in), in.GetPatch().GetFiles())
		status.Outcome = withheld.words(outcome)
	}
	return status, nil
}

// writtenByEngineer is false for a reproducer that a caller brought, and so has already.
func (p *Pipeline) writtenByEngineer(reproduction *pb.Reproduction) bool {
	return p.Engineers[reproduction.GetAuthor()] != nil
}

// outcomeForEngineer is empty while the incident may still need one. It leaves out the outcome's own
// reason, which can name a held-out test.
func outcomeForEngineer(in *pb.Incident) string {
	ended := fmt.Sprintf("The incident ended as %s. Nothing more is needed from you unless it is retried.", wording.Of(in.GetState()))
	verification := in.GetVerification()
	switch state := in.GetState(); {
	case state == incident.AwaitingApproval || state == incident.Resolved:
		return describeProven(verification)
	case state == incident.AwaitingReproducer && in.GetOutcome() != nil:
		return "No reproducer was accepted, so the incident waits for a person. Nothing more is needed from you unless it is retried."
	case state == incident.Unfixed && verification != nil:
		return text.Clip(verify.Feedback(verification), 6<<10) + "\nNo attempts are left. " + ended
	case state == incident.Inconclusive && verification.GetVerdict() == pb.Verdict_VERDICT_INCONCLUSIVE:
		return text.Clip(verify.Feedback(verification), 6<<10) + "\n" + ended
	case state == incident.Unfixed || state == incident.Inconclusive || state == incident.Declined || state == incident.Cancelled:
		return ended
	}
	return ""
}

func describeProven(verification *pb.Verification) string {
	lines := []string{"A patch was verified."}
	if verification.GetVerdict() == pb.Verdict_VERDICT_NEEDS_REVIEW {
		lines = []string{"No proof failed, but the patch needs review: only a person can answer its questions."}
	}
	lines = append(lines, "Its strength: "+wording.Of(verification.GetStrength())+".")
	var questions, flags []string
	for _, question := range verification.GetQuestions() {
		if question.GetAcceptedBy() == "" {
			questions = append(questions, question.GetName()+": "+question.GetMessage())
		}
	}
	for _, flag := range verification.GetFlags() {
		flags = append(flags, strings.TrimSpace(flag.GetKind()+" "+wording.Place(flag.GetPath(), flag.GetLine()))+": "+flag.GetMessage())
	}
	lines = append(lines, bulleted("open question", questions)...)
	lines = append(lines, bulleted("flag", flags)...)
	return strings.Join(append(lines, "Nothing more is needed from you: the decision is a person's."), "\n")
}

func bulleted(noun string, notes []string) []string {
	if len(notes) == 0 {
		return nil
	}
	lines := []string{text.Count(len(notes), noun) + ":"}
	for _, note := range notes[:min(len(notes), maxNotesTold)] {
		lines = append(lines, "- "+text.Line(note, 300))
	}
	return lines
}
