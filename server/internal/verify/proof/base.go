package proof

import (
	"cmp"
	"context"
	"sync"
	"time"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/server/internal/language"
	"github.com/patchlane/patchlane/server/internal/target"
	"github.com/patchlane/patchlane/server/internal/tree"
	"github.com/patchlane/patchlane/server/internal/verify/internal/measure"
	"github.com/patchlane/patchlane/server/internal/verify/reproducer"
)

// Base is the side without the patch. What it does is measured once, for all patches.
type Base struct {
	// Lab's base has the reproducer's files, and Original is the base before them.
	Lab          *target.Lab
	Reproduction *pb.Reproduction
	// HeldOut and Original may be nil.
	HeldOut, Original *tree.Tree

	// unfixed is the tree that runs for this side. It is nil if the reproduction does not fit the base.
	unfixed *tree.Tree
	bug     *reproducer.Bug
	wall    map[string]string
	// isReproducer reports whether a test is one of the bug's, or lies within one.
	isReproducer func(id string) bool
	// suite is the visible tests, and control a build on which the reproducer can run.
	suite   *measure.Future[*measure.Baseline]
	control *measure.Future[*reproducer.Built]
	// oldTests is the tests that the reproducer's files replace, as they were. It is nil where there are none.
	oldTests *measure.Future[*measure.Baseline]

	baselines *measure.Baselines
	working   sync.WaitGroup
}

// NewBase starts what several proofs need. End the context before Close.
func NewBase(ctx context.Context, baselines *measure.Baselines, reproduction *pb.Reproduction, heldOut, original *tree.Tree) *Base {
	lab := baselines.Lab
	b := &Base{
		Lab: lab, Reproduction: reproduction, HeldOut: heldOut, Original: original,
		bug:       reproducer.Frozen(lab, reproduction),
		wall:      Wall(lab.Target, reproduction.GetReproducer()),
		baselines: baselines,
	}
	b.isReproducer = measure.Among(b.bug.Tests)
	b.unfixed, _ = reproducer.Unfixed(lab, reproduction)
	b.suite = b.measureTests(reproducer.SuiteRole, language.Plan{Files: b.unfixed})
	b.control = measure.Start(&b.working, func() (*reproducer.Built, error) {
		if !b.bug.IsTests() {
			return b.bug.Open(ctx, &baselines.Pool, "baseline", b.Lab.Base)
		}
		suite, err := b.suite.Wait(ctx)
		if err != nil {
			return nil, err
		}
		build, err := suite.Build(ctx)
		return b.bug.On(build), err
	})
	if replaced := b.replacedTests(); replaced != nil {
		b.oldTests = b.measureTests(reproducer.OldTestsRole, language.Plan{Files: b.Original, TestFiles: replaced})
	}
	return b
}

// Close waits for the base's own work. Its sandboxes are the baselines'.
func (b *Base) Close() { b.working.Wait() }

// Unfixed is the tree that runs for this side.
func (b *Base) Unfixed() *tree.Tree { return cmp.Or(b.unfixed, b.Lab.Base) }

// SuiteTime is how long the visible tests took to build and run, or zero if they did not.
func (b *Base) SuiteTime(ctx context.Context) (took time.Duration) {
	suite, err := b.suite.Wait(ctx)
	if err != nil {
		return 0
	}
	for _, command := range suite.Report.Commands {
		took += command.Result.Duration
	}
	return took
}

func (b *Base) measureTests(role string, plan language.Plan) *measure.Future[*measure.Baseline] {
	asked := b.bug.Baseline(role, plan)
	asked.InTurn = true
	return b.baselines.Measure(asked)
}
