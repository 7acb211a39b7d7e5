// Package verify decides what a patch has been shown to do. It reproduces the bug, freezes the
// files that judge a patch, measures the chain of proofs, and words the verdict.
//
// A patch is rejected only for something that was seen with it and not without it. Whatever could
// not be measured, or is as wrong on the base, makes the verdict inconclusive.
package verify

import (
	"context"
	"runtime"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/server/internal/language"
	"github.com/patchlane/patchlane/server/internal/target"
	"github.com/patchlane/patchlane/server/internal/tree"
)

// Inputs is everything that a verdict depends on but the patch.
type Inputs struct {
	// Lab's base has the reproducer's files.
	Lab          *target.Lab
	Reproduction *pb.Reproduction
	// HeldOut may be nil.
	HeldOut *tree.Tree
	// Original is the base before the reproducer's files. It may be nil where there are none.
	Original *tree.Tree
	// Emit may be nil, and is called from several goroutines.
	Emit func(*pb.Event)
}

// Verifier judges patches against one base. It is safe for concurrent use.
type Verifier struct {
	Inputs
	bug  *bug
	wall map[string]string

	// What the base does is measured once. The optional ones are nil where they do not apply.
	suite, heldOut, oldForm *future[*baseline]
	control                 *future[*station]
	replay                  *future[*replayBaseline]

	// turns bounds the base's builds, which would otherwise crowd out the engineer's.
	turns *semaphore.Weighted

	stop     context.CancelFunc
	working  sync.WaitGroup
	stations stations
}

// Begin starts measuring the base, so that the work is done by the time a patch comes.
func Begin(ctx context.Context, inputs Inputs) *Verifier {
	ctx, stop := context.WithCancel(ctx)
	reproducer := inputs.Reproduction.GetReproducer()
	v := &Verifier{Inputs: inputs, stop: stop, wall: Wall(inputs.Lab.Target, reproducer), stations: stations{lab: inputs.Lab}}
	v.turns = semaphore.NewWeighted(int64(max(1, runtime.NumCPU()/2)))
	v.bug = newBug(inputs.Lab, reproducer, inputs.Reproduction.GetTests())
	base := inputs.Lab.Base

	v.suite = start(&v.working, func() (*baseline, error) {
		return v.measureBase(ctx, "baseline", pb.ProofKind_PROOF_KIND_SUITE, language.Plan{Files: base})
	})
	v.control = start(&v.working, func() (*station, error) {
		if !v.bug.isTests() {
			return v.bug.open(ctx, &v.stations, "baseline", base)
		}
		suite, err := v.suite.wait(ctx)
		if err != nil {
			return nil, err
		}
		return suite.station, nil
	})
	if v.hasHeldOutTests() {
		v.heldOut = start(&v.working, func() (*baseline, error) {
			plan, err := v.heldOutPlan(base)
			if err != nil {
				return nil, err
			}
			return v.measureBase(ctx, "held-out-baseline", pb.ProofKind_PROOF_KIND_HELD_OUT, plan)
		})
	}
	if replaced := v.replacedTests(); replaced != nil {
		v.oldForm = start(&v.working, func() (*baseline, error) {
			return v.measureBase(ctx, "old-tests-baseline", pb.ProofKind_PROOF_KIND_SUITE, language.Plan{Files: v.Original, TestFiles: replaced})
		})
	}
	if inputs.Lab.Config.Replay != nil {
		v.replay = start(&v.working, func() (*replayBaseline, error) { return v.replayBase(ctx) })
	}
	return v
}

// Close destroys the base's sandboxes. No Judge may be running.
func (v *Verifier) Close() {
	v.stop()
	v.working.Wait()
	v.stations.close()
}

// baseline is a set of tests as they ran without the patch. Its station stays open for reruns.
type baseline struct {
	station *station
	report  *language.Report
	// disturbed holds the files that the tests change by themselves.
	disturbed map[string]bool
	legs      *legs
}

func (v *Verifier) measureBase(ctx context.Context, role string, proof pb.ProofKind, plan language.Plan) (*baseline, error) {
	b := &baseline{legs: &legs{}}
	plan.Canaries = language.NewCanaries()
	err := v.inTurn(ctx, func() (err error) {
		b.station, err = v.stations.openTests(ctx, role, plan)
		return err
	})
	if err != nil {
		return nil, err
	}
	selection := language.Selection{Canaries: true, Timeout: v.baseTimeout()}
	if b.report, err = b.station.runTests(ctx, selection, b.legs.of(proof, role)); err != nil {
		return nil, err
	}
	b.disturbed, err = b.station.disturbed(ctx)
	return b, err
}

func (v *Verifier) inTurn(ctx context.Context, build func() error) error {
	if err := v.turns.Acquire(ctx, 1); err != nil {
		return err
	}
	defer v.turns.Release(1)
	return build()
}

// baseTimeout keeps a suite that meets a declared hang from waiting out the target's whole limit.
func (v *Verifier) baseTimeout() time.Duration {
	if v.bug.GetHang() {
		return 2 * v.bug.timeout
	}
	return 0
}
