package evidence

import (
	"fmt"
	"strings"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/internal/review"
	"github.com/patchlane/patchlane/internal/text"
	"github.com/patchlane/patchlane/internal/wording"
)

var markdownEscaper = strings.NewReplacer(
	`\`, `\\`, "`", "\\`", "*", `\*`, "[", `\[`, "]", `\]`, "<", "&lt;", ">", "&gt;", "|", `\|`, "&", "&amp;", "~", `\~`)

// markdown keeps someone else's words on one line, as plain text.
func markdown(s string, limit int) string { return markdownEscaper.Replace(text.Ends(s, limit)) }

// Code writes someone else's words as a Markdown code span, where nothing links or mentions.
func Code(s string) string {
	return "`" + strings.ReplaceAll(text.Line(s, 200), "`", "'") + "`"
}

// Verdict states a verdict to someone who has not used Patchlane, as a sentence with no full stop.
// decision may be nil.
func Verdict(v *pb.Verification, decision *pb.Decision) string {
	verdict, open := "Verified", len(review.Open(v, decision))
	if open > 0 {
		verdict = fmt.Sprintf("Needs review, with %s. Otherwise verified", text.Count(open, "open question"))
	}
	switch {
	case v.GetVerdict() == pb.Verdict_VERDICT_REJECTED:
		return "Rejected"
	case v.GetVerdict() == pb.Verdict_VERDICT_INCONCLUSIVE:
		return "Inconclusive, which says nothing about the patch"
	case !review.Ready(v.GetVerdict()):
		return "No patch was judged"
	case v.GetStrength() == pb.Strength_STRENGTH_INDEPENDENT:
		return verdict + ", with independent proof"
	}
	return verdict + " by visible tests only, which cannot tell a fix from a patch fitted to them"
}

// ProofTable lists every proof, the missing ones too, as Markdown. detail gives the last column.
func ProofTable(v *pb.Verification, detail func(*pb.Proof) string) string {
	table := "| Proof | Result | Detail |\n|---|---|---|\n"
	for _, proof := range v.GetProofs() {
		table += fmt.Sprintf("| %s | %s | %s |\n", markdown(proof.Title, 100), wording.Of(proof.Status), markdown(detail(proof), 200))
	}
	return table
}

// Listed names the first few of a list, as Markdown.
func Listed(names []string) string {
	var shown []string
	for _, name := range names[:min(len(names), maxListed)] {
		shown = append(shown, Code(wording.Test(name)))
	}
	if len(names) > maxListed {
		shown = append(shown, fmt.Sprintf("and %d more", len(names)-maxListed))
	}
	return strings.Join(shown, ", ")
}
