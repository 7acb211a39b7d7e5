package proof

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/patchlane/patchlane/server/internal/language"
	"github.com/patchlane/patchlane/server/internal/verify/internal/measure"
)

// A test that had to pass with the patch and did not is run again on both sides at once, until chance
// is ruled in or out, or the time is up.
const (
	minRetries = 3
	maxRetries = 40
	// steadyBudget is the time for retries that all come out as the first run did, and retryBudget for any others.
	steadyBudget = 5 * time.Second
	retryBudget  = 30 * time.Second
	// convincing failures, with none on the base, would all fall to the patch's side by a chance of 1 in 128.
	convincing = 8
)

// tally counts a suspect's results.
type tally struct {
	basePasses, baseFailures, patchPasses, patchFailures int
	// mustPass marks a test that the base is known to fail, and so cannot excuse.
	mustPass bool
	// mayNeedNeighbours marks one of those that passed in the whole suite, and failed when first run with a part of it.
	mayNeedNeighbours bool
	// passedAlone marks a test that failed in the base's suite and passed there by itself, by chance or for want of its neighbours.
	passedAlone bool
	// madeUp marks a name that a test invents on each run, from the time or a random id.
	madeUp bool
	// hidden marks a package's ending that a failing test hides on the base.
	hidden bool
}

// flaky reports whether the base disagrees with itself in a way that explains the failure.
// A rare failure there does not explain a frequent one with the patch.
func (t tally) flaky() bool {
	const tolerance = 4
	return t.madeUp || t.baseFailures > 0 && t.patchPasses > 0 && t.patchFailures <= tolerance*t.baseFailures
}

func (t tally) broken() bool { return t.patchFailures >= convincing*(1+t.baseFailures) }

// steady reports whether every run has come out as the first did.
func (t tally) steady() bool {
	return t.patchPasses == 0 && t.baseFailures == 0 && !t.mayNeedNeighbours
}

// alike reports whether no run has passed on either side.
func (t tally) alike() bool {
	if t.passedAlone && t.baseFailures < convincing {
		return false
	}
	return t.basePasses == 0 && t.patchPasses == 0 && (t.baseFailures > 0 || t.mayNeedNeighbours && t.broken())
}

func (t tally) isOpen() bool {
	settled := t.flaky() || t.broken() || t.hidden || t.alike() && t.baseFailures >= minRetries || t.mustPass && t.steady()
	return !settled
}

// retry is a set of suspects, and the tests to run so as to see them again.
type retry struct {
	suspects map[string]tally
	names    []string
	// isOutOfReach may be nil.
	isOutOfReach func(id string) bool
	// mayBeLoad reports whether a test may have missed a deadline of its own on a busy machine. settle sets it.
	mayBeLoad func(id string) bool
}

// settle runs the suspects again, and files each in the comparison.
func (p *Patch) settle(ctx context.Context, run *suiteRun, c *comparison, r retry) error {
	if len(r.suspects) == 0 {
		return nil
	}
	var loadErr error
	isBusy := sync.OnceValue(func() (busy bool) {
		busy, loadErr = run.build.IsBusy(ctx)
		return busy
	})
	r.mayBeLoad = func(id string) bool { return run.build.RacesTheClock(c.report(id), id) && isBusy() }
	if err := p.rerunBothSides(ctx, run, r); err != nil {
		return err
	}
	if slices.ContainsFunc(slices.Collect(maps.Values(r.suspects)), func(t tally) bool { return t.baseFailures > 0 }) {
		run.before.Forget()
	}
	for _, id := range slices.Sorted(maps.Keys(r.suspects)) {
		t := r.suspects[id]
		c.tallies[id] = t
		if t.flaky() || t.patchPasses > 0 && r.isOutOfReach != nil && r.isOutOfReach(id) {
			c.flaky = append(c.flaky, id)
			continue
		}
		// A test that passes on the base does not lack anything there.
		difference := ""
		if t.mustPass {
			difference = p.base.Lab.Difference(c.output(id))
		}
		switch {
		case t.alike():
		case c.turnover().newNames(id) != nil:
			c.renamed = append(c.renamed, id)
		case t.hidden:
			c.doubt(id, "without it a failing test hides how a clean run ends")
		case (t.mustPass || !t.broken() || !t.steady()) && r.mayBeLoad(id):
			c.doubt(id, "the machine is busy, and the test may have a deadline of its own")
		case difference != "":
			c.doubt(id, difference)
		case t.broken() || t.steady():
			c.broken = append(c.broken, id)
		case t.baseFailures > 0:
			c.doubt(id, "it now fails without it too")
		default:
			c.unsettled = append(c.unsettled, id)
		}
	}
	slices.Sort(c.broken)
	return loadErr
}

