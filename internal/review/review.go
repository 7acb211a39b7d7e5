// Package review reads from a verification what is left for a person to judge.
package review

import (
	"slices"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
)

// Ready reports whether every proof held, so that the patch goes to a person.
func Ready(verdict pb.Verdict) bool {
	return verdict == pb.Verdict_VERDICT_VERIFIED || verdict == pb.Verdict_VERDICT_NEEDS_REVIEW
}

// AnsweredBy names whoever answered a question, in advance or with the decision, which may be nil.
// It is empty for an open question.
func AnsweredBy(question *pb.Question, decision *pb.Decision) string {
	if slices.Contains(decision.GetAccepted(), question.GetName()) {
		return decision.GetCaller()
	}
	return question.GetAcceptedBy()
}

// Open returns the questions that nobody has answered.
func Open(verification *pb.Verification, decision *pb.Decision) []*pb.Question {
	return slices.DeleteFunc(slices.Clone(verification.GetQuestions()), func(question *pb.Question) bool {
		return AnsweredBy(question, decision) != ""
	})
}

// Names returns what an approval calls each question.
func Names(questions []*pb.Question) []string {
	names := make([]string, len(questions))
	for i, question := range questions {
		names[i] = question.GetName()
	}
	return names
}

// Cleared reports whether an incident's patch may be applied: every proof held, and no question is open.
func Cleared(in *pb.Incident) bool {
	verification := in.GetVerification()
	return Ready(verification.GetVerdict()) && len(Open(verification, in.GetDecision())) == 0
}
