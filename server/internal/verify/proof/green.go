package proof

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/server/internal/language"
	"github.com/patchlane/patchlane/server/internal/verify/internal/measure"
	"github.com/patchlane/patchlane/server/internal/verify/reproducer"
)

func init() { register(green{}) }

// green is the reproducer, passing with the patch.
type green struct{}

func (green) Describe() Description {
	return Description{Kind: pb.ProofKind_PROOF_KIND_GREEN, Title: "Green with the patch", Public: true, Gate: Ends}
}

func (green) Begin(context.Context, *Base) Check {
	return func(_ context.Context, p *Patch) (Result, error) {
		runs, err := p.greenRuns()
		if err != nil {
			return Result{}, err
		}
		return runs.result, nil
	}
}

// greenRuns is how the reproducer ran with the patch.
type greenRuns struct {
	result  Result
	built   *reproducer.Built
	reports []*language.Report
	longest time.Duration
}

func (p *Patch) runGreen(ctx context.Context) (*greenRuns, error) {
	bug := p.base.bug
	built, err := p.buildReproducer(ctx)
	if err != nil {
		return nil, err
	}
	runs := &greenRuns{built: built}
	for number := 1; number <= bug.GreenRuns(); number++ {
		options := p.greenOptions("green %d", number)
		// A canary fails on purpose, so the second run has none and shows how a clean one ends.
		options.Canaries = number != 2
		run, busy, err := p.runCalmly(ctx, built, options)
		switch {
		case err != nil:
			return nil, err
		case busy:
			runs.result = unmeasured("the machine is busy, and with the patch %s in what may be a deadline of its own; try again on an idle one", run.Summary).showing(run.Output)
			return runs, nil
		case run.Reading != reproducer.Green:
			runs.result, err = p.blame(ctx, built, options, run, number)
			return runs, err
		case bug.GetHang() && run.Duration > built.Stretched(bug.Timeout)/2:
			runs.result = unmeasured("the patched run took %s of the %s that count as a hang, which is too near to tell a fix from a faster run",
				run.Duration.Round(time.Millisecond), bug.Timeout)
			return runs, nil
		}
		runs.longest = max(runs.longest, run.Duration)
		if run.Report != nil {
			runs.reports = append(runs.reports, run.Report)
		}
	}
	runs.result = held("%s passed %d times", cmp.Or(measure.Listed(bug.Tests), "the reproducer"), bug.GreenRuns())
	return runs, nil
}

func (p *Patch) buildReproducer(ctx context.Context) (*reproducer.Built, error) {
	if !p.base.bug.IsTests() {
		return p.base.bug.Open(ctx, p.pool, "verifier", p.tested)
	}
	build, err := p.suiteBuild()
	return p.base.bug.On(build), err
}

func (p *Patch) greenOptions(leg string, args ...any) reproducer.Options {
	return reproducer.Options{
		Frozen:  p.base.Reproduction,
		Timeout: measure.Allowance(p.base.Lab, reproducer.RedDuration(p.base.Reproduction)),
		Record:  p.legs.Of(pb.ProofKind_PROOF_KIND_GREEN, leg, args...),
	}
}

// runCalmly repeats a run that may have missed its own deadline because the machine was busy. The base
// is red on any machine, so it is no control for that. busy says that no calm run could be had.
func (p *Patch) runCalmly(ctx context.Context, built *reproducer.Built, options reproducer.Options) (run reproducer.Run, busy bool, err error) {
	const tries = 3
	for range tries {
		if run, err = built.Run(ctx, options); err != nil || !run.RacedTheClock {
			return run, false, err
		}
		if busy, err = built.IsBusy(ctx); err != nil || !busy {
			return run, false, err
		}
		// The load may be our own.
		if err := errors.Join(p.base.baselines.AwaitIdle(ctx), p.pool.AwaitIdle(ctx)); err != nil {
			return run, false, err
		}
	}
	return run, true, nil
}

