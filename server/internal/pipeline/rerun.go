package pipeline

import (
	"context"
	"errors"
	"fmt"
	"slices"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/internal/review"
	"github.com/patchlane/patchlane/server/internal/evidence"
	"github.com/patchlane/patchlane/server/internal/sandbox"
	"github.com/patchlane/patchlane/server/internal/tree"
	"github.com/patchlane/patchlane/server/internal/verify"
)

// ErrCannotRerun marks a bundle with no proof in it, or held-out files that are not its own.
var ErrCannotRerun = errors.New("the proof cannot be run again")

// RerunOptions says what a re-run may use.
type RerunOptions struct {
	// HeldOut supplies the held-out files that the bundle left out.
	HeldOut *tree.Tree
	// Online lets the bundle's prepare steps reach the registries, with this user's settings.
	Online bool
	// Progress, if set, takes a line for each step.
	Progress func(string)
}

// Repetition is what a re-run measured, beside what the bundle recorded.
type Repetition struct {
	Recorded, Measured *pb.Verification
	// NotRepeated names each proof of the recorded verdict that was not measured again, and why.
	NotRepeated []string
}

// Rerun takes a bundle's last patch through the steps of a run. Whatever stops it from measuring
// makes the verdict inconclusive, and is no error.
func Rerun(ctx context.Context, bundle *evidence.Bundle, provider sandbox.Provider, options RerunOptions) (*Repetition, error) {
	c := bundle.Contents()
	if c.Reproduction == nil || bundle.Patch() == nil || c.Incident.GetVerification() == nil {
		return nil, fmt.Errorf("%w: the incident ended before any patch was judged", ErrCannotRerun)
	}
	if options.HeldOut != nil {
		if options.HeldOut.Digest() != c.Incident.GetBase().GetHeldOutSha256() {
			return nil, fmt.Errorf("%w: these are not the held-out files that the incident used", ErrCannotRerun)
		}
		c.HeldOut = options.HeldOut
	}
	if options.Progress == nil {
		options.Progress = func(string) {}
	}
	withheld := c.HeldOut == nil && c.Incident.GetBase().GetHeldOutSha256() != ""
	measured, err := measureAgain(ctx, bundle.Sandboxes(provider, options.Online), c, bundle.Patch(), withheld, options)
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	if err != nil {
		measured = &pb.Verification{Verdict: pb.Verdict_VERDICT_INCONCLUSIVE, Reason: err.Error()}
	}
	keepAnswers(measured, c)
	return compare(c.Incident, measured, withheld), nil
}

// measureAgain judges a diff. withheld says that the contents lack their held-out files.
func measureAgain(ctx context.Context, provider sandbox.Provider, c evidence.Contents, diff []byte, withheld bool, options RerunOptions) (*pb.Verification, error) {
	subject := &Subject{Tree: c.Base, HeldOut: c.HeldOut, Config: c.Config}
	emit := func(event *pb.Event) { options.Progress(event.GetSummary()) }
	frozen, err := subject.frozen(c.Reproducer())
	if err != nil {
		return nil, err
	}
	lab, err := prepareLab(ctx, provider, frozen, emit)
	if err != nil && !options.Online {
		err = fmt.Errorf("%w\nThe bundle's signer is not trusted, so it was not given the network: pass --key or --online, or ask for a bundle with its dependencies", err)
	}
	if err != nil {
		return nil, err
	}
	patch := &pb.Patch{Diff: string(diff), Dependency: c.Incident.GetPatch().GetDependency()}
	if opened := patch.GetDependency(); opened != nil {
		if lab, _, err = lab.OpenPackage(ctx, "", opened.GetName()+"@"+opened.GetVersion()); err != nil {
			return nil, fmt.Errorf("%s cannot be opened: %w", opened.GetName(), err)
		}
	}
	if withheld {
		// What the target requires is named as not repeated, so the rest is still worth measuring.
		lab.Config.Require = nil
	}
	// With no memory, so that everything is measured again.
	baselines := verify.NewBaselines(ctx, lab, nil)
	defer baselines.Close()
	reproduction, err := verify.Reproduce(ctx, baselines, c.Reproducer(), []byte(writtenDiff(patch)), emit)
	if err != nil {
		return nil, err
	}
	if reproduction.Reading != pb.Reading_READING_RED {
		return nil, fmt.Errorf("the bug did not show again: %s", reproduction.Reason)
	}
	judge := func() (*pb.Verification, error) {
		verifier, err := subject.beginVerifier(ctx, baselines, reproduction, examplesAgain(c.Incident.GetVerification(), lab), emit)
		if err != nil {
			return nil, err
		}
		defer verifier.Close()
		return judgeDiff(ctx, verifier, lab, patch)
	}
	measured, err := judge()
	if withheld && statusOf(measured, pb.ProofKind_PROOF_KIND_REPLAY) == pb.ProofStatus_PROOF_STATUS_INCONCLUSIVE {
		// The replay's driver or its traffic is among the held-out files.
		lab.Config.Replay = nil
		return judge()
	}
	return measured, err
}

