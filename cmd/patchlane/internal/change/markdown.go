package change

import (
	"fmt"
	"regexp"
	"strings"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/internal/review"
	"github.com/patchlane/patchlane/internal/text"
	"github.com/patchlane/patchlane/internal/wording"
	"github.com/patchlane/patchlane/server"
)

// MaxCommentLines leaves room for the hidden line that marks a comment as ours.
const MaxCommentLines = 29

// Comment is where a result will be read. Its fields are trusted.
type Comment struct {
	// Commit is the pull request's newest. Without one, questions are answered with --accept.
	Commit      string
	EvidenceURL string
	ReportOnly  bool
}

// Markdown writes the result as a comment. Whatever may come from the change is inside code, where no
// host makes a mention, a link or markup of it, and never starts a line, where GitLab reads commands.
func (r Result) Markdown(c Comment) string {
	lines := []string{"### Patchlane: " + r.headline(), "", code(text.Ends(r.GetReason(), 400)), "", r.facts(c)}
	questions, more := first(r.open(), 3, "question")
	if len(questions) > 0 {
		lines = append(lines, "", "**Questions.** "+c.howToAnswer())
	}
	for _, question := range questions {
		lines = append(lines, "- "+code(text.Ends(question.GetMessage(), 300))+"<br>"+code(c.answer(wording.Test(question.GetName()))))
	}
	if more != "" {
		lines = append(lines, "- "+more+", shown once these are answered")
	}
	lines = append(lines, block("Output", r.output(8))...)

	// A block takes four lines of its own, and one may have to count the rest.
	examples, more := first(r.GetExamples(), max(MaxCommentLines-len(lines)-5, 0), "example")
	var rows []string
	for _, example := range examples {
		rows = append(rows, exampleLine(example))
	}
	if more != "" {
		rows = append(rows, more)
	}
	return strings.Join(append(lines, block("Examples", rows)...), "\n") + "\n"
}

func (r Result) headline() string {
	if r.NoFix {
		return "no bug fix to judge"
	}
	return wording.Verdict(r.GetVerdict(), r.GetStrength())
}

func (r Result) facts(c Comment) string {
	var facts []string
	add := func(applies bool, sentence string) {
		if applies && sentence != "" {
			facts = append(facts, sentence+".")
		}
	}
	add(c.Commit != "", "Commit "+c.Commit)
	add(true, r.measured())
	add(true, wording.Untested(r.GetSuite()))
	answered := len(r.GetQuestions()) - len(review.Open(r.Verification, nil))
	add(answered > 0, text.Count(answered, "question")+" answered")
	add(len(r.GetFlags()) > 0, text.Count(len(r.GetFlags()), "place")+" flagged for a closer look")
	add(r.visibleOnly(), "Visible tests cannot tell a fix from a patch fitted to them, so read the diff")
	add(r.GetVerdict() == pb.Verdict_VERDICT_INCONCLUSIVE, "This says nothing about the change")
	add(c.ReportOnly, "This check only reports, and blocks nothing")
	add(c.EvidenceURL != "" && !r.NoFix, "[Evidence]("+c.EvidenceURL+")")
	return strings.Join(facts, " ")
}

func (c Comment) howToAnswer() string {
	if c.Commit == "" {
		return "If that is meant, a person verifies again with the flag under it."
	}
	return "If that is meant, a maintainer other than the author posts the line under it as a comment, and runs the check again."
}

func (c Comment) answer(name string) string {
	name = text.Clip(name, 4096) // The contract allows no longer one.
	if c.Commit == "" {
		return text.Line(text.ShellWords("--accept", name), 5000)
	}
	return server.AnswerLine(c.Commit, name)
}

var backticks = regexp.MustCompile("`+")

// fence returns a run of backticks that nothing in content can close.
func fence(content string, least int) string {
	for _, run := range backticks.FindAllString(content, -1) {
		least = max(least, len(run)+1)
	}
	return strings.Repeat("`", least)
}

// code takes one printable line.
func code(line string) string {
	if line == "" {
		return ""
	}
	if strings.Contains(line, "`") {
		line = " " + line + " "
	}
	return fence(line, 1) + line + fence(line, 1)
}

// block takes printable lines.
func block(title string, lines []string) []string {
	if len(lines) == 0 {
		return nil
	}
	edge := fence(strings.Join(lines, "\n"), 3)
	all := []string{"", fmt.Sprintf("**%s**", title), edge + "text"}
	for _, line := range lines {
		all = append(all, " "+line)
	}
	return append(all, edge)
}
