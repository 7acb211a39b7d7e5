package examples

import (
	"context"
	"slices"
	"time"

	"github.com/patchlane/patchlane/internal/text"
	"github.com/patchlane/patchlane/server/internal/language/example"
	"github.com/patchlane/patchlane/server/internal/verify/internal/measure"
)

const (
	// mostConfirmations bounds how often the choice is made again after some of it did not repeat.
	mostConfirmations = 3
	// hangTimeout is how long a call must take, the second time, to be called a hang.
	hangTimeout = 3 * time.Second
	// questionsTimeout is the time for repeating crashes and hangs. It is no part of the budget, so
	// that a busy machine does not change a verdict.
	questionsTimeout = time.Minute
)

// confirmed chooses the examples, and keeps those that repeat in processes of their own.
func (s *search) confirmed(ctx context.Context) ([]*observation, error) {
	repeated := map[*observation]bool{}
	isDoubtful := func(seen *observation) bool { return !repeated[seen] }
	questionsDeadline := time.Now().Add(questionsTimeout)
	for round := 0; ; {
		chosen := inReadingOrder(s.choose(s.Count))
		doubtful, deadline := measure.Where(chosen, isDoubtful), s.leaving(1.5)
		switch questions := measure.Where(doubtful, (*observation).isQuestion); {
		case len(questions) > 0:
			doubtful, deadline = questions, questionsDeadline
		case len(doubtful) == 0 || round == mostConfirmations:
			return slices.DeleteFunc(chosen, isDoubtful), nil
		default:
			round++
		}
		if err := s.repeat(ctx, doubtful, deadline, repeated); err != nil {
			return nil, err
		}
	}
}

// repeat runs calls again, and forgets those that then give something else. One that cannot be run
// again stands as it was seen, unless nothing ties it to the change: then it may differ by chance.
func (s *search) repeat(ctx context.Context, calls []*observation, deadline time.Time, repeated map[*observation]bool) error {
	trials := make([]trial, len(calls))
	for i, seen := range calls {
		trials[i] = seen.trial
		trials[i].base.Calls, trials[i].patch.Calls = seen.beforeIndex+1, seen.afterIndex+1
		if seen.isQuestion() {
			trials[i].patch.TimeoutMillis = max(trials[i].patch.TimeoutMillis, int(hangTimeout.Milliseconds()))
			trials[i].base.TimeoutMillis = trials[i].patch.TimeoutMillis
		}
	}
	outcomes, err := s.try(ctx, trials, true, deadline)
	if err != nil {
		s.gap("", "the examples could not be repeated: "+text.Line(err.Error(), 300))
	}
	for i, seen := range calls {
		switch {
		case !outcomes[i].ran() && (seen.reaches() || seen.cause != nil || seen.nearReproducer()):
			repeated[seen] = true
			if seen.isQuestion() && err == nil {
				s.gap("", "there was no time to repeat a crash or a hang, so it was seen only once")
			}
		case seen.repeats(outcomes[i]):
			repeated[seen] = true
		default:
			s.forget(seen)
		}
	}
	return ctx.Err()
}

// forget drops a call that did not repeat. After a few such, it drops every crash at the same place.
func (s *search) forget(seen *observation) {
	group := seen.group()
	s.unrepeated[group]++
	s.seen = slices.DeleteFunc(s.seen, func(other *observation) bool {
		return other == seen || other.isQuestion() && s.unrepeated[group] >= mostConfirmations && other.group() == group
	})
}

// repeats reports whether another run shows the same, and hides whatever differs in it.
func (o *observation) repeats(ran outcome) bool {
	if o.beforeIndex >= len(ran.base.Calls) || o.afterIndex >= len(ran.patch.Calls) {
		return false
	}
	before, after := tidy(ran.base.Calls[o.beforeIndex]), tidy(ran.patch.Calls[o.afterIndex])
	// A call that the base only just finishes is slow on both sides.
	if after.Outcome == example.Hung && before.Outcome != example.Hung && ran.base.Duration > hangTimeout/20 {
		return false
	}
	// Endless recursion may be stopped before it overflows the stack, or after.
	if broke(o.after) && broke(after) && o.after.Outcome != after.Outcome {
		o.after.Outcome, o.after.Result, o.after.Where = after.Outcome, after.Result, after.Where
	}
	kind := o.kind()
	return before.Text == o.before.Text && after.Text == o.after.Text &&
		settle(&o.before, before, &o.after) && settle(&o.after, after, &o.before) && o.kind() == kind
}
