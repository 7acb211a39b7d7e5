package search

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/patchlane/patchlane/server/internal/engineer/search/program"
	"github.com/patchlane/patchlane/server/internal/engineer/search/schema"
	"github.com/patchlane/patchlane/server/internal/engineer/search/trial"
	"github.com/patchlane/patchlane/server/internal/engineer/search/trial/wire"
)

// The sizes of batches, which are compiled together, and of the chunks in which they are run.
const (
	firstBatch   = 800
	largestBatch = 1500
	chunk        = 150
)

// pursue tries edits against one failing test, cheapest first, until none that is left could
// rival the best survivor, or the budget is spent.
func (r *round) pursue(ctx context.Context, goal *unit) error {
	suspects := r.rank(goal)
	r.progress("Trying edits of %d statements that %s runs", len(suspects), goal.tests[0])
	budget := r.budget(len(suspects))
	candidates := r.candidates(ctx, suspects, budget.candidates)
	for size := firstBatch; ; size = min(4*size, largestBatch) {
		var batch []*program.Edit
		for ; len(candidates) > 0 && len(batch) < min(size, budget.candidates) && candidates[0].Cost <= r.horizon(); candidates = candidates[1:] {
			if ctx.Err() == nil && r.program.Check(candidates[0]) {
				batch = append(batch, candidates[0])
			}
		}
		if len(batch) == 0 || budget.spent() {
			return ctx.Err()
		}
		if err := r.compile(ctx, goal.pkg, batch); err != nil {
			return err
		}
		for start := 0; start < len(batch) && !budget.spent(); start += chunk {
			if err := r.try(ctx, goal, batch, start, budget); err != nil {
				return err
			}
		}
	}
}

// candidates returns the suspects' edits, cheapest first, with the site's suspicion in their cost.
func (r *round) candidates(ctx context.Context, suspects []*program.Site, budget int) (edits []*program.Edit) {
	// Some do not type-check, so twice the budget is kept. What that leaves out need not be made.
	ceiling := dearest
	cut := func() {
		slices.SortStableFunc(edits, func(a, b *program.Edit) int { return cmp.Compare(a.Cost, b.Cost) })
		if len(edits) > 2*budget {
			edits = edits[:2*budget]
			ceiling = edits[len(edits)-1].Cost
		}
	}
	for _, site := range suspects {
		if ctx.Err() != nil {
			break
		}
		for _, edit := range r.generator.Edits(site, ceiling-r.suspicion[site]) {
			edit.Cost += r.suspicion[site]
			edits = append(edits, edit)
		}
		if len(edits) > 3*budget {
			cut()
		}
	}
	cut()
	return edits
}

// compile builds a batch, less the edits that the compiler refuses, which become nil.
func (r *round) compile(ctx context.Context, pkg *program.Package, batch []*program.Edit) error {
	attempt := func(edits []*program.Edit) (*schema.Schema, *trial.Refusal, error) {
		woven := schema.Render(r.program, r.packages, edits)
		err := r.load(ctx, woven)
		if err == nil {
			err = r.build(ctx, pkg)
		}
		if refusal, ok := errors.AsType[*trial.Refusal](err); ok {
			return woven, refusal, nil
		}
		return woven, nil, err
	}
	for {
		woven, refusal, err := attempt(batch)
		if refusal == nil {
			return err
		}
		blamed := false
		for _, line := range refusal.Lines {
			if index, ok := woven.Blame(line.Path, line.Number); ok {
				batch[index], blamed = nil, true
			}
		}
		if blamed {
			continue
		}
		// No line names an edit, so find the first that spoils the build by halving.
		builds, spoiled := 0, len(batch)
		for spoiled-builds > 1 {
			middle := (builds + spoiled) / 2
			if _, refused, err := attempt(batch[:middle]); err != nil {
				return err
			} else if refused == nil {
				builds = middle
			} else {
				spoiled = middle
			}
		}
		if batch[builds] == nil {
			return refusal
		}
		batch[builds] = nil
	}
}

// try runs one chunk of the compiled batch against the goal, and vets the edits that pass.
func (r *round) try(ctx context.Context, goal *unit, batch []*program.Edit, start int, budget *budget) error {
	var jobs []wire.Job
	horizon := r.horizon()
	for index := start; index < min(start+chunk, len(batch)); index++ {
		if batch[index] != nil && batch[index].Cost <= horizon {
			jobs = append(jobs, r.trialOf(index+1, goal))
		}
	}
	replies, err := r.rig.Run(ctx, jobs, r.serial)
	if err != nil || len(jobs) == 0 {
		return err
	}
	var passed []*survivor
	for i, reply := range replies {
		budget.charge(reply)
		if reply.Passed {
			passed = append(passed, &survivor{edit: batch[jobs[i].Mutant-1], mutant: jobs[i].Mutant})
		}
	}
	r.tried += len(jobs)
	err = r.vet(ctx, passed, budget)
	r.progress("Tried %d edits; %d pass the tests", r.tried, len(r.survivors))
	return err
}

// budget bounds the work on one goal. It counts candidates and processor time, so that a busy
// machine gives the same answer as an idle one.
type budget struct {
	candidates int
	cpu        time.Duration
}

func (r *round) budget(suspects int) *budget {
	candidates := min(1200+8*suspects, 12000)
	if r.task.Independent {
		candidates *= 3 // A long shot is worth having where it can be checked.
	}
	candidates = cmp.Or(r.options.Candidates, candidates)
	return &budget{candidates: candidates, cpu: time.Duration(candidates) * 25 * time.Millisecond}
}

func (b *budget) charge(reply wire.Reply) {
	b.candidates--
	b.cpu -= reply.CPU + reply.Idle/8 // Waiting processes overlap.
}

func (b *budget) spent() bool { return b.candidates <= 0 || b.cpu <= 0 }
