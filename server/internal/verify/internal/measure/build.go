// Package measure builds trees in sandboxes and runs them. It sees to it that a run which the machine
// spoiled is made again, and keeps each command for the evidence. It judges nothing.
package measure

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/server/internal/language"
	"github.com/patchlane/patchlane/server/internal/sandbox"
	"github.com/patchlane/patchlane/server/internal/target"
	"github.com/patchlane/patchlane/server/internal/tree"
)

// Pool opens a lab's sandboxes, and destroys them all at the end.
type Pool struct {
	Lab *target.Lab
	mu  sync.Mutex
	all []*Build
	// working counts the builds and runs that are under way.
	working atomic.Int32
}

// Build is a sandbox in which one tree is built once and run many times, one run at a time.
type Build struct {
	Lab       *target.Lab
	Workspace *target.Workspace
	Plan      language.Plan
	// Took is how long the tests took to build.
	Took  time.Duration
	pool  *Pool
	suite language.Suite
	// stamps identifies each file as it was before any run.
	stamps map[string]string
	// clockUsers says of each test file that has been read whether it looks at the clock.
	clockUsers sync.Map

	running sync.Mutex
	// slowdown is how many times slower than an idle one the machine was last found to be.
	slowdown float64
}

// Open starts a sandbox that holds files and the dependencies which they ask for, with nothing built yet.
func (p *Pool) Open(ctx context.Context, role string, files *tree.Tree) (*Build, error) {
	lab, err := p.Lab.For(ctx, files)
	if err != nil {
		return nil, err
	}
	workspace, err := lab.Open(ctx, role, files)
	if err != nil {
		return nil, err
	}
	opened := &Build{Lab: lab, Workspace: workspace, Plan: language.Plan{Files: files}, pool: p, slowdown: 1}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.all = append(p.all, opened)
	return opened, nil
}

// OpenTests starts a sandbox and builds a tree's tests in it.
func (p *Pool) OpenTests(ctx context.Context, role string, plan language.Plan) (*Build, error) {
	opened, err := p.Open(ctx, role, plan.Files)
	if err != nil {
		return nil, err
	}
	return opened, opened.BuildTests(ctx, plan)
}

// Close destroys every sandbox that the pool has opened so far.
func (p *Pool) Close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	var closing sync.WaitGroup
	for _, opened := range p.all {
		// The provider sweeps up a sandbox that will not go, and no result depends on it.
		closing.Go(func() { opened.Workspace.Close() })
	}
	closing.Wait()
	p.all = nil
}

// ID names the sandbox.
func (b *Build) ID() string { return b.Workspace.Sandbox().Info().ID }

// BuildTests builds the tree's tests. With canaries, it also notes the state of every file.
func (b *Build) BuildTests(ctx context.Context, plan language.Plan) error {
	began := time.Now()
	b.Plan = plan
	err := b.buildTests(ctx)
	b.Took = time.Since(began)
	return err
}

func (b *Build) buildTests(ctx context.Context) (err error) {
	defer b.pool.work()()
	plan := b.Plan
	if plan.Canaries != nil {
		if err := b.Stamp(ctx); err != nil {
			return err
		}
	}
	paused := watchForPause()
	b.suite, err = b.Workspace.Build(ctx, plan)
	if paused() && err != nil {
		b.suite, err = b.Workspace.Build(ctx, plan)
	}
	if err != nil || plan.Canaries == nil {
		return err
	}
	return b.stampBuild(ctx)
}

// RunTests runs tests and records their commands.
func (b *Build) RunTests(ctx context.Context, selection language.Selection, patience Patience, record Recorder) (*language.Report, error) {
	if selection.TestFiles == nil {
		selection.TestFiles = b.Plan.TestFiles
	}
	var report *language.Report
	var spoiled []language.Command
	err := b.Patiently(ctx, selection.Timeout, patience, func(timeout time.Duration) (late bool, err error) {
		if report != nil {
			spoiled = append(spoiled, report.Commands...)
			// What ran out of time may have been the build.
			if report.Fault != "" && len(report.Tests) == 0 {
				if err := b.buildTests(ctx); err != nil {
					return false, err
				}
			}
		}
		selection.Timeout = timeout
		if report, err = b.suite.Run(ctx, selection); err != nil {
			return false, err
		}
		return report.Exceeded() == sandbox.LimitTime || len(report.IDs(language.TimedOut)) > 0, nil
	})
	if err != nil {
		return nil, err
	}
	for i := range spoiled {
		// The limit that an earlier try met is no longer a fact about the tree.
		spoiled[i].Result.Exceeded = ""
	}
	report.Commands = slices.Concat(spoiled, report.Commands)
	record(b.ID(), pb.Reading_READING_UNSPECIFIED, report.Commands...)
	return report, nil
}

// Exec runs a command.
func (b *Build) Exec(ctx context.Context, command sandbox.Command, patience Patience) (result sandbox.Result, err error) {
	err = b.Patiently(ctx, command.Timeout, patience, func(timeout time.Duration) (bool, error) {
		command.Timeout = timeout
		result, err = b.Workspace.Exec(ctx, command)
		return result.Exceeded == sandbox.LimitTime, err
	})
	return result, err
}

// killed is the exit status after SIGKILL.
const killed = 137

// RunBuild runs a target's or a finding's build command. One that was stopped says nothing about the tree.
func (b *Build) RunBuild(ctx context.Context, command sandbox.Command) (sandbox.Result, error) {
	result, err := b.Exec(ctx, command, MustFinish)
	switch {
	case err == nil && result.Exceeded != "":
		err = fmt.Errorf("a build passed the sandbox's %s limit", result.Exceeded)
	case err == nil && result.ExitCode == killed:
		err = errors.New("a build was killed")
	}
	return result, err
}