// keepAnswers gives the questions that were asked again the answers that the bundle records.
func keepAnswers(measured *pb.Verification, c evidence.Contents) {
	in := c.Incident
	for _, question := range in.GetVerification().GetQuestions() {
		if by := review.AnsweredBy(question, in.GetDecision()); by != "" {
			verify.Accept(measured, []string{question.GetName()}, by)
		}
	}
	// A bundle that was written before there were questions has its answers in the reproducer.
	if in.GetVerification().GetVerdict() == pb.Verdict_VERDICT_VERIFIED {
		verify.Accept(measured, c.Reproducer().GetChangedTests().GetAccepted(), in.GetReporter())
	}
}

func statusOf(v *pb.Verification, kind pb.ProofKind) pb.ProofStatus {
	if i := slices.IndexFunc(v.GetProofs(), func(p *pb.Proof) bool { return p.Kind == kind }); i >= 0 {
		return v.Proofs[i].Status
	}
	return pb.ProofStatus_PROOF_STATUS_NOT_RUN
}

func compare(in *pb.Incident, measured *pb.Verification, withheld bool) *Repetition {
	recorded := in.GetVerification()
	r := &Repetition{Recorded: recorded, Measured: measured, NotRepeated: []string{}}
	settled := func(status pb.ProofStatus) bool {
		return status == pb.ProofStatus_PROOF_STATUS_HELD || status == pb.ProofStatus_PROOF_STATUS_FAILED
	}
	unanswered := false
	for _, proof := range recorded.GetProofs() {
		now := statusOf(measured, proof.Kind)
		needsHeldOut := withheld && now == pb.ProofStatus_PROOF_STATUS_ABSENT
		if settled(now) || proof.Status == pb.ProofStatus_PROOF_STATUS_ABSENT || !settled(proof.Status) && !needsHeldOut {
			continue
		}
		why := "it could not be measured here"
		if needsHeldOut {
			why = "it needs the held-out files, which the bundle leaves out"
			i := slices.IndexFunc(measured.Proofs, func(p *pb.Proof) bool { return p.Kind == proof.Kind })
			measured.Proofs[i].Status, measured.Proofs[i].Detail = pb.ProofStatus_PROOF_STATUS_NOT_RUN, "The bundle leaves out the held-out files."
		}
		r.NotRepeated = append(r.NotRepeated, proof.Title+": "+why)
		unanswered = unanswered || proof.Status != pb.ProofStatus_PROOF_STATUS_HELD || len(review.Open(recorded, in.GetDecision())) > 0
	}
	// Leaving out the very proof that a patch failed, or that raised a question, must never pass it.
	passed := measured.Verdict == pb.Verdict_VERDICT_VERIFIED || review.Ready(measured.Verdict) && !review.Ready(recorded.GetVerdict())
	if unanswered && passed {
		measured.Verdict, measured.Strength = pb.Verdict_VERDICT_INCONCLUSIVE, pb.Strength_STRENGTH_UNSPECIFIED
		measured.Reason = "The recorded verdict rests on a proof that could not be repeated."
	}
	dropOutput(measured.Legs)
	return r
}
