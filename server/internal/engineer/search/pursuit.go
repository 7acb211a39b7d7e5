package search

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/patchlane/patchlane/server/internal/engineer/search/program"
	"github.com/patchlane/patchlane/server/internal/engineer/search/trial/wire"
)

// The sizes of batches, which are compiled together, of the chunks in which they are run, and of
// the groups in which those that pass are vetted.
const (
	firstBatch   = 800
	largestBatch = 1500
	chunk        = 4 * seriesLength
	vetGroup     = 12
)

// pursuit tries edits against one failing test, cheapest first.
type pursuit struct {
	*round
	goal   *unit
	budget *budget
	// usual is how the goal runs in a series. It is zero where each edit needs a fresh process.
	usual wire.Step

	// An edit goes from waiting to batch, where it has been tried if it lies before next, and then
	// perhaps to passed, until it is vetted.
	waiting []*program.Edit
	batch   []*program.Edit
	next    int
	passed  []*survivor
}

func (r *round) pursue(ctx context.Context, goal *unit) error {
	if err := r.aim(ctx, goal); err != nil {
		return err
	}
	return r.pursuit.advance(ctx)
}

func (r *round) aim(ctx context.Context, goal *unit) error {
	suspects := r.rank(goal)
	r.progress("Trying edits of %d statements that %s runs", len(suspects), goal.tests[0])
	r.pursuit = &pursuit{round: r, goal: goal, budget: r.newBudget(len(suspects))}
	r.pursuit.waiting = r.candidates(ctx, suspects, r.pursuit.budget.candidates)
	return r.pursuit.rehearse(ctx)
}

// advance goes on until no edit that is left could rival the best survivor, or the budget is spent.
// A rejection moves that horizon, and it can then be called again.
func (p *pursuit) advance(ctx context.Context) (err error) {
	for err == nil {
		horizon := p.horizon()
		switch {
		case len(p.passed) > 0:
			beyond := slices.IndexFunc(p.passed, func(s *survivor) bool { return s.edit.Cost > horizon })
			if beyond == 0 {
				return nil
			} else if beyond < 0 {
				beyond = len(p.passed)
			}
			group := p.passed[:min(beyond, vetGroup)]
			p.passed = p.passed[len(group):]
			err = p.vet(ctx, group)
		case p.budget.spent():
			return nil
		case p.next < len(p.batch):
			mutants := p.take(horizon)
			if len(mutants) == 0 && p.next < len(p.batch) {
				return nil
			}
			err = p.try(ctx, mutants)
		default:
			if p.fill(ctx, horizon); len(p.batch) == 0 {
				return ctx.Err()
			}
			err = p.compile(ctx, p.goal.pkg, p.batch)
		}
	}
	return err
}

// fill starts a batch of the cheapest edits that type-check.
func (p *pursuit) fill(ctx context.Context, horizon float64) {
	size := min(max(firstBatch, 4*len(p.batch)), largestBatch, p.budget.candidates)
	p.batch, p.next = nil, 0
	for ; len(p.waiting) > 0 && len(p.batch) < size && p.waiting[0].Cost <= horizon; p.waiting = p.waiting[1:] {
		if ctx.Err() == nil && p.program.Check(p.waiting[0]) {
			p.batch = append(p.batch, p.waiting[0])
		}
	}
}

// take returns the batch's next chunk. Edit i is mutant i+1.
func (p *pursuit) take(horizon float64) (mutants []int) {
	for ; p.next < len(p.batch) && len(mutants) < chunk; p.next++ {
		if edit := p.batch[p.next]; edit != nil && edit.Cost > horizon {
			break
		} else if edit != nil {
			mutants = append(mutants, p.next+1)
		}
	}
	return mutants
}

// try runs the goal with each of the mutants.
func (p *pursuit) try(ctx context.Context, mutants []int) error {
	passes, err := p.passes(ctx, mutants)
	if err != nil {
		return err
	}
	for _, mutant := range mutants {
		if passes[mutant] {
			p.passed = append(p.passed, &survivor{edit: p.batch[mutant-1], mutant: mutant})
		}
	}
	p.tried, p.budget.candidates = p.tried+len(mutants), p.budget.candidates-len(mutants)
	p.progress("Tried %d edits; %d more turn the test green", p.tried, len(p.passed))
	return nil
}

// budget bounds the work on one goal. It counts candidates and processor time, so that a busy
// machine gives the same answer as an idle one.
type budget struct {
	candidates int
	cpu        time.Duration
}

func (r *round) newBudget(suspects int) *budget {
	candidates := min(1200+8*suspects, 12000)
	if r.task.Independent {
		candidates *= 3 // A long shot is worth having where it can be checked.
	}
	candidates = cmp.Or(r.options.Candidates, candidates)
	return &budget{candidates: candidates, cpu: time.Duration(candidates) * 25 * time.Millisecond}
}

func (b *budget) charge(reply wire.Reply) {
	b.cpu -= reply.CPU + reply.Idle/8 // Waiting processes overlap.
}

func (b *budget) spent() bool { return b.candidates <= 0 || b.cpu <= 0 }
