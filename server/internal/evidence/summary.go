package evidence

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/internal/review"
	"github.com/patchlane/patchlane/internal/text"
	"github.com/patchlane/patchlane/internal/wording"
)

// The bounds that keep the summary to a page.
const (
	maxListed    = 6
	maxDiffLines = 40
	maxFailure   = 1200
)

type page struct{ strings.Builder }

func (p *page) printf(format string, args ...any) { fmt.Fprintf(p, format, args...) }

// item leaves out a fact that is not known.
func (p *page) item(label, value string) {
	if value != "" {
		p.printf("- **%s:** %s\n", label, value)
	}
}

// verbatim indents someone else's lines, so that none of them is read as Markdown.
func (p *page) verbatim(lines string) {
	p.printf("    %s\n", strings.ReplaceAll(strings.TrimSuffix(text.Printable(lines), "\n"), "\n", "\n    "))
}

func summary(c Contents) string {
	in, p := c.Incident, &page{}
	v := in.GetVerification()
	p.printf("# %s\n\n**%s.**\n\n", markdown(in.GetFinding().GetTitle(), 300), Verdict(v, in.GetDecision()))
	p.item("Why", markdown(cmp.Or(v.GetReason(), in.GetOutcome().GetReason()), 400))
	p.item("Not tested", wording.Untested(v.GetSuite()))
	p.facts(c)
	p.questions(in)
	p.failure(c.Reproduction)
	if len(v.GetProofs()) > 0 {
		p.printf("\n## The proof\n\n%s", ProofTable(v, (*pb.Proof).GetDetail))
	}
	if hashes := v.GetHashes(); hashes.GetBefore() != "" {
		p.printf("\nTree hashes: before `%.12s`, after `%.12s`, after revert `%.12s`. The wall covers %s.\n",
			hashes.Before, cmp.Or(hashes.After, "none"), cmp.Or(hashes.AfterRevert, "none"), text.Count(c.Reproduction.GetWallFiles(), "file"))
	}
	if in.GetPatch() != nil {
		p.patch(in)
	}
	p.examples(v)
	p.printf("\n## Check it yourself\n\n    patchlane evidence check BUNDLE    # hashes and signature\n" +
		"    patchlane evidence rerun BUNDLE    # the whole proof again, in a sandbox\n\n" +
		"`incident.json` has every attempt and figure, and the `legs` folders have each command's output.\n")
	if c.HeldOut.Len() > 0 && !c.IncludeHeldOut {
		p.printf("The held-out files and their output are left out, so a re-run cannot repeat the legs that need them.\n")
	}
	return p.String()
}

func (p *page) facts(c Contents) {
	in := c.Incident
	p.item("Incident", fmt.Sprintf("%s on %s, %s", in.GetId(), Code(in.GetFinding().GetTarget()), wording.Of(in.GetState())))
	base := fmt.Sprintf("tree `%.12s`", c.Base.Digest())
	if commit := in.GetBase().GetCommit(); commit != "" {
		base += fmt.Sprintf(", commit `%.12s`", commit)
	}
	if in.GetBase().GetDirty() {
		base += " with uncommitted changes"
	}
	p.item("Base", base)
	p.item("Reproducer", Listed(c.Reproduction.GetTests()))
	if author := c.Reproduction.GetAuthor(); author != "" {
		p.item("Reproducer written by", Code(author))
	}
	p.sharedModels(in.GetSeats())
	if impact := in.GetImpact(); impact.GetTransactions() > 0 {
		p.item("Impact", wording.Impact(impact))
	}
	if d := in.GetDecision(); d != nil {
		verb := map[bool]string{true: "approved", false: "declined"}[d.Approved]
		p.item("Decision", fmt.Sprintf("%s by %s at %s. %s", verb, Code(d.Caller), d.Time.AsTime().Format(time.RFC3339), markdown(d.Comment, 300)))
	}
	if attempts := in.GetAttempts(); len(attempts) > 0 {
		p.item("Work", fmt.Sprintf("%s, the last by %s", text.Count(len(attempts), "attempt"), Code(attempts[len(attempts)-1].Engineer)))
		p.item("Models used", wording.Tokens(in.GetSpend()))
	}
	var isolation, toolchains []string
	for _, s := range in.GetSandboxes() {
		isolation = append(isolation, fmt.Sprintf("%s; network: %s; limits: %s", s.Backend, s.Network, s.Limits))
		toolchains = append(toolchains, s.Toolchain)
	}
	p.item("Isolation", markdown(distinct(isolation), 500))
	p.item("Toolchain", markdown(distinct(toolchains), 300))
}

// questions lists them all, since an approver must name each.
func (p *page) questions(in *pb.Incident) {
	questions := in.GetVerification().GetQuestions()
	if len(questions) > 0 {
		p.printf("\n## Questions for a person\n\n")
	}
	for _, question := range questions {
		answer := "open"
		if by := review.AnsweredBy(question, in.GetDecision()); by != "" {
			answer = "accepted by " + Code(by)
		}
		p.item(Code(wording.Test(question.GetName()))+", "+answer, markdown(question.GetMessage(), 400))
	}
}

func (p *page) failure(reproduction *pb.Reproduction) {
	if failure := strings.TrimSpace(reproduction.GetFailure()); failure != "" {
		p.printf("\n## The failure\n\n")
		p.verbatim(text.Clip(failure, maxFailure))
	}
}

// sharedModels warns of a model that filled several roles, since its mistakes would agree with each other.
func (p *page) sharedModels(engineers []*pb.Seat) {
	roles := map[string][]string{}
	for _, who := range engineers {
		if who.Model != "" && !slices.Contains(roles[who.Model], who.Role) {
			roles[who.Model] = append(roles[who.Model], who.Role)
		}
	}
	for _, model := range slices.Sorted(maps.Keys(roles)) {
		if len(roles[model]) > 1 {
			p.item("Shared model", fmt.Sprintf("%s filled the roles %s, so their work is not independent", Code(model), Listed(roles[model])))
		}
	}
}

func (p *page) patch(in *pb.Incident) {
	patch := in.GetPatch()
	p.printf("\n## The patch\n\n")
	p.item("Changes", fmt.Sprintf("+%d −%d in %s", patch.AddedLines, patch.RemovedLines, Listed(patch.Files)))
	p.item("SHA-256", "`"+patch.Sha256+"`")
	p.item("Root cause, in its author's unchecked words", markdown(in.GetReport().GetRootCause(), 500))
	flags := in.GetVerification().GetFlags()
	for _, flag := range flags[:min(len(flags), maxListed)] {
		p.item("Look at "+Code(wording.Place(flag.Path, flag.Line)), markdown(flag.Message, 200))
	}
	if len(flags) > maxListed {
		p.item("More to look at", fmt.Sprintf("%d in `incident.json`", len(flags)-maxListed))
	}
	name, diff := patchFile, patch.Diff
	if written := patch.GetDependency(); written != nil {
		name, diff = sourceDiffFile, written.GetSourceDiff()
		p.item("Dependency", fmt.Sprintf("%s was open to the patch. `%s` is the change to its source, and `%s` the form in which that is delivered",
			Code(written.GetName()+" "+written.GetVersion()), sourceDiffFile, patchFile))
	}
	if strings.Count(diff, "\n") <= maxDiffLines && len(diff) < 4000 {
		p.printf("\nThe whole of `%s`:\n\n", name)
		p.verbatim(diff)
	}
}

func distinct(values []string) string {
	slices.Sort(values)
	return strings.Join(slices.DeleteFunc(slices.Compact(values), func(s string) bool { return s == "" }), " / ")
}
