package evidence

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/internal/text"
)

// The bounds that keep the summary to a page.
const (
	maxListed    = 6
	maxDiffLines = 40
)

var markdownEscaper = strings.NewReplacer(
	`\`, `\\`, "`", "\\`", "*", `\*`, "[", `\[`, "]", `\]`, "<", "&lt;", ">", "&gt;", "|", `\|`, "&", "&amp;", "~", `\~`)

// markdown keeps someone else's words on one line, as plain text.
func markdown(s string, limit int) string { return markdownEscaper.Replace(text.Line(s, limit)) }

// Code writes someone else's words as a Markdown code span, where nothing links or mentions.
func Code(s string) string {
	return "`" + strings.ReplaceAll(text.Line(s, 200), "`", "'") + "`"
}

// Words writes a value of the contract's enums as prose: PROOF_STATUS_NOT_RUN is "not run".
func Words(value fmt.Stringer, prefix string) string {
	return strings.ReplaceAll(strings.ToLower(strings.TrimPrefix(value.String(), prefix)), "_", " ")
}

func proofName(kind pb.ProofKind) string {
	return cmp.Or(map[pb.ProofKind]string{
		pb.ProofKind_PROOF_KIND_RED:          "Fails before the patch",
		pb.ProofKind_PROOF_KIND_IN_BOUNDS:    "Patch is in bounds",
		pb.ProofKind_PROOF_KIND_GREEN:        "Passes with the patch",
		pb.ProofKind_PROOF_KIND_SUITE:        "Other tests still pass",
		pb.ProofKind_PROOF_KIND_HELD_OUT:     "Held-out tests pass",
		pb.ProofKind_PROOF_KIND_RUN_WAS_REAL: "The run was real",
		pb.ProofKind_PROOF_KIND_REPLAY:       "Replayed traffic agrees",
		pb.ProofKind_PROOF_KIND_RED_AGAIN:    "Fails again when reverted",
	}[kind], Words(kind, "PROOF_KIND_"))
}

// Verdict states a verdict together with its strength.
func Verdict(v *pb.Verification) string {
	switch {
	case v.GetVerdict() == pb.Verdict_VERDICT_REJECTED:
		return "Rejected"
	case v.GetVerdict() == pb.Verdict_VERDICT_INCONCLUSIVE:
		return "Inconclusive, which says nothing about the patch"
	case v.GetVerdict() != pb.Verdict_VERDICT_VERIFIED:
		return "No patch was judged"
	case v.GetStrength() == pb.Strength_STRENGTH_INDEPENDENT:
		return "Verified, with independent proof"
	}
	return "Verified by visible tests only, which cannot tell a fix from a patch fitted to them"
}

// ProofTable lists every proof, the missing ones too, as Markdown. detail gives the last column.
func ProofTable(v *pb.Verification, detail func(*pb.Proof) string) string {
	table := "| Proof | Result | Detail |\n|---|---|---|\n"
	for _, proof := range v.GetProofs() {
		table += fmt.Sprintf("| %s | %s | %s |\n", proofName(proof.Kind), Words(proof.Status, "PROOF_STATUS_"), markdown(detail(proof), 200))
	}
	return table
}

type page struct{ strings.Builder }

func (p *page) printf(format string, args ...any) { fmt.Fprintf(p, format, args...) }

// item leaves out a fact that is not known.
func (p *page) item(label, value string) {
	if value != "" {
		p.printf("- **%s:** %s\n", label, value)
	}
}

func summary(c Contents) string {
	in, p := c.Incident, &page{}
	v := in.GetVerification()
	p.printf("# %s\n\n**%s.**\n\n", markdown(in.GetFinding().GetTitle(), 300), Verdict(v))
	p.item("Why", markdown(cmp.Or(v.GetReason(), in.GetOutcome().GetReason()), 400))
	p.facts(c)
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
	p.item("Incident", fmt.Sprintf("%s on %s, %s", in.GetId(), Code(in.GetFinding().GetTarget()), Words(in.GetState(), "INCIDENT_STATE_")))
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
	p.item("Failure", markdown(c.Reproduction.GetIdentity(), 300))
	if impact := in.GetImpact(); impact.GetTransactions() > 0 {
		p.item("Impact", fmt.Sprintf("%s in %s, from %s", text.Dollars(impact.AmountCents), text.Count(impact.Transactions, "transaction"), text.Count(impact.Customers, "customer")))
	}
	if d := in.GetDecision(); d != nil {
		verb := map[bool]string{true: "approved", false: "declined"}[d.Approved]
		p.item("Decision", fmt.Sprintf("%s by %s at %s. %s", verb, Code(d.Caller), d.Time.AsTime().Format(time.RFC3339), markdown(d.Comment, 300)))
	}
	if attempts := in.GetAttempts(); len(attempts) > 0 {
		p.item("Work", fmt.Sprintf("%s, the last by %s%s", text.Count(len(attempts), "attempt"), Code(attempts[len(attempts)-1].Engineer), spend(in.GetSpend())))
	}
	var isolation, toolchains []string
	for _, s := range in.GetSandboxes() {
		isolation = append(isolation, fmt.Sprintf("%s; network: %s; limits: %s", s.Backend, s.Network, s.Limits))
		toolchains = append(toolchains, s.Toolchain)
	}
	p.item("Isolation", markdown(distinct(isolation), 500))
	p.item("Toolchain", markdown(distinct(toolchains), 300))
}

// sharedModels warns of a model that filled several roles, since its mistakes would agree with each other.
func (p *page) sharedModels(seats []*pb.Seat) {
	roles := map[string][]string{}
	for _, seat := range seats {
		if seat.Model != "" && !slices.Contains(roles[seat.Model], seat.Role) {
			roles[seat.Model] = append(roles[seat.Model], seat.Role)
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
		p.item("Look at "+Code(strings.TrimSuffix(fmt.Sprintf("%s:%d", flag.Path, flag.Line), ":0")), markdown(flag.Message, 200))
	}
	if len(flags) > maxListed {
		p.item("More to look at", fmt.Sprintf("%d in `incident.json`", len(flags)-maxListed))
	}
	if lines := strings.Split(strings.TrimSuffix(text.Printable(patch.Diff), "\n"), "\n"); len(lines) <= maxDiffLines && len(patch.Diff) < 4000 {
		p.printf("\nThe whole of `%s`:\n\n    %s\n", patchFile, strings.Join(lines, "\n    "))
	}
}

func spend(s *pb.Spend) string {
	switch tokens := s.GetInputTokens() + s.GetOutputTokens(); {
	case tokens == 0:
		return ""
	case s.CostUnknown:
		return fmt.Sprintf("; %s at an unknown cost", text.Count(tokens, "token"))
	default:
		return fmt.Sprintf("; %s for %s", text.Count(tokens, "token"), text.Dollars((s.CostMicros+5000)/10000))
	}
}

func distinct(values []string) string {
	slices.Sort(values)
	return strings.Join(slices.DeleteFunc(slices.Compact(values), func(s string) bool { return s == "" }), " / ")
}

// Listed names the first few of a list, as Markdown.
func Listed(names []string) string {
	var shown []string
	for _, name := range names[:min(len(names), maxListed)] {
		shown = append(shown, Code(name))
	}
	if len(names) > maxListed {
		shown = append(shown, fmt.Sprintf("and %d more", len(names)-maxListed))
	}
	return strings.Join(shown, ", ")
}