// blame decides whether a run that was not green is the patch's doing.
func (p *Patch) blame(ctx context.Context, built *reproducer.Built, options reproducer.Options, run reproducer.Run, number int) (Result, error) {
	if run.Undecided {
		return unmeasured("with the patch, %s", run.Summary).showing(run.Output), nil
	}
	if difference := p.base.Lab.Difference(run.Output); difference != "" {
		return unmeasured("%s, so the reproducer cannot pass here", difference).showing(run.Output), nil
	}
	if result, err := p.neverRan(ctx, run); err != nil || result.Status != 0 {
		return result, err
	}
	if result, err := p.renamesReproducer(ctx, built, run); err != nil || result.Status != 0 {
		return result, err
	}
	// A process that was killed from outside, or held up, looks the same, but not twice. A run that was out of time has been repeated.
	mayBeMachine := len(run.Unfinished) == 0 && (run.Reading == reproducer.HarnessFault || run.RacedTheClock)
	// An intermittent bug need not show twice, but a build that the patch breaks must.
	if mayBeMachine && (p.base.bug.GetIntermittent() == nil || run.BuildFailed) {
		again, err := p.runAgain(ctx, built, options, run)
		if err != nil || again.Reading == reproducer.Green {
			return onlyOnce(run.Summary).showing(run.Output), err
		}
	}
	// After a green run, a flaky reproducer is as likely as a patch that works only sometimes.
	rounds := reproducer.Repeats
	if number > 1 {
		rounds = 10
	}
	if control, err := p.rerunBase(ctx, pb.ProofKind_PROOF_KIND_GREEN, "control", rounds); err != nil || control.Status != Held {
		return control, err
	}
	return p.flagTiedTest(notGreen(run), run.Output), nil
}

// runAgain repeats a run, and its build too if that is what failed.
func (p *Patch) runAgain(ctx context.Context, built *reproducer.Built, options reproducer.Options, first reproducer.Run) (_ reproducer.Run, err error) {
	switch bug := p.base.bug; {
	case first.BuildFailed && bug.IsTests():
		// The same plan, since a build of fewer tests may pass over what failed.
		var build *measure.Build
		build, err = p.openTests(ctx, "verifier", built.Plan)
		built = bug.On(build)
	case first.BuildFailed:
		built, err = bug.Open(ctx, p.pool, "verifier", built.Plan.Files)
	}
	if err != nil {
		return reproducer.Run{}, err
	}
	return built.Run(ctx, options)
}

// neverRan finds a run that falls short only by named tests which break in their set-up on the base too.
func (p *Patch) neverRan(ctx context.Context, run reproducer.Run) (Result, error) {
	if run.Reading != reproducer.HarnessFault || run.Report == nil {
		return Result{}, nil
	}
	before, err := p.base.suite.Wait(ctx)
	if err != nil {
		return Result{}, err
	}
	left := p.notYetGreen(run)
	isNew := func(id string) bool {
		return run.Report.Tests[id].Status != language.Errored || !reproducer.FailsAlike(before.Report, run.Report, id)
	}
	if len(left) == 0 || slices.ContainsFunc(left, isNew) {
		return Result{}, nil
	}
	return unmeasured("with the patch or without it, %s", run.Summary).showing(run.Output), nil
}

// notYetGreen lists the reproducer's tests that did not pass in a run of them.
func (p *Patch) notYetGreen(run reproducer.Run) []string {
	return measure.Where(p.base.bug.Tests, func(id string) bool { return !passes(run.Report, id) })
}

func notGreen(run reproducer.Run) Result {
	switch {
	case run.Reading == reproducer.Red:
		return failed("the bug is still there: %s", run.Summary).showing(run.Output)
	case run.Reading == reproducer.DifferentBug:
		return failed("the reproducer now fails in another way: %s", run.Summary).showing(run.Output)
	case len(run.Unfinished) > 0:
		return failed("with the patch, %s twice (a slow test needs the finding's timeout_seconds or the target's limits.time)", run.Summary).showing(run.Output)
	}
	return failed("with the patch, %s", run.Summary).showing(run.Output)
}

// flagTiedTest points out a test that fails only because it names something that the patch took away.
func (p *Patch) flagTiedTest(result Result, failure string) Result {
	line := p.base.Lab.MissingName(failure)
	if line == "" {
		return result
	}
	return result.flagged("test-tied-to-implementation", "", "a test depends on a name that the patch changes, so it may turn away a right fix: %s", line)
}