// rerunBothSides adds to the suspects' tallies.
func (p *Patch) rerunBothSides(ctx context.Context, run *suiteRun, r retry) error {
	// Not nil, which would select every test.
	names := append([]string{}, measure.Outermost(r.names)...)
	// New sandboxes, so that nothing which the first runs left can count, and plain builds, since
	// measuring coverage can itself change a result.
	builds, err := measure.AtOnce(ctx, []language.Plan{
		{Files: run.before.Plan.Files, Names: names},
		{Files: run.build.Plan.Files, Names: names, Canaries: language.NewCanaries()},
	}, func(ctx context.Context, plan language.Plan) (*measure.Build, error) {
		return p.pool.OpenTests(ctx, run.role, plan)
	})
	if err != nil {
		return err
	}
	patched, began := builds[1], time.Now()
	for round := 1; round <= maxRetries; round++ {
		reports, err := measure.AtOnce(ctx, builds, func(ctx context.Context, build *measure.Build) (*language.Report, error) {
			side, timeout := "with", run.timeout
			if build != patched {
				side, timeout = "without", cmp.Or(p.base.bug.SuiteTimeout(), run.timeout)
			}
			return build.RunTests(ctx, language.Selection{Names: names, Timeout: timeout}, measure.MayHang, p.legs.Of(run.kind, "retry %d %s the patch", round, side))
		})
		if err != nil {
			return err
		}
		before, after := reports[0], reports[1]
		for id, t := range r.suspects {
			t.count(id, before, after)
			t.madeUp = t.madeUp || round == 1 && run.isMadeUp(id, before)
			r.suspects[id] = t
		}
		if len(after.IDs(language.TimedOut)) > 0 || !r.needsMore(round, time.Since(began)) {
			break
		}
	}
	return nil
}

// needsMore reports whether to run another round. However slow they are, fewer than minRetries blame no
// patch, and a failure that load could explain is repeated until it is convincing.
func (r retry) needsMore(rounds int, spent time.Duration) bool {
	return slices.ContainsFunc(slices.Collect(maps.Keys(r.suspects)), func(id string) bool {
		t := r.suspects[id]
		if t.steady() {
			return t.isOpen() && (rounds < minRetries || spent <= steadyBudget || r.mayBeLoad(id))
		}
		return t.isOpen() && spent <= retryBudget
	})
}

func (t *tally) count(id string, before, after *language.Report) {
	if passes(after, id) {
		t.patchPasses++
	} else {
		t.patchFailures++
	}
	pkg, isEnd := packageEnded(id)
	switch {
	case t.mustPass:
	case isEnd && !endsCleanly(before, pkg):
		t.hidden = true
	case passes(before, id):
		t.basePasses++
	default:
		t.baseFailures++
	}
}

// endsCleanly reports whether a package ran and none of its tests failed, so that its ending speaks for itself.
func endsCleanly(report *language.Report, pkg string) bool {
	_, ran := report.Packages[pkg]
	return ran && !slices.ContainsFunc(report.FailingFrom(""), func(id string) bool { return report.Tests[id].Package == pkg })
}

// isMadeUp reports whether a test that went missing with the patch is missing from an orderly rerun
// of the base too.
func (run *suiteRun) isMadeUp(id string, rerun *language.Report) bool {
	first, ran := run.before.Report.Tests[id]
	return ran && run.after.Tests[id].Status == language.Missing && rerun.Tests[id].Status == language.Missing &&
		(rerun.Packages[first.Package].Finished || measure.TroubleOf(rerun) == "")
}
