package verify

import (
	"context"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/patchlane/patchlane/server/internal/language"
)

// A test that passed on the base and not on the patch is run again on both, until chance is ruled in
// or out, or the time is up.
const (
	minRetries = 3
	maxRetries = 40
	// retryBudget ends the retries once minRetries have left no doubt, and slowRetry ends them at once.
	retryBudget = 5 * time.Second
	slowRetry   = time.Minute
	// convincing failures, with none on the base, would all fall to the patch's side by a chance of 1 in 128.
	convincing = 8
)

// tally counts a suspect's results. It starts with the pass on the base and the failure on the patch.
type tally struct {
	basePasses, baseFailures, patchPasses, patchFailures int
	// madeUp marks a name that a test invents on each run, from the time or a random id.
	madeUp bool
}

// flaky reports whether the base disagrees with itself in a way that explains the failure.
func (t tally) flaky() bool { return t.madeUp || t.baseFailures > 0 && t.patchPasses > 0 }

func (t tally) broken() bool {
	return t.patchFailures >= convincing*(1+t.baseFailures)
}

// steady reports whether every run has come out as the first did.
func (t tally) steady() bool { return t.patchPasses == 0 && t.baseFailures == 0 }

func (j *judgement) retry(ctx context.Context, c *comparison, suspects, names []string) error {
	// New sandboxes, so that nothing which the first runs left can count, and plain builds, since
	// measuring coverage can itself change a result.
	var base, patched *station
	opening, openingCtx := errgroup.WithContext(ctx)
	opening.Go(func() (err error) {
		base, err = j.fresh.openTests(openingCtx, c.role, language.Plan{Files: c.before.station.plan.Files, Names: names})
		return err
	})
	opening.Go(func() (err error) {
		patched, err = j.fresh.openTests(openingCtx, c.role, language.Plan{Files: c.plan.Files, Names: names, Canaries: language.NewCanaries()})
		return err
	})
	if err := opening.Wait(); err != nil {
		return err
	}
	tallies := make([]tally, len(suspects))
	for i := range tallies {
		tallies[i] = tally{basePasses: 1, patchFailures: 1}
	}
	began := time.Now()
	for round := 1; round <= maxRetries; round++ {
		var before, after *language.Report
		group, groupCtx := errgroup.WithContext(ctx)
		group.Go(func() (err error) {
			before, err = base.runTests(groupCtx, language.Selection{Names: names, Timeout: j.baseTimeout()}, j.legs.of(c.proof, "retry %d without the patch", round))
			return err
		})
		group.Go(func() (err error) {
			after, err = patched.runTests(groupCtx, language.Selection{Names: names, Timeout: c.timeout}, j.legs.of(c.proof, "retry %d with the patch", round))
			return err
		})
		if err := group.Wait(); err != nil {
			return err
		}
		for i, id := range suspects {
			tallies[i].count(passes(before, id), passes(after, id))
			if round == 1 && c.isMadeUp(id, before) {
				tallies[i].madeUp = true
			}
		}
		spent := time.Since(began)
		open := slices.ContainsFunc(tallies, func(t tally) bool { return !t.flaky() && !t.broken() })
		unclear := slices.ContainsFunc(tallies, func(t tally) bool { return !t.flaky() && !t.steady() && t.patchFailures > 1 })
		if !open || spent > slowRetry || len(after.IDs(language.TimedOut)) > 0 || spent > retryBudget && round >= minRetries && !unclear {
			break
		}
	}
	for i, id := range suspects {
		switch t := tallies[i]; {
		case t.flaky() || t.patchFailures == 1:
			c.flaky = append(c.flaky, id)
		case t.broken() || t.steady():
			c.broken = append(c.broken, id)
		default:
			c.unsure = append(c.unsure, id)
		}
	}
	slices.Sort(c.broken)
	return nil
}

func (t *tally) count(basePassed, patchPassed bool) {
	if basePassed {
		t.basePasses++
	} else {
		t.baseFailures++
	}
	if patchPassed {
		t.patchPasses++
	} else {
		t.patchFailures++
	}
}

// isMadeUp reports whether a test that went missing with the patch is missing from an orderly rerun
// of the base too.
func (c *comparison) isMadeUp(id string, rerun *language.Report) bool {
	first, ran := c.before.report.Tests[id]
	return ran && c.after.Tests[id].Status == language.Missing && rerun.Tests[id].Status == language.Missing &&
		(rerun.Packages[first.Package].Finished || troubleOf(rerun) == "")
}
