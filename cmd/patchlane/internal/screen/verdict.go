package screen

import (
	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/internal/review"
	"github.com/patchlane/patchlane/internal/text"
	"github.com/patchlane/patchlane/internal/wording"
)

// seeVerdict stands in a table for the verdict's reason, which is given once.
const seeVerdict = "see the verdict"

// Judgement writes a verdict after a label, with its reason and what it does not cover.
func (s *Screen) Judgement(label string, v *pb.Verification) {
	verdict := Verdict(v.Verdict, v.Strength)
	s.Line(Bold.Of(label), verdict.Style.bold().Of(verdict.Text))
	s.Paragraph(Plain, v.Reason)
	if untested := wording.Untested(v.Suite); untested != "" {
		s.Paragraph(Warn, untested+".")
	}
	if review.Ready(v.Verdict) && v.Strength != pb.Strength_STRENGTH_INDEPENDENT {
		s.Paragraph(Warn, "Visible tests alone cannot tell a fix from a patch fitted to them, so read the diff.")
	}
}

// Questions writes each question, and who answered it. decision may be nil.
func (s *Screen) Questions(questions []*pb.Question, decision *pb.Decision) {
	for _, question := range questions {
		answer := Warn.Of("  open")
		if by := review.AnsweredBy(question, decision); by != "" {
			answer = Good.Of("  accepted by " + by)
		}
		s.Heading("Question: "+wording.Test(question.Name), answer)
		s.Paragraph(Plain, question.Message)
		if place := wording.Place(question.Path, question.Line); place != "" && place != question.Name {
			s.Paragraph(Plain, "See "+place)
		}
		s.Paragraph(Faint, question.Evidence)
	}
}

// HowToAnswer keeps the flags on one line, to be copied.
func (s *Screen) HowToAnswer(open []*pb.Question) {
	if len(open) == 0 {
		return
	}
	var flags []string
	for _, question := range open {
		flags = append(flags, "--accept", wording.Test(question.Name))
	}
	s.Line(Plain.Of("  If that is meant, a person answers with: "), Bold.Of(oneLine(text.ShellWords(flags...))))
}
