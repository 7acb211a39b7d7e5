package verify

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/internal/text"
	"github.com/patchlane/patchlane/server/internal/tree"
)

// judgement is one patch on its way along the chain.
type judgement struct {
	*Verifier
	// patched is the tree as it was proposed, and judged is that less the tests that it adds.
	patched, judged *tree.Tree
	fresh           stations
	legs            legs

	mu     sync.Mutex
	result *pb.Verification
	proofs map[pb.ProofKind]*pb.Proof
	// independent names the proofs that saw the bug on the base, and agreed with the patch.
	independent []string
}

// Judge measures the whole chain for the base as a patch left it, in sandboxes that nothing else has used.
func (v *Verifier) Judge(ctx context.Context, patched *tree.Tree) *pb.Verification {
	began := time.Now()
	j := &judgement{Verifier: v, patched: patched, fresh: stations{lab: v.Lab}, proofs: map[pb.ProofKind]*pb.Proof{}}
	j.result = &pb.Verification{Hashes: &pb.TreeHashes{Before: v.Lab.Base.Digest(), After: patched.Digest()}}
	if j.admit() {
		j.measure(ctx)
	}
	v.working.Go(j.fresh.close) // The verdict need not wait for this.

	for _, kind := range chain {
		notRun := finding{status: statusNotRun, detail: "an earlier step settled the verdict"}
		j.result.Proofs = append(j.result.Proofs, cmp.Or(j.proofs[kind], notRun.as(kind)))
	}
	slices.Sort(j.independent)
	decide(j.result, j.independent)
	slices.SortStableFunc(j.result.Flags, func(a, b *pb.Flag) int {
		return cmp.Or(cmp.Compare(a.Path, b.Path), cmp.Compare(a.Line, b.Line), cmp.Compare(a.Kind, b.Kind))
	})
	j.result.Legs, j.result.Duration = j.legs.list(), durationpb.New(time.Since(began))
	return j.result
}

// admit makes the checks that need no sandbox.
func (j *judgement) admit() bool {
	red := redProof(j.Reproduction)
	if WallDigest(j.wall) != j.Reproduction.GetWallSha256() {
		red = unmeasured("the files behind the wall are not those with which the bug was reproduced").as(red.Kind)
	}
	j.proofs[red.Kind] = red
	return red.Status == statusHeld && j.settle(pb.ProofKind_PROOF_KIND_IN_BOUNDS, j.checkBounds())
}

// measure runs the legs that can run side by side. The reproducer decides whether the rest matter.
func (j *judgement) measure(ctx context.Context) {
	var working sync.WaitGroup
	defer working.Wait()
	rest, abandon := context.WithCancel(ctx)
	defer abandon()
	heldOut := start(&working, func() (finding, error) { return j.checkHeldOut(rest) })
	replay := start(&working, func() (finding, error) { return j.checkReplay(rest) })
	visible := j.startVisible(rest, &working)

	if !j.settle(pb.ProofKind_PROOF_KIND_GREEN, orBroke(visible.checkGreen(ctx))) {
		return
	}
	again := start(&working, func() (finding, error) { return j.checkRedAgain(ctx) })
	unneeded := start(&working, func() ([]*pb.Flag, error) { return j.findUnneeded(rest), nil })
	sound := j.settle(pb.ProofKind_PROOF_KIND_SUITE, orBroke(visible.checkSuite(ctx)))
	sound = j.settle(pb.ProofKind_PROOF_KIND_HELD_OUT, orBroke(heldOut.wait(ctx))) && sound
	sound = j.settle(pb.ProofKind_PROOF_KIND_RUN_WAS_REAL, orBroke(visible.checkReal(ctx))) && sound
	sound = j.settle(pb.ProofKind_PROOF_KIND_REPLAY, orBroke(replay.wait(ctx))) && sound
	if j.settle(pb.ProofKind_PROOF_KIND_RED_AGAIN, orBroke(again.wait(ctx))) && sound {
		flags, _ := unneeded.wait(ctx)
		j.addFlags(flags...)
	}
}

func orBroke(found finding, err error) finding {
	if err != nil {
		return broke(err)
	}
	return found
}

// settle records a proof, and reports whether it leaves the chain whole.
func (j *judgement) settle(kind pb.ProofKind, found finding) bool {
	if found.status == statusAbsent && slices.Contains(j.Lab.Config.Require, kind) {
		found = unmeasured("the target requires this proof, and %s", found.detail)
	}
	j.proofs[kind] = found.as(kind)
	announce(j.Emit, j.proofs[kind])
	return found.status == statusHeld || found.status == statusAbsent
}

// agreed notes an independent proof that held. One that the broken base satisfies as well cannot
// tell a fix from a patch fitted to the visible tests, so it adds no strength.
func (j *judgement) agreed(name string, sawBug bool, found finding) finding {
	if sawBug {
		j.update(func() { j.independent = append(j.independent, name) })
		return found
	}
	j.flag("weak-proof", "", "%s saw nothing wrong with the unpatched code, so that proof shows only that nothing broke", name)
	found.detail += ", as without the patch"
	return found
}

// update changes the result from any goroutine.
func (j *judgement) update(change func()) {
	j.mu.Lock()
	defer j.mu.Unlock()
	change()
}

func (j *judgement) flag(kind, path, message string, args ...any) {
	j.addFlags(&pb.Flag{Kind: kind, Path: path, Message: fmt.Sprintf(message, args...)})
}

// maxFlags keeps a verdict readable, whatever the size of the patch.
const maxFlags = 200

func (j *judgement) addFlags(flags ...*pb.Flag) {
	j.update(func() {
		for _, flag := range flags {
			flag.Path, flag.Message = text.Clip(flag.Path, tree.MaxPathBytes), text.Line(text.Clip(flag.Message, 2<<10), 400)
			switch count := len(j.result.Flags); {
			case count < maxFlags:
				j.result.Flags = append(j.result.Flags, flag)
			case count == maxFlags:
				j.result.Flags = append(j.result.Flags, &pb.Flag{Kind: "more-flags", Message: fmt.Sprintf("only the first %d flags are listed", maxFlags)})
			}
		}
	})
}
