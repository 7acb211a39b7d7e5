package verify

import (
	"context"
	"sync"
	"time"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/server/internal/target"
	"github.com/patchlane/patchlane/server/internal/tree"
)

// Probe reads the frozen reproducer on any tree, quickly. It keeps one sandbox and checks no wall,
// so its readings guide a search and prove nothing.
type Probe struct {
	bug    *bug
	frozen *pb.Reproduction

	mu       sync.Mutex
	stations stations
	station  *station
}

// NewProbe opens no sandbox until the first Read.
func NewProbe(lab *target.Lab, reproduction *pb.Reproduction) *Probe {
	return &Probe{bug: newBug(lab, reproduction.GetReproducer(), reproduction.GetTests()), frozen: reproduction, stations: stations{lab: lab}}
}

// Read runs the reproducer once or, for an intermittent bug, until it shows or has had its chance. A
// tree that does not build is a harness fault; an error means that the sandbox is broken.
func (p *Probe) Read(ctx context.Context, files *tree.Tree) (pb.Reading, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	reading, err := p.read(ctx, files)
	// The reproducer's own build may leave files that the next tree's would take for its own.
	if err != nil || !p.bug.isTests() {
		p.stations.close()
		p.station = nil
	}
	return reading, err
}

func (p *Probe) read(ctx context.Context, files *tree.Tree) (reading pb.Reading, err error) {
	if p.station == nil {
		p.station, err = p.stations.open(ctx, "probe", files)
	} else {
		err = p.station.workspace.Sync(ctx, files)
	}
	if err != nil {
		return harnessFault, err
	}
	if err := p.bug.build(ctx, p.station, files); err != nil {
		return harnessFault, err
	}
	options := runOptions{frozen: p.frozen, record: discard, timeout: allowance(p.bug.lab, redDuration(p.frozen))}
	for range max(1, p.bug.GetIntermittent().GetRuns()) {
		seen, err := p.bug.observe(ctx, p.station, options)
		if err != nil {
			return harnessFault, err
		}
		if seen.reading != green {
			return seen.reading, nil
		}
	}
	return green, nil
}

// Close destroys the probe's sandbox.
func (p *Probe) Close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.stations.close()
	p.station = nil
}

// redDuration is how long the reproducer took on the base.
func redDuration(reproduction *pb.Reproduction) time.Duration {
	legs := reproduction.GetLegs()
	if len(legs) == 0 {
		return 0
	}
	return legs[len(legs)-1].GetDuration().AsDuration()
}
