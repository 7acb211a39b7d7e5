package proof

import (
	"context"
	"errors"
	"sync"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/server/internal/language"
	"github.com/patchlane/patchlane/server/internal/target/config"
	"github.com/patchlane/patchlane/server/internal/tree"
	"github.com/patchlane/patchlane/server/internal/verify/internal/measure"
)

// Patch is the side with the patch. What several proofs need is measured once, when the first asks.
type Patch struct {
	base *Base
	// delivered is the tree that a person approves. tested is that less the tests that the patch adds,
	// which could otherwise steer the proofs.
	delivered, tested *tree.Tree
	// packaged is the form in which it is handed over: delivered itself, unless a dependency is open.
	packaged   *tree.Tree
	addedTests []string
	// changes lead from the base to tested.
	changes []tree.Change
	pool    *measure.Pool
	legs    measure.Legs

	// suiteBuild is finished before any patched code runs. Tests that reproduce the bug share it.
	suiteBuild func() (*measure.Build, error)
	greenRuns  func() (*greenRuns, error)
	visible    func() (*visibleRuns, error)
	// workingHunks change source in more than its comments.
	workingHunks func() []tree.Hunk
}

// NewPatch opens no sandbox until a proof needs one. Its shared measurements end with the context.
func (b *Base) NewPatch(ctx context.Context, delivered, packaged *tree.Tree) *Patch {
	p := &Patch{base: b, delivered: delivered, packaged: packaged, pool: &measure.Pool{Lab: b.Lab}}
	for _, change := range tree.Compare(b.Lab.Base, delivered) {
		if change.Old == nil && p.class(change.Path) == config.Test {
			p.addedTests = append(p.addedTests, change.Path)
		}
	}
	added := measure.SetOf(p.addedTests)
	p.tested = b.Lab.WithInlineTests(delivered.Filter(func(name string) bool { return !added[name] }), b.Lab.Base)
	p.changes = tree.Compare(b.Lab.Base, p.tested)
	p.suiteBuild = sync.OnceValues(func() (*measure.Build, error) {
		return p.openTests(ctx, "verifier", language.Plan{Files: p.tested, Cover: p.changedCode()})
	})
	p.workingHunks = sync.OnceValue(func() []tree.Hunk {
		isSource := func(name string) bool { return p.class(name) == config.Source }
		return b.Lab.Reader().WorkingHunks(ctx, b.Lab.Base.Filter(isSource), p.tested.Filter(isSource))
	})
	p.greenRuns = sync.OnceValues(func() (*greenRuns, error) { return p.runGreen(ctx) })
	p.visible = sync.OnceValues(func() (*visibleRuns, error) { return p.runVisible(ctx) })
	return p
}

// Legs returns the commands that were run for the patch.
func (p *Patch) Legs() []*pb.Leg { return p.legs.List() }

// Close destroys the patch's sandboxes. No check may be running.
func (p *Patch) Close() { p.pool.Close() }

func (p *Patch) class(name string) config.Class { return p.base.Lab.ClassIn(p.delivered, name) }

func (p *Patch) openTests(ctx context.Context, role string, plan language.Plan) (*measure.Build, error) {
	plan.Canaries = language.NewCanaries()
	return p.pool.OpenTests(ctx, role, plan)
}

func (p *Patch) changedCode() []string {
	var names []string
	for _, change := range p.changes {
		if change.New != nil && p.base.Lab.IsCode(change.Path) {
			names = append(names, change.Path)
		}
	}
	return names
}

var errNotGreen = errors.New("the reproducer is not green")

// awaitGreen holds back work that is wasted on a patch which does not fix the bug.
func (p *Patch) awaitGreen() (*greenRuns, error) {
	runs, err := p.greenRuns()
	if err == nil && runs.result.Status != Held {
		err = errNotGreen
	}
	return runs, err
}
