package verify

import (
	"fmt"
	"slices"
	"strings"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/internal/text"
	"github.com/patchlane/patchlane/internal/wording"
)

// finding is how one check ended. The zero finding has nothing to say.
type finding struct {
	status         pb.ProofStatus
	detail, output string
}

const (
	statusHeld         = pb.ProofStatus_PROOF_STATUS_HELD
	statusFailed       = pb.ProofStatus_PROOF_STATUS_FAILED
	statusInconclusive = pb.ProofStatus_PROOF_STATUS_INCONCLUSIVE
	statusAbsent       = pb.ProofStatus_PROOF_STATUS_ABSENT
	statusNotRun       = pb.ProofStatus_PROOF_STATUS_NOT_RUN
)

func held(detail string, args ...any) finding {
	return finding{status: statusHeld, detail: fmt.Sprintf(detail, args...)}
}

func failed(detail string, args ...any) finding {
	return finding{status: statusFailed, detail: fmt.Sprintf(detail, args...)}
}

func unmeasured(detail string, args ...any) finding {
	return finding{status: statusInconclusive, detail: fmt.Sprintf(detail, args...)}
}

func absent(detail string) finding { return finding{status: statusAbsent, detail: detail} }

func broke(err error) finding { return unmeasured("the harness failed: %v", err) }

func (f finding) showing(output string) finding {
	f.output = output
	return f
}

// worst returns the first failed finding, else the first inconclusive one, else the first that says anything.
func worst(findings ...finding) finding {
	for _, status := range []pb.ProofStatus{statusFailed, statusInconclusive, statusHeld, statusAbsent} {
		if at := slices.IndexFunc(findings, func(f finding) bool { return f.status == status }); at >= 0 {
			return findings[at]
		}
	}
	return finding{}
}

func (f finding) as(kind pb.ProofKind) *pb.Proof {
	proof := &pb.Proof{Kind: kind, Status: f.status, Detail: text.Line(text.Clip(f.detail, 4<<10), 500)}
	if !isSecret(kind) {
		proof.Output = text.Clip(strings.TrimSpace(f.output), maxShownOutput)
	}
	return proof
}

// isSecret reports whether a proof rests on something that no engineer may learn about.
func isSecret(kind pb.ProofKind) bool {
	return kind == pb.ProofKind_PROOF_KIND_HELD_OUT || kind == pb.ProofKind_PROOF_KIND_REPLAY
}

// chain lists the proofs in order.
var chain = []pb.ProofKind{
	pb.ProofKind_PROOF_KIND_RED, pb.ProofKind_PROOF_KIND_IN_BOUNDS, pb.ProofKind_PROOF_KIND_GREEN, pb.ProofKind_PROOF_KIND_SUITE,
	pb.ProofKind_PROOF_KIND_HELD_OUT, pb.ProofKind_PROOF_KIND_RUN_WAS_REAL, pb.ProofKind_PROOF_KIND_REPLAY, pb.ProofKind_PROOF_KIND_RED_AGAIN,
}

func announce(emit func(*pb.Event), proof *pb.Proof) {
	if emit == nil {
		return
	}
	emit(&pb.Event{
		Summary: fmt.Sprintf("%s (%s): %s", wording.Proof(proof.GetKind()), wording.Of(proof.GetStatus()), proof.GetDetail()),
		Detail:  &pb.Event_ProofMeasured{ProofMeasured: proof},
	})
}

// decide sets the verdict from the proofs. Only a chain with no gap is verified.
func decide(v *pb.Verification, independent []string) {
	for _, outcome := range []struct {
		status  pb.ProofStatus
		verdict pb.Verdict
	}{{statusFailed, pb.Verdict_VERDICT_REJECTED}, {statusInconclusive, pb.Verdict_VERDICT_INCONCLUSIVE}, {statusNotRun, pb.Verdict_VERDICT_INCONCLUSIVE}} {
		if at := slices.IndexFunc(v.Proofs, func(proof *pb.Proof) bool { return proof.GetStatus() == outcome.status }); at >= 0 {
			v.Verdict, v.Reason = outcome.verdict, v.Proofs[at].GetDetail()
			return
		}
	}
	v.Verdict, v.Strength = pb.Verdict_VERDICT_VERIFIED, pb.Strength_STRENGTH_VISIBLE_TESTS_ONLY
	v.Reason = "the bug is gone with the patch and back without it, and no visible test broke; nothing independent shows that it is fixed"
	if len(independent) > 0 {
		v.Strength = pb.Strength_STRENGTH_INDEPENDENT
		v.Reason = "the bug is gone with the patch and back without it, nothing broke, and " + strings.Join(independent, " and ") + " agreed"
	}
}

// Feedback words a verdict for the engineer whose patch it was. It tells why a visible check failed,
// and of held-out tests and the replay only that they did.
func Feedback(verification *pb.Verification) string {
	var lines []string
	hidden := false
	for _, proof := range verification.GetProofs() {
		switch status := proof.GetStatus(); {
		case status != statusFailed && status != statusInconclusive:
		case isSecret(proof.GetKind()):
			hidden = hidden || status == statusFailed
		default:
			lines = append(lines, proof.GetDetail()+prefixed("\n", proof.GetOutput()))
		}
	}
	if hidden {
		lines = append(lines, "Checks that you cannot see failed. Fix the cause for every input, not just the reproducer's, and keep legitimate use working.")
	}
	switch verification.GetVerdict() {
	case pb.Verdict_VERDICT_VERIFIED:
		return "The patch was verified."
	case pb.Verdict_VERDICT_REJECTED:
		return strings.Join(append([]string{"The patch was rejected."}, lines...), "\n")
	}
	return strings.Join(append([]string{"The patch could not be judged."}, lines...), "\n")
}
