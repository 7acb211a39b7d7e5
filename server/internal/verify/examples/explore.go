package examples

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/server/internal/verify/internal/measure"
)

// The rounds of a search, by how many trials each may run.
const (
	// The first tries a few variations of many inputs, to learn which matter.
	probedInputs, probesEach = 150, 3
	// The next two go through the variations of those, the reproducer's faster than the others'.
	deepTrials, reproducerPace = 700, 5
	// The fourth varies again each value that took a new path.
	followedValues, followsEach = 25, 16
	// The last ones shorten what would be shown, and try the numbers that are likely to take long.
	shorteningRounds, extremeInputs = 2, 3

	// slowTrials is what a slow test gets in each round.
	slowTrials = 8
	// batchSize keeps what is lost small when the time runs out.
	batchSize = 700
	// Exploring takes no more than a share of the time, and leaves what confirming and writing are likely to take.
	exploringShare, finishingBatches = 0.8, 3.5
)

// step is one variation of one input.
type step struct {
	input *input
	to    variation
}

func (s *search) explore(ctx context.Context) error {
	s.words = newVocabulary(s.base, s.patch)
	if err := s.sow(ctx); err != nil {
		return err
	}
	inputs := s.chooseInputs()
	inputs = inputs[:min(len(inputs), s.scaled(probedInputs))]
	s.words.findSuspects(inputs)
	for _, in := range inputs {
		in.left = append(exchanges(in, inputs), s.words.variations(in.Input)...)
	}
	rounds := []func([]*input) []step{probes, s.deepSteps, s.deepSteps, s.follows}
	for range shorteningRounds {
		rounds = append(rounds, s.shortenings)
	}
	for _, round := range append(rounds, extremes) {
		finished, err := s.take(ctx, round(inputs))
		if err != nil {
			return err
		}
		if !finished {
			s.gap("", "the time ran out, so another run may show other examples")
			break
		}
	}
	return nil
}

func (in *input) next(count int) (steps []step) {
	for ; count > 0 && len(in.left) > 0; count-- {
		steps, in.left = append(steps, step{in, in.left[0]}), in.left[1:]
	}
	return steps
}

func probes(inputs []*input) (steps []step) {
	for _, in := range inputs {
		steps = append(steps, in.next(probesEach)...)
	}
	return steps
}

func (s *search) deepSteps(inputs []*input) (steps []step) {
	most, own, others := s.scaled(deepTrials), 0, 0
	for _, in := range inputs {
		if in.live && in.target.symptom {
			own++
		} else if in.live {
			others++
		}
	}
	// However many other tests there are, the reproducer gets nearly half of the trials.
	pace := max(reproducerPace, others/max(own, 1))
	for found := -1; found < len(steps) && len(steps) < most; {
		found = len(steps)
		for _, in := range inputs {
			switch {
			case in.live && in.target.symptom:
				steps = append(steps, in.next(pace)...)
			case in.live || in.target.symptom:
				steps = append(steps, in.next(1)...)
			}
		}
	}
	return steps[:min(len(steps), most)]
}

// follows takes a second step from each value that was the first of its group.
func (s *search) follows([]*input) (steps []step) {
	var firsts []*observation
	known := map[string]bool{}
	for _, seen := range s.seen {
		group := seen.group()
		if !known[group] && seen.input != nil && seen.variation.way != sibling && seen.variation.partner == nil {
			firsts = append(firsts, seen)
		}
		known[group] = true
	}
	slices.SortStableFunc(firsts, func(a, b *observation) int { return s.promise(b) - s.promise(a) })
	for _, seen := range firsts[:min(len(firsts), s.scaled(followedValues))] {
		from := seen.input.Input
		from.Value = seen.variation.Value
		further := s.words.variations(from)
		for _, to := range further[:min(len(further), followsEach)] {
			to.further = true
			steps = append(steps, step{seen.input, to})
		}
	}
	return steps
}

// promise is higher for a call whose neighbours are likelier to show something.
func (s *search) promise(seen *observation) (promise int) {
	for _, holds := range []bool{seen.differs(), s.runsEdit(seen), seen.nearReproducer()} {
		if holds {
			promise++
		}
	}
	return promise
}

// shortenings tries to make smaller the inputs of the changes and crashes that would be shown.
func (s *search) shortenings([]*input) (steps []step) {
	for _, seen := range s.choose(s.Count) {
		if kind := seen.kind(); seen.input != nil && kind != pb.ExampleKind_EXAMPLE_KIND_AS_BEFORE && !seen.ownCrash && seen.variation.partner == nil {
			for _, to := range smaller(seen.variation) {
				steps = append(steps, step{seen.input, to})
			}
		}
	}
	return steps
}

func extremes(inputs []*input) (steps []step) {
	numbers := measure.Where(inputs, func(in *input) bool { return in.live && extremeValues(in.Value) != nil })
	for _, in := range numbers[:min(len(numbers), extremeInputs)] {
		for _, to := range extremeValues(in.Value) {
			steps = append(steps, step{in, to})
		}
	}
	return steps
}

// take runs the steps that are new. It reports false once the time has run out.
func (s *search) take(ctx context.Context, steps []step) (finished bool, err error) {
	for batch := range slices.Chunk(s.worthTaking(steps), batchSize) {
		deadline := slices.MinFunc([]time.Time{s.until(exploringShare), s.leaving(finishingBatches)}, time.Time.Compare)
		if time.Until(deadline) < s.leastBatch {
			return false, nil
		}
		trials := make([]trial, len(batch))
		for i, next := range batch {
			trials[i] = next.input.trial(next.to)
		}
		outcomes, err := s.try(ctx, trials, false, deadline)
		if err != nil {
			return false, err
		}
		for i, ran := range outcomes {
			s.note(batch[i], trials[i], ran)
		}
		if time.Now().After(deadline) {
			return false, nil
		}
	}
	return true, nil
}

// worthTaking drops the steps that were taken before, and puts last the few that slow tests get.
func (s *search) worthTaking(steps []step) []step {
	var quick, slow []step
	taken := map[*seed]int{}
	for _, next := range steps {
		key, from := fmt.Sprint(next.input.key(), next.to.Value, next.to.partner != nil), next.input.seed
		switch {
		case s.tried[key] || next.to.Value == next.input.Value:
		case from.took() < slowTest && from.RoundTrials == 0:
			s.tried[key], quick = true, append(quick, next)
		case taken[from] < s.scaled(cmp.Or(from.RoundTrials, slowTrials)):
			taken[from]++
			s.tried[key], slow = true, append(slow, next)
		}
	}
	return append(quick, slow...)
}

func (s *search) note(taken step, tried trial, ran outcome) {
	if !ran.ran() || len(ran.patch.Calls) == 0 {
		return
	}
	s.report.InputsTried++
	from := taken.input.seed
	if !from.varied {
		from.varied = true
		s.report.TestsVaried++
	}
	if ran.again.Ran {
		from.agreed++
		from.wavers = from.wavers || ran.wavered()
	}
	s.words.sumUp(taken.input.Input, &taken.to)
	if seen := s.observe(taken.input, taken.to, tried, ran); seen != nil {
		taken.input.live = true
		s.seen = append(s.seen, seen)
	}
}
