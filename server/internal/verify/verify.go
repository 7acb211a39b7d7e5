// Package verify decides what a patch has been shown to do. It reproduces the bug, measures the chain
// of proofs, and words the verdict.
package verify

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/internal/wording"
	"github.com/patchlane/patchlane/server/internal/target"
	"github.com/patchlane/patchlane/server/internal/tree"
	"github.com/patchlane/patchlane/server/internal/verify/internal/measure"
	"github.com/patchlane/patchlane/server/internal/verify/proof"
	"github.com/patchlane/patchlane/server/internal/verify/reproducer"
)

type (
	// Baselines holds a lab's runs without a patch, which a reproduction and a verifier share.
	Baselines = measure.Baselines
	// Memory keeps those from one verdict to the next.
	Memory = measure.Memory
)

// NewBaselines opens no sandbox yet, and must be closed. memory may be nil.
func NewBaselines(ctx context.Context, lab *target.Lab, memory *Memory) *Baselines {
	return measure.NewBaselines(ctx, lab, memory)
}

// NewMemory keeps baselines in a folder that no sandbox can write.
func NewMemory(dir string) *Memory { return measure.NewMemory(dir) }

// Reproduce sees the bug on the lab's base, which must already hold the reproducer's files, and
// takes the wall. fix is the patch that came with the reproducer, if one did. An error is a fault of the
// sandbox; any other reason for no red is in the result.
func Reproduce(ctx context.Context, baselines *Baselines, given *pb.Reproducer, fix []byte, emit func(*pb.Event)) (*pb.Reproduction, error) {
	lab := baselines.Lab
	// One that does not apply is refused when its turn comes.
	fixed, _ := tree.Apply(lab.Base, fix)
	isInBounds := func() (bool, error) { return proof.IsInBounds(ctx, lab, given, fixed) }
	reproduction, err := reproducer.Reproduce(ctx, baselines, given, fixed, isInBounds)
	if err != nil {
		return nil, err
	}
	TakeWall(lab, reproduction)
	announce(emit, message(proof.Red{}.Describe(), proof.Red{}.Of(reproduction)))
	return reproduction, nil
}

// TakeWall notes in a reproduction the files that judge a patch. It reports whether that changed the
// note, as it does where an earlier release drew the wall by other rules.
func TakeWall(lab *target.Lab, reproduction *pb.Reproduction) (changed bool) {
	wall, noted := proof.Wall(lab.Target, reproduction.GetReproducer()), reproduction.GetWallSha256()
	reproduction.WallSha256, reproduction.WallFiles = proof.WallDigest(wall), int32(len(wall))
	return reproduction.WallSha256 != noted
}

// Inputs is everything that a verdict depends on but the patch.
type Inputs struct {
	// Baselines are those of a lab whose base has the reproducer's files.
	Baselines    *Baselines
	Reproduction *pb.Reproduction
	// HeldOut may be nil.
	HeldOut *tree.Tree
	// Original is the base before the reproducer's files. It may be nil where there are none.
	Original *tree.Tree
	// Examples is zero where none are wanted.
	Examples ExampleSettings
	// Emit may be nil, and is called from several goroutines.
	Emit func(*pb.Event)
}

// Verifier judges patches against one base. It is safe for concurrent use.
type Verifier struct {
	inputs Inputs
	base   *proof.Base
	chain  []step

	lastExamples atomic.Pointer[foundExamples]

	stop    context.CancelFunc
	closing sync.WaitGroup
}

type step struct {
	proof.Description
	check proof.Check
}

// Begin starts measuring the base, so that the work is done by the time a patch comes.
func Begin(ctx context.Context, inputs Inputs) *Verifier {
	ctx, stop := context.WithCancel(ctx)
	v := &Verifier{inputs: inputs, stop: stop}
	v.base = proof.NewBase(ctx, inputs.Baselines, inputs.Reproduction, inputs.HeldOut, inputs.Original)
	for _, registered := range proof.All() {
		v.chain = append(v.chain, step{registered.Describe(), registered.Begin(ctx, v.base)})
	}
	return v
}

// Close destroys its sandboxes, but not those of Inputs.Baselines. No Judge may be running.
func (v *Verifier) Close() {
	v.stop()
	v.closing.Wait()
	v.base.Close()
}

// Judge measures the whole chain for the base as a patch left it, in sandboxes that nothing else has used.
func (v *Verifier) Judge(ctx context.Context, patched *tree.Tree) *pb.Verification {
	return v.JudgePackaged(ctx, patched, patched)
}

// JudgePackaged is Judge for a lab with an open dependency, whose patch is handed over as another tree.
// packaged is nil where the patch has no such form.
func (v *Verifier) JudgePackaged(ctx context.Context, patched, packaged *tree.Tree) *pb.Verification {
	began := time.Now()
	measuring, abandon := context.WithCancel(ctx)
	patch := v.base.NewPatch(measuring, patched, packaged)
	var working sync.WaitGroup
	results := v.measure(measuring, patch, &working)
	abandon()
	working.Wait()
	v.closing.Go(patch.Close) // The verdict need not wait for this.

	// Examples come last, so that their load fails no test that the base ran without it.
	var shown *pb.Verification
	if len(results) == len(v.chain) {
		shown = v.examples(ctx, v.base.Lab.Base, patched)
	}
	verification := conclude(v.chain, results, shown)
	verification.Hashes.Before, verification.Hashes.After = v.base.Lab.Closed().Base.Digest(), cmp.Or(packaged, patched).Digest()
	verification.Legs, verification.Duration = patch.Legs(), durationpb.New(time.Since(began))
	return verification
}

// measure runs the proofs side by side, as far as their gates allow. It returns the results up to the
// first gate that did not hold.
func (v *Verifier) measure(ctx context.Context, patch *proof.Patch, working *sync.WaitGroup) []proof.Result {
	var started []*measure.Future[proof.Result]
	var results []proof.Result
	for i, current := range v.chain {
		for len(started) < len(v.chain) && (len(started) == i || v.chain[len(started)-1].Gate != proof.Admits) {
			check := v.chain[len(started)].check
			started = append(started, measure.Start(working, func() (proof.Result, error) { return check(ctx, patch) }))
		}
		result, err := started[i].Wait(context.WithoutCancel(ctx))
		switch {
		case err != nil:
			result = proof.Result{Status: proof.Inconclusive, Detail: "the harness failed: " + err.Error()}
		case result.Status == proof.Absent && slices.Contains(v.base.Lab.Config.Require, current.Kind):
			result.Status, result.Detail = proof.Inconclusive, "the target requires this proof, and "+result.Detail
		}
		results = append(results, result)
		// Reproduce has announced the first.
		if i > 0 {
			announce(v.inputs.Emit, message(current.Description, result))
		}
		if current.Gate != proof.NoGate && result.Status != proof.Held {
			break
		}
	}
	return results
}

func announce(emit func(*pb.Event), measured *pb.Proof) {
	if emit == nil {
		return
	}
	emit(&pb.Event{
		Summary: fmt.Sprintf("%s (%s): %s", measured.GetTitle(), wording.Of(measured.GetStatus()), measured.GetDetail()),
		Detail:  &pb.Event_ProofMeasured{ProofMeasured: measured},
	})
}
