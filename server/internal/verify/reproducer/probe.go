package reproducer

import (
	"context"
	"sync"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/server/internal/target"
	"github.com/patchlane/patchlane/server/internal/tree"
	"github.com/patchlane/patchlane/server/internal/verify/internal/measure"
)

// Probe reads the frozen reproducer on any tree, quickly. It keeps one sandbox and checks no wall,
// so its readings guide a search and prove nothing.
type Probe struct {
	bug    *Bug
	frozen *pb.Reproduction

	mu    sync.Mutex
	pool  *measure.Pool
	build *measure.Build
}

// NewProbe opens no sandbox until the first Read.
func NewProbe(lab *target.Lab, reproduction *pb.Reproduction) *Probe {
	return &Probe{bug: Frozen(lab, reproduction), frozen: reproduction, pool: &measure.Pool{Lab: lab}}
}

// Read runs the reproducer once or, for an intermittent bug, until it shows or has had its chance. A
// tree that does not build is a harness fault; an error means that the sandbox is broken.
func (p *Probe) Read(ctx context.Context, files *tree.Tree) (pb.Reading, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	reading, err := p.read(ctx, files)
	// The reproducer's own build may leave files that the next tree's would take for its own.
	if err != nil || !p.bug.IsTests() {
		p.pool.Close()
		p.build = nil
	}
	return reading, err
}

func (p *Probe) read(ctx context.Context, files *tree.Tree) (reading pb.Reading, err error) {
	if p.build == nil {
		// It starts from the base, and so fetches nothing for the trees that it is given.
		if p.build, err = p.pool.Open(ctx, "probe", p.pool.Lab.Base); err != nil {
			return HarnessFault, err
		}
	}
	if err := p.build.Workspace.Sync(ctx, files); err != nil {
		return HarnessFault, err
	}
	built, err := p.bug.build(ctx, p.build, files)
	if err != nil {
		return HarnessFault, err
	}
	options := Options{Frozen: p.frozen, Record: measure.Discard, Patience: measure.MayHang, Timeout: measure.Allowance(p.pool.Lab, RedDuration(p.frozen))}
	for range max(1, p.bug.GetIntermittent().GetRuns()) {
		run, err := built.Run(ctx, options)
		if err != nil {
			return HarnessFault, err
		}
		if run.Reading != Green {
			return run.Reading, nil
		}
	}
	return Green, nil
}

// Close destroys the probe's sandbox.
func (p *Probe) Close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.pool.Close()
	p.build = nil
}
