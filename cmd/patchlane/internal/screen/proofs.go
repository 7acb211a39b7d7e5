package screen

import (
	"fmt"
	"strings"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/internal/wording"
)

func proofMark(status pb.ProofStatus) Span {
	switch status {
	case pb.ProofStatus_PROOF_STATUS_HELD:
		return Good.Of("✓")
	case pb.ProofStatus_PROOF_STATUS_FAILED:
		return Bad.Of("✗")
	case pb.ProofStatus_PROOF_STATUS_INCONCLUSIVE:
		return Unsure.Of("?")
	case pb.ProofStatus_PROOF_STATUS_ABSENT:
		return Warn.Of("-")
	}
	return Faint.Of("-")
}

// Proofs writes a line for each proof.
func (s *Screen) Proofs(v *pb.Verification) {
	var rows [][]Span
	for _, proof := range v.Proofs {
		mark, detail := proofMark(proof.Status), proof.Detail
		if detail == v.Reason {
			detail = seeVerdict
		}
		rows = append(rows, []Span{mark.Style.Of(mark.Text + " " + wording.Of(proof.Status)), Plain.Of(proof.Title), Faint.Of(detail)})
	}
	s.table("  ", nil, rows)
}

// Verification writes what was measured: the proofs present and missing, before and after, flags and
// questions. decision may be nil.
func (s *Screen) Verification(v *pb.Verification, decision *pb.Decision) {
	if len(v.GetProofs()) == 0 {
		return
	}
	s.Heading("Proofs")
	s.Proofs(v)
	for _, proof := range v.Proofs {
		if proof.Output != "" {
			s.Heading("Output", Faint.Of("  "+proof.Title))
			s.Paragraph(Faint, proof.Output)
		}
	}

	if rows := beforeAndAfter(v); len(rows) > 0 {
		s.Heading("Before and after")
		s.table("  ", []string{"", "Before", "After"}, rows)
		s.testList(Bad, "Broken", v.Suite.GetBroken())
		s.testList(Bad, "Held-out tests that failed", v.HeldOut.GetBroken())
		s.testList(Faint, "Already failing", v.Suite.GetAlreadyFailing())
		s.testList(Faint, "Flaky", v.Suite.GetFlaky())
		s.testList(Faint, "Skipped", v.Suite.GetSkipped())
	}
	if hashes := v.Hashes; hashes.GetAfterRevert() != "" {
		s.Line(Faint.Ofs("  Tree %s, patched %s, reverted %s", short(hashes.Before), short(hashes.After), short(hashes.AfterRevert)))
	}

	if len(v.Flags) > 0 {
		s.Heading("Flags for the reviewer")
		var rows [][]Span
		for _, flag := range v.Flags {
			rows = append(rows, []Span{Warn.Of(flag.Kind), Plain.Of(wording.Place(flag.Path, flag.Line)), Plain.Of(flag.Message)})
		}
		s.table("  ", nil, rows)
	}
	s.Questions(v.Questions, decision)
}

func (s *Screen) testList(style Style, title string, names []string) {
	const most = 10
	if len(names) == 0 {
		return
	}
	list := strings.Join(wording.Tests(names[:min(len(names), most)]), ", ")
	if len(names) > most {
		list += fmt.Sprintf(" and %d more", len(names)-most)
	}
	s.Paragraph(style, title+": "+oneLine(list))
}

var notMeasured = Faint.Of("not measured")

func beforeAndAfter(v *pb.Verification) [][]Span {
	var rows [][]Span
	add := func(name string, before, after Span) {
		if before != notMeasured || after != notMeasured {
			rows = append(rows, []Span{Plain.Of(name), before, after})
		}
	}
	add("Reproducer", reading(v, pb.ProofKind_PROOF_KIND_RED, Bad.Of("red"), "not red"), reading(v, pb.ProofKind_PROOF_KIND_GREEN, Good.Of("green"), "not green"))
	before, after := v.Replay.GetBefore(), v.Replay.GetAfter()
	add("Attacks that succeed", harm(before, before.GetAttacksSucceeded(), before.GetAttacks()), harm(after, after.GetAttacksSucceeded(), after.GetAttacks()))
	add("Legitimate requests refused", harm(before, before.GetLegitimateRefused(), before.GetLegitimate()), harm(after, after.GetLegitimateRefused(), after.GetLegitimate()))
	for _, invariant := range after.GetInvariants() {
		add(invariant.Name, held(before, invariant.Name), held(after, invariant.Name))
	}
	add("Test suite", counts(v.Suite.GetBefore()), counts(v.Suite.GetAfter()))
	add("Held-out tests", counts(v.HeldOut.GetBefore()), counts(v.HeldOut.GetAfter()))
	return rows
}

func reading(v *pb.Verification, kind pb.ProofKind, ifHeld Span, ifFailed string) Span {
	for _, proof := range v.Proofs {
		if proof.Kind == kind && proof.Status == pb.ProofStatus_PROOF_STATUS_HELD {
			return ifHeld
		}
		if proof.Kind == kind && proof.Status == pb.ProofStatus_PROOF_STATUS_FAILED {
			return Bad.Of(ifFailed)
		}
	}
	return notMeasured
}

func goodIf(good bool) Style {
	if good {
		return Good
	}
	return Bad
}

func harm(report *pb.ReplayReport, count, total int32) Span {
	if report == nil {
		return notMeasured
	}
	return goodIf(count == 0).Ofs("%d of %d", count, total)
}

func held(report *pb.ReplayReport, name string) Span {
	for _, invariant := range report.GetInvariants() {
		if invariant.Name == name && invariant.Held {
			return Good.Of("holds")
		}
		if invariant.Name == name {
			return Bad.Of("broken")
		}
	}
	return notMeasured
}

func counts(c *pb.TestCounts) Span {
	if c.GetPassed()+c.GetFailed() == 0 {
		return notMeasured
	}
	return goodIf(c.Failed == 0).Ofs("%d of %d pass", c.Passed, c.Passed+c.Failed)
}
