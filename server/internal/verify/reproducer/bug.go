// Package reproducer runs a finding's reproducer, of whichever kind, and reads each run as red, green,
// a different bug or a harness fault.
package reproducer

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"sync"
	"time"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/server/internal/language"
	"github.com/patchlane/patchlane/server/internal/sandbox"
	"github.com/patchlane/patchlane/server/internal/target"
	"github.com/patchlane/patchlane/server/internal/tree"
	"github.com/patchlane/patchlane/server/internal/verify/internal/measure"
)

const (
	// Repeats is how often a reproducer must give the same reading.
	Repeats = 3
	// luck is the accepted chance that an intermittent bug which is still there hides in every run.
	luck = 0.001
	// defaultHangTimeout is how long a run may take before it counts as the hang that a finding declares.
	defaultHangTimeout = 10 * time.Second
)

// The roles of the baselines that a reproduction shares with the verifier.
const (
	SuiteRole    = "baseline"
	OldTestsRole = "old-tests-baseline"
)

// Bug is a reproducer that is ready to run.
type Bug struct {
	*pb.Reproducer
	// Tests holds the ids of the tests that show the bug, where tests do.
	Tests []string
	// Timeout is zero where the finding sets none.
	Timeout time.Duration
}

// Frozen returns the bug that a reproduction saw.
func Frozen(lab *target.Lab, reproduction *pb.Reproduction) *Bug {
	return newBug(lab, reproduction.GetReproducer(), reproduction.GetTests())
}

func newBug(lab *target.Lab, reproducer *pb.Reproducer, tests []string) *Bug {
	b := &Bug{Reproducer: reproducer, Tests: tests, Timeout: time.Duration(reproducer.GetTimeoutSeconds()) * time.Second}
	if reproducer.GetHang() && b.Timeout == 0 {
		b.Timeout = min(defaultHangTimeout, cmp.Or(lab.Config.Limits.Time, defaultHangTimeout))
	}
	return b
}

// IsTests reports whether the project's tests show the bug, and not a command or a request.
func (b *Bug) IsTests() bool { return b.GetCommand() == nil && b.GetHttp() == nil }

// IsFinishedChange reports whether the reproducer came with the patch, from the same author.
func (b *Bug) IsFinishedChange() bool { return b.GetChangedTests() != nil }

// FilePaths names the reproducer's own files.
func (b *Bug) FilePaths() []string {
	var paths []string
	for _, file := range b.GetFiles() {
		paths = append(paths, file.GetPath())
	}
	return paths
}

// GreenRuns is how often the reproducer must pass.
func (b *Bug) GreenRuns() int {
	declared := b.GetIntermittent()
	if declared == nil || declared.GetRed() >= declared.GetRuns() {
		return max(Repeats, int(declared.GetRuns()))
	}
	rate := float64(declared.GetRed()) / float64(declared.GetRuns())
	return max(Repeats, int(math.Ceil(math.Log(luck)/math.Log(1-rate))))
}

// UnfixedPatience is for runs without the patch, where a declared hang is no surprise.
func (b *Bug) UnfixedPatience() measure.Patience {
	if b.GetHang() {
		return measure.MayHang
	}
	return measure.MustFinish
}

// SuiteTimeout keeps a suite that meets a declared hang from waiting out the target's whole limit.
func (b *Bug) SuiteTimeout() time.Duration {
	if b.GetHang() {
		return 2 * b.Timeout
	}
	return 0
}

// Baseline asks for a plan's tests to be run on a tree that has the bug.
func (b *Bug) Baseline(role string, plan language.Plan) measure.Request {
	request := measure.Request{Role: role, Plan: plan, Timeout: b.SuiteTimeout(), Patience: b.UnfixedPatience()}
	if b.IsFinishedChange() {
		request.Rerun = b.FilePaths()
	}
	return request
}

