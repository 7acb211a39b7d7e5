package proof

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/patchlane/patchlane/server/internal/language"
	"github.com/patchlane/patchlane/server/internal/verify/internal/measure"
)

// One pass does not show that a test is steady, so those that run the change are run again.
const (
	// repeats and the suite's own run miss a failure that comes one time in five by a chance of 1 in 44.
	repeats = 16
	// A round holds tests that take this long together, or this share of the whole suite.
	roundBudget = 350 * time.Millisecond
	roundShare  = 32
	// repeatBudget ends the rounds early, unless the suite itself takes longer.
	repeatBudget = 20 * time.Second
)

// repeatTests runs the cheapest of the tests that may run the change, each round in fresh processes,
// and settles any that fails. It returns how many rounds there were.
func (p *Patch) repeatTests(ctx context.Context, run *suiteRun, reached *reach, c *comparison) (rounds int, err error) {
	judged := measure.SetOf(slices.Concat(c.flaky, c.unsettled))
	steady := func(id string) bool {
		return !judged[id] && passes(run.after, id) && (passes(run.before.report, id) || p.base.isReproducer(id))
	}
	names := reached.cheapest(measure.Where(measure.Outermost(measure.Where(run.after.IDs(), steady)), reached.mayRunChange))
	deadline := time.Now().Add(max(repeatBudget, measure.Longest(run.after)))
	for len(names) > 0 && rounds < repeats && time.Now().Before(deadline) {
		rounds++
		report, err := run.build.RunTests(ctx, language.Selection{Names: names, Timeout: run.timeout}, measure.MustFinish, measure.Discard)
		if err != nil {
			return rounds, err
		}
		suspects := map[string]tally{}
		for _, id := range names {
			if !passes(report, id) {
				suspects[id] = repeatTally(rounds, !passes(run.before.report, id))
				c.failedIn[id] = report
			}
		}
		if len(suspects) == 0 && rounds > 1 {
			continue
		}
		// The first round and those that fail stand for them all in the evidence.
		p.legs.Of(run.kind, "repeat %d", rounds)(run.build.ID(), 0, report.Commands...)
		if err := p.settle(ctx, run, c, retry{suspects: suspects, names: names, isOutOfReach: reached.isOutOfReach}); err != nil {
			return rounds, err
		}
		if len(c.broken)+len(c.doubts) > 0 {
			break
		}
		names = measure.Where(names, func(id string) bool { return c.failedIn[id] == nil })
	}
	return rounds, nil
}

// repeatTally starts the count for a test that failed in a round. One that fails in the first may only need
// neighbours which the round lacked, so its passes beside them do not count. It then never passes, and is left out.
func repeatTally(round int, mustPass bool) tally {
	if round == 1 {
		return tally{patchFailures: 1, mustPass: mustPass, mayNeedNeighbours: mustPass}
	}
	return tally{basePasses: 1, patchPasses: round, patchFailures: 1, mustPass: mustPass}
}

// cheapest picks what fits in one round: first the tests known to run the change, then the quickest.
func (r *reach) cheapest(ids []string) []string {
	tests := r.report.Tests
	var whole time.Duration
	for _, id := range measure.Outermost(r.report.IDs()) {
		whole += tests[id].Duration
	}
	byCost := slices.SortedStableFunc(slices.Values(ids), func(a, b string) int { return cmp.Compare(tests[a].Duration, tests[b].Duration) })
	known := measure.SetOf(measure.Where(byCost, r.runsChange))
	ordered := slices.Concat(measure.Where(byCost, func(id string) bool { return known[id] }), measure.Where(byCost, func(id string) bool { return !known[id] }))
	left := max(roundBudget, whole/roundShare)
	return measure.Union(measure.Where(ordered, func(id string) bool {
		if tests[id].Duration > left {
			return false
		}
		left -= tests[id].Duration
		return true
	}))
}
