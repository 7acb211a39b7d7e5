package proof

import (
	"cmp"
	"context"
	"runtime"
	"slices"
	"time"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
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

// worthRepeating picks the cheapest of the tests that may run the change.
func (p *Patch) worthRepeating(v *visibleRuns) []string {
	judged := measure.SetOf(slices.Concat(v.compared.flaky, v.compared.unsettled))
	steady := func(id string) bool {
		return !judged[id] && passes(v.run.after, id) && (passes(v.run.before.Report, id) || p.base.isReproducer(id))
	}
	return v.reached.cheapest(measure.Where(measure.Outermost(measure.Where(v.run.after.IDs(), steady)), v.reached.mayRunChange))
}

// repeatTests runs tests again, each round in fresh processes, and settles any that fails. It returns how
// many rounds there were. bearsLoad lets two rounds run at once.
func (p *Patch) repeatTests(ctx context.Context, v *visibleRuns, names []string, bearsLoad bool) (rounds int, err error) {
	run, c := v.run, v.compared
	builds := []*measure.Build{run.build}
	deadline := time.Now().Add(max(repeatBudget, measure.Longest(run.after)))
	for len(names) > 0 && rounds < repeats && time.Now().Before(deadline) {
		began := time.Now()
		reports, err := measure.AtOnce(ctx, builds[:min(len(builds), repeats-rounds)], func(ctx context.Context, build *measure.Build) (*language.Report, error) {
			return build.RunTests(ctx, language.Selection{Names: names, Timeout: run.timeout}, measure.MustFinish, measure.Discard)
		})
		if err != nil {
			return rounds, err
		}
		took := time.Since(began)
		for i, report := range reports {
			rounds++
			if names, err = p.settleRound(ctx, v, round{rounds, builds[i], report, names}); err != nil || len(c.broken)+len(c.doubts) > 0 {
				return rounds, err
			}
		}
		if rounds == 1 && bearsLoad && runtime.NumCPU() > 1 && run.build.Took < took {
			second, err := p.openTests(ctx, run.role, language.Plan{Files: run.build.Plan.Files, Names: names})
			if err != nil {
				return rounds, err
			}
			builds = append(builds, second)
		}
	}
	return rounds, nil
}

// round is one more run of some tests.
type round struct {
	number int
	build  *measure.Build
	report *language.Report
	names  []string
}

// settleRound returns the tests that have not failed yet.
func (p *Patch) settleRound(ctx context.Context, v *visibleRuns, r round) ([]string, error) {
	suspects := map[string]tally{}
	for _, id := range r.names {
		if !passes(r.report, id) {
			suspects[id] = repeatTally(r.number, !passes(v.run.before.Report, id))
			v.compared.failedIn[id] = r.report
		}
	}
	// The first round and those that fail stand for them all in the evidence.
	if len(suspects) > 0 || r.number == 1 {
		p.legs.Of(v.run.kind, "repeat %d", r.number)(r.build.ID(), pb.Reading_READING_UNSPECIFIED, r.report.Commands...)
	}
	err := p.settle(ctx, v.run, v.compared, retry{suspects: suspects, names: r.names, isOutOfReach: v.reached.isOutOfReach})
	return measure.Where(r.names, func(id string) bool { return v.compared.failedIn[id] == nil }), err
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
	loading := max(0, measure.Longest(r.report)-whole) / time.Duration(max(1, len(r.report.Packages)))
	// Coverage names no test for a constant, so any that might read one gets the time that the rounds have to spare.
	var spare time.Duration
	if !r.allPlaced {
		spare = repeatBudget/repeats - roundBudget
	}
	loaded := map[string]bool{}
	return measure.Union(measure.Where(ordered, func(id string) bool {
		// A test that only might run the change must also pay for loading its package.
		var load time.Duration
		if !known[id] && len(known) > 0 && !loaded[tests[id].Package] {
			load = loading
		}
		cost := tests[id].Duration + max(0, load-spare)
		if cost > left {
			return false
		}
		left, spare = left-cost, max(0, spare-load)
		loaded[tests[id].Package] = true
		return true
	}))
}