// Built is a tree on which the reproducer can run.
type Built struct {
	*measure.Build
	bug *Bug
	// fault says why the reproducer's own build failed.
	fault string

	mu sync.Mutex
	// unreported is that build, until a run has recorded it.
	unreported []language.Command
	hasRun     bool
}

// On runs a reproducer's tests from a build that has them already.
func (b *Bug) On(build *measure.Build) *Built { return &Built{Build: build, bug: b} }

// Open builds no more of a tree than the reproducer needs.
func (b *Bug) Open(ctx context.Context, pool *measure.Pool, role string, files *tree.Tree) (*Built, error) {
	opened, err := pool.Open(ctx, role, files)
	if err != nil {
		return nil, err
	}
	return b.build(ctx, opened, files)
}

func (b *Bug) build(ctx context.Context, in *measure.Build, files *tree.Tree) (*Built, error) {
	built := b.On(in)
	if b.IsTests() {
		return built, in.BuildTests(ctx, language.Plan{Files: files, Names: b.Tests})
	}
	if err := in.Stamp(ctx); err != nil {
		return nil, err
	}
	args := slices.Concat(b.GetCommand().GetBuild(), b.GetHttp().GetBuild())
	if len(args) == 0 {
		return built, nil
	}
	result, err := in.RunBuild(ctx, sandbox.Command{Args: args})
	if err != nil {
		return nil, err
	}
	built.unreported = []language.Command{{Args: args, Result: result}}
	if result.ExitCode != 0 {
		built.fault = fmt.Sprintf("the build failed with status %d: %s%s", result.ExitCode, result.Stdout, result.Stderr)
	}
	return built, nil
}

// Options are what differs between the runs of one reproducer.
type Options struct {
	// Frozen is the failure that reads red. Without one, any failure does.
	Frozen   *pb.Reproduction
	Canaries bool
	// Timeout applies where the finding sets none.
	Timeout  time.Duration
	Patience measure.Patience
	Record   measure.Recorder
}

// Run runs the reproducer once, in fresh processes.
func (b *Built) Run(ctx context.Context, options Options) (Run, error) {
	options.Timeout = cmp.Or(b.bug.Timeout, options.Timeout)
	run, err := b.run(ctx, options)
	if err != nil {
		return Run{}, err
	}
	run = b.read(run, options.Frozen)
	b.mu.Lock()
	commands := slices.Concat(b.unreported, run.commands)
	b.unreported, b.hasRun = nil, true
	b.mu.Unlock()
	options.Record(b.ID(), run.Reading, commands...)
	return run, nil
}

// DisturbedByARun returns the files that the reproducer changes by itself, once it has run.
func (b *Built) DisturbedByARun(ctx context.Context) (map[string]bool, error) {
	b.mu.Lock()
	hasRun := b.hasRun
	b.mu.Unlock()
	if !hasRun {
		if _, err := b.Run(ctx, Options{Patience: measure.MayHang, Record: measure.Discard}); err != nil {
			return nil, err
		}
	}
	return b.Disturbed(ctx)
}

func (b *Built) run(ctx context.Context, options Options) (Run, error) {
	switch {
	case b.fault != "":
		return Run{trouble: b.fault, BuildFailed: true}, nil
	case b.bug.GetCommand() != nil:
		return b.runCommand(ctx, options)
	case b.bug.GetHttp() != nil:
		return b.runExchange(ctx, options)
	}
	selection := language.Selection{Names: b.bug.Tests, Canaries: options.Canaries, Timeout: options.Timeout}
	report, err := b.RunTests(ctx, selection, options.Patience, measure.Discard)
	if err != nil {
		return Run{}, err
	}
	return b.ofTests(report), nil
}

// RedDuration is how long the reproducer took on the base.
func RedDuration(reproduction *pb.Reproduction) time.Duration {
	legs := reproduction.GetLegs()
	if len(legs) == 0 {
		return 0
	}
	return legs[len(legs)-1].GetDuration().AsDuration()
}
