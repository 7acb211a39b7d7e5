package change

import (
	"cmp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/patchlane/patchlane/cmd/patchlane/internal/screen"
	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/internal/text"
	"github.com/patchlane/patchlane/internal/wording"
)

const seeMore = ": --verbose shows all"

// Show writes the result for a person, short enough for one screen, with the verdict last. commit
// is a pull request's, or empty.
func (r Result) Show(out *screen.Screen, commit string) {
	out.Line()
	if measured := r.measured(); measured != "" {
		out.Line(screen.Good.Of("  ✓ "), screen.Plain.Of(measured))
	}
	out.Proofs(&pb.Verification{Reason: r.Reason, Proofs: slices.DeleteFunc(slices.Clone(r.Proofs), func(proof *pb.Proof) bool {
		return proof.Status == pb.ProofStatus_PROOF_STATUS_HELD || proof.Status == pb.ProofStatus_PROOF_STATUS_NOT_RUN
	})})
	for _, line := range r.output(10) {
		out.Line(screen.Faint.Of("    | " + line))
	}
	flags, more := first(r.Flags, 2, "flag")
	for _, flag := range flags {
		out.Line(screen.Warn.Of("  ! "), screen.Plain.Of(flagLine(flag)))
	}
	if more != "" {
		out.Line(screen.Faint.Of("    " + more + seeMore))
	}
	r.showExamples(out)
	r.showQuestions(out)
	r.ShowVerdict(out, commit)
}

// ShowVerdict writes the verdict alone, and how to answer its questions.
func (r Result) ShowVerdict(out *screen.Screen, commit string) {
	out.Line()
	out.Judgement("Verdict: ", r.Verification)
	if open := r.open(); commit == "" {
		out.HowToAnswer(open)
	} else if len(open) > 0 {
		out.Paragraph(screen.Plain, "If that is meant, a maintainer other than the author posts this comment, and runs the check again:")
		for _, question := range open {
			out.Line(screen.Bold.Of("  " + Comment{Commit: commit}.answer(wording.Test(question.Name))))
		}
	}
	if r.NoFix {
		out.Paragraph(screen.Plain, "A fix needs a test that fails without it.")
	} else if r.Verdict == pb.Verdict_VERDICT_INCONCLUSIVE {
		out.Paragraph(screen.Faint, "This says nothing about the change.")
	}
}

func flagLine(flag *pb.Flag) string {
	return text.Line(cmp.Or(wording.Place(flag.GetPath(), flag.GetLine()), flag.GetKind())+": "+flag.GetMessage(), 200)
}

func (r Result) showExamples(out *screen.Screen) {
	search := text.Line(strings.Join(wording.ExampleSearch(r.ExampleSearch), " "), 200)
	if len(r.Examples) == 0 && search == "" {
		return
	}
	out.Heading("Examples", screen.Faint.Of("  "+search))
	for _, example := range r.Examples {
		style := screen.Bad
		if example.Kind == pb.ExampleKind_EXAMPLE_KIND_CHANGED || example.Kind == pb.ExampleKind_EXAMPLE_KIND_AS_BEFORE {
			style = screen.Plain
		}
		out.Line(style.Of("  " + exampleWithin(example, out.Width()-2)))
	}
}

// exampleWithin gives up an example's origin, and then the middle of its parts, to stay on one line.
func exampleWithin(e *pb.Example, width int) string {
	line := exampleLine(e)
	for limit := 80; width > 0 && utf8.RuneCountInString(line) > width && limit >= 16; limit-- {
		short := shortened(e, limit)
		line = wording.Of(e.Kind) + ": " + wording.ExampleCall(short) + ": " + wording.ExampleResult(short)
	}
	return line
}

func (r Result) showQuestions(out *screen.Screen) {
	questions := slices.Clone(r.Questions)
	slices.SortStableFunc(questions, func(a, b *pb.Question) int { return cmp.Compare(a.AcceptedBy, b.AcceptedBy) }) // The open ones first.
	questions, more := first(questions, 3, "question")
	for i, question := range questions {
		brief := &pb.Question{Name: question.Name, Message: question.Message, Path: question.Path, Line: question.Line, AcceptedBy: question.AcceptedBy}
		if len(r.Questions) == 1 && question.AcceptedBy == "" {
			brief.Evidence = strings.Join(ends(question.Evidence, 5), "\n")
		}
		questions[i] = brief
	}
	out.Questions(questions, nil)
	if more != "" {
		out.Line(screen.Faint.Of("  " + more + seeMore))
	}
}
