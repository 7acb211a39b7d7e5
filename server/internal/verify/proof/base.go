package proof

import (
	"cmp"
	"context"
	"runtime"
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
	suite   *measure.Future[*baseline]
	control *measure.Future[*reproducer.Built]
	// oldTests is the tests that the reproducer's files replace, as they were. It is nil where there are none.
	oldTests *measure.Future[*baseline]

	pool    *measure.Pool
	working sync.WaitGroup
	// turns bounds the base's builds, which would otherwise crowd out the engineer's.
	turns chan struct{}
}

// NewBase starts what several proofs need. End the context before Close.
func NewBase(ctx context.Context, lab *target.Lab, reproduction *pb.Reproduction, heldOut, original *tree.Tree) *Base {
	b := &Base{
		Lab: lab, Reproduction: reproduction, HeldOut: heldOut, Original: original,
		bug:   reproducer.Frozen(lab, reproduction),
		wall:  Wall(lab.Target, reproduction.GetReproducer()),
		pool:  &measure.Pool{Lab: lab},
		turns: make(chan struct{}, max(1, runtime.NumCPU()/2)),
	}
	b.isReproducer = measure.Among(b.bug.Tests)
	b.unfixed, _ = reproducer.Unfixed(lab, reproduction)
	b.suite = b.measureTests(ctx, "baseline", pb.ProofKind_PROOF_KIND_SUITE, language.Plan{Files: b.unfixed})
	b.control = measure.Start(&b.working, func() (*reproducer.Built, error) {
		if !b.bug.IsTests() {
			return b.bug.Open(ctx, b.pool, "baseline", b.Lab.Base)
		}
		suite, err := b.suite.Wait(ctx)
		if err != nil {
			return nil, err
		}
		return b.bug.On(suite.build), nil
	})
	if replaced := b.replacedTests(); replaced != nil {
		b.oldTests = b.measureTests(ctx, "old-tests-baseline", pb.ProofKind_PROOF_KIND_SUITE, language.Plan{Files: b.Original, TestFiles: replaced})
	}
	return b
}

// Close destroys the base's sandboxes.
func (b *Base) Close() {
	b.working.Wait()
	b.pool.Close()
}

// Unfixed is the tree that runs for this side.
func (b *Base) Unfixed() *tree.Tree { return cmp.Or(b.unfixed, b.Lab.Base) }

// SuiteTime is how long the visible tests took to build and run, or zero if they did not.
func (b *Base) SuiteTime(ctx context.Context) (took time.Duration) {
	suite, err := b.suite.Wait(ctx)
	if err != nil {
		return 0
	}
	for _, command := range suite.report.Commands {
		took += command.Result.Duration
	}
	return took
}

// baseline is a set of tests as they ran without the patch. Its build stays open for reruns.
type baseline struct {
	build  *measure.Build
	report *language.Report
	// disturbed holds the files that the tests change by themselves.
	disturbed map[string]bool
	legs      measure.Legs
}

func (b *Base) measureTests(ctx context.Context, role string, kind pb.ProofKind, plan language.Plan) *measure.Future[*baseline] {
	return measure.Start(&b.working, func() (*baseline, error) {
		line := &baseline{}
		plan.Canaries = language.NewCanaries()
		err := b.inTurn(ctx, func() (err error) {
			line.build, err = b.pool.OpenTests(ctx, role, plan)
			return err
		})
		if err != nil {
			return nil, err
		}
		selection := language.Selection{Canaries: true, Timeout: b.timeout()}
		if line.report, err = line.build.RunTests(ctx, selection, b.bug.UnfixedPatience(), line.legs.Of(kind, "%s", role)); err != nil {
			return nil, err
		}
		line.disturbed, err = line.build.Disturbed(ctx)
		return line, err
	})
}

func (b *Base) inTurn(ctx context.Context, build func() error) error {
	select {
	case b.turns <- struct{}{}:
		defer func() { <-b.turns }()
		return build()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// timeout keeps a suite that meets a declared hang from waiting out the target's whole limit.
func (b *Base) timeout() time.Duration {
	if b.bug.GetHang() {
		return 2 * b.bug.Timeout
	}
	return 0
}
