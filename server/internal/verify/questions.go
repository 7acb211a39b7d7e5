package verify

import (
	"slices"
	"strings"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/internal/text"
	"github.com/patchlane/patchlane/server/internal/tree"
	"github.com/patchlane/patchlane/server/internal/verify/internal/measure"
	"github.com/patchlane/patchlane/server/internal/verify/proof"
)

// tidyQuestions bounds each question's text, and makes one of those that share a name. None is left
// out, since nobody could then answer it.
func tidyQuestions(questions []*pb.Question) []*pb.Question {
	const withEvidence = 50
	var tidy []*pb.Question
	byName := map[string]*pb.Question{}
	for _, question := range questions {
		question.Name, question.Path = text.Line(question.Name, 1000), text.Clip(question.Path, tree.MaxPathBytes)
		first := byName[question.Name]
		switch {
		case first == nil:
			byName[question.Name], tidy = question, append(tidy, question)
		case first.Message != question.Message:
			first.Message += " " + question.Message
			first.Evidence += "\n" + question.Evidence
		}
	}
	for i, question := range tidy {
		question.Message = text.Line(text.Clip(question.Message, 4<<10), 1000)
		question.Evidence = text.Clip(strings.TrimSpace(question.Evidence), measure.MaxShownBytes)
		if i >= withEvidence {
			question.Evidence = ""
		}
	}
	return tidy
}

// Accept records that a person answered the questions which these names mean. A patch that needs
// review is verified once none is open.
func Accept(verification *pb.Verification, names []string, by string) {
	for _, question := range verification.GetQuestions() {
		if question.GetAcceptedBy() == "" && slices.ContainsFunc(names, func(name string) bool { return Answers(name, question) }) {
			question.AcceptedBy = by
		}
	}
	if verification.GetVerdict() == pb.Verdict_VERDICT_NEEDS_REVIEW {
		decideByQuestions(verification, "independent evidence")
	}
}

// Answers reports whether a name that a person typed means a question. A test also goes by its file, by
// a test that holds it, and by its title without its package or class.
func Answers(name string, question *pb.Question) bool {
	name = strings.TrimPrefix(name, "./")
	if name == question.GetName() {
		return true
	}
	isAboutTests := question.GetKind() == proof.ChangedTest || question.GetKind() == proof.UnsettledTest
	if name == "" || !isAboutTests || question.GetName() == question.GetPath() {
		return false
	}
	if name == question.GetPath() {
		return true
	}
	typed, whole := nameParts(name), nameParts(question.GetName())
	// The name must reach past the test's folders and file, or "tests" would mean them all.
	place := 0
	if location, _, found := strings.Cut(question.GetName(), ":"); found {
		place = len(nameParts(location))
	}
	for end := max(len(typed), place+1); len(typed) > 0 && end <= len(whole); end++ {
		if slices.Equal(whole[end-len(typed):end], typed) {
			return true
		}
	}
	return false
}

// nameParts splits a test's name where runners join its parts. Some print a title's spaces as underscores.
func nameParts(name string) []string {
	name = strings.ReplaceAll(strings.ReplaceAll(name, " > ", "/"), " ", "_")
	return strings.FieldsFunc(name, func(r rune) bool { return strings.ContainsRune("/:.#[]", r) })
}
