package proof

import (
	"context"
	"time"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/server/internal/tree"
	"github.com/patchlane/patchlane/server/internal/verify/reproducer"
)

func init() { register(redAgain{}) }

// redAgain takes the patch back off, and looks for the same failure.
type redAgain struct{}

func (redAgain) Describe() Description {
	return Description{Kind: pb.ProofKind_PROOF_KIND_RED_AGAIN, Title: "Red again on revert", Public: true}
}

func (redAgain) Begin(_ context.Context, base *Base) Check {
	return func(ctx context.Context, p *Patch) (Result, error) {
		if _, err := p.awaitGreen(); err != nil {
			return Result{}, err
		}
		before := base.Lab.Closed().Base
		diff, err := tree.Diff(before, p.packaged)
		if err != nil {
			return Result{}, err
		}
		reverted, err := tree.Revert(p.packaged, []byte(diff.GetDiff()))
		if err != nil {
			return Result{}, err
		}
		result := unmeasured("reverting the patch does not restore the base")
		// The same bytes build the same program, so the base's sandbox can stand for the reverted tree.
		if reverted.Digest() == before.Digest() {
			result, err = p.rerunBase(ctx, pb.ProofKind_PROOF_KIND_RED_AGAIN, "red again", reproducer.Repeats)
		}
		if err == nil {
			result, err = p.rerunClosed(ctx, result)
		}
		result.Measured = &pb.Verification{Hashes: &pb.TreeHashes{AfterRevert: reverted.Digest()}}
		return result, err
	}
}

// rerunBudget is the time after which the base is not run yet again.
const rerunBudget = 2 * time.Second

// rerunBase checks that the base still shows the frozen bug: in each of up to so many runs or, for an
// intermittent bug, in one of as many as make luck unlikely.
func (p *Patch) rerunBase(ctx context.Context, kind pb.ProofKind, name string, rounds int) (Result, error) {
	control, err := p.base.control.Wait(ctx)
	if err != nil {
		return Result{}, err
	}
	seen := p.base.Reproduction
	// The text of a failure can vary too rarely for the first runs to have shown it.
	frozen := &pb.Reproduction{Identity: seen.GetIdentity() + "\n" + seen.GetSite()}
	return p.rerun(ctx, control, frozen, kind, name, rounds)
}

func (p *Patch) rerun(ctx context.Context, control *reproducer.Built, frozen *pb.Reproduction, kind pb.ProofKind, name string, rounds int) (Result, error) {
	bug := p.base.bug
	intermittent := bug.GetIntermittent() != nil
	if intermittent {
		rounds = bug.GreenRuns()
	}
	var spent time.Duration
	for number := 1; ; number++ {
		run, err := control.Run(ctx, reproducer.Options{Frozen: frozen, Patience: bug.UnfixedPatience(), Record: p.legs.Of(kind, "%s %d", name, number)})
		spent += run.Duration
		switch {
		case err != nil:
			return Result{}, err
		case run.Reading == reproducer.Red && (intermittent || number == rounds || spent > rerunBudget):
			return held("without the patch the tree is the base byte for byte, and the same failure returns"), nil
		case run.Reading == reproducer.Red || run.Reading == reproducer.Green && intermittent && number < rounds:
		case run.Reading == reproducer.Green:
			return unmeasured("the reproducer now passes without the patch, so it says nothing about the patch"), nil
		default:
			return unmeasured("without the patch, the reproducer no longer fails as it did: %s", run.Summary).showing(run.Output), nil
		}
	}
}
