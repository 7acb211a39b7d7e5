package examples

import (
	"context"
	"slices"
	"time"

	"github.com/patchlane/patchlane/server/internal/language/example"
)

const (
	// mostConfirmations bounds how often the choice is made again after some of it did not repeat.
	mostConfirmations = 3
	// hangTimeout is how long a call must take, the second time, to be called a hang.
	hangTimeout = 3 * time.Second
)

// confirmed chooses the examples, and keeps those that repeat in processes of their own.
func (s *search) confirmed(ctx context.Context) ([]*observation, error) {
	repeated := map[*observation]bool{}
	for round := 0; ; round++ {
		chosen := s.choose(s.Count)
		doubtful := slices.DeleteFunc(slices.Clone(chosen), func(c *candidate) bool { return repeated[c.observation] })
		if len(doubtful) == 0 || round == mostConfirmations {
			return inReadingOrder(slices.DeleteFunc(chosen, func(c *candidate) bool { return !repeated[c.observation] })), nil
		}
		trials, deadline := make([]trial, len(doubtful)), s.until(1)
		for i, c := range doubtful {
			trials[i] = c.trial
			trials[i].base.Calls, trials[i].patch.Calls = c.beforeIndex+1, c.afterIndex+1
			if c.after.Outcome == example.Hung {
				trials[i].patch.TimeoutMillis = int(hangTimeout.Milliseconds())
			}
			// Questions come first, and get the time that they need.
			if c.isQuestion() && round == 0 {
				deadline = time.Now().Add(max(time.Until(deadline), hangTimeout*time.Duration(i+2)))
			}
		}
		outcomes, err := s.try(ctx, trials, true, deadline)
		if err != nil {
			return nil, err
		}
		for i, c := range doubtful {
			// Without the time to repeat it, a call is still an example, but no reason to stop a merge.
			repeated[c.observation] = c.repeats(outcomes[i]) || !outcomes[i].ran() && !c.isQuestion()
			if !repeated[c.observation] {
				s.seen = slices.DeleteFunc(s.seen, func(seen *observation) bool { return seen == c.observation })
			}
		}
	}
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
	kind := o.kind()
	return before.Text == o.before.Text && after.Text == o.after.Text &&
		settle(&o.before, before, &o.after) && settle(&o.after, after, &o.before) && o.kind() == kind
}
