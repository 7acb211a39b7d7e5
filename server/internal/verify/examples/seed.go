package examples

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/patchlane/patchlane/server/internal/language/example"
	"github.com/patchlane/patchlane/server/internal/verify/internal/measure"
)

const (
	mostTests = 300
	// seedCalls is how much of a test is read, and seedTimeout how long it may take.
	seedCalls   = 1500
	seedTimeout = 2 * time.Second
	// slowTest is the time from which a test gets only a few variations.
	slowTest = 40 * time.Millisecond
)

// seed is a test as it stands, which reaches the change.
type seed struct {
	example.Test
	outcome
	// known holds the identity of each pair.
	known  map[string]bool
	varied bool
	// agreed counts the variations whose two runs of the base were the same, and wavers is set once some were not.
	agreed int
	wavers bool
}

func (d *seed) isSteady() bool { return d.agreed >= probesEach && !d.wavers }

// took is the least of the three runs' times, since a busy machine only adds to them.
func (d *seed) took() time.Duration {
	took := min(d.base.Duration, d.patch.Duration)
	if d.again.Ran {
		return min(took, d.again.Duration)
	}
	return took
}

func plainTrial(test example.Test) trial {
	plain := example.Trial{Test: test.ID, Calls: seedCalls, TimeoutMillis: int(seedTimeout.Milliseconds())}
	return trial{base: plain, patch: plain}
}

// sow runs the tests unchanged, to learn which reach the change, with what inputs.
func (s *search) sow(ctx context.Context) error {
	tests := measure.Where(s.patch.Tests, func(test example.Test) bool {
		return slices.ContainsFunc(s.base.Tests, func(other example.Test) bool { return other.ID == test.ID })
	})
	if most := s.scaled(mostTests); len(tests) > most {
		s.gap("", fmt.Sprintf("only the %d likeliest of %d tests were tried", most, len(tests)))
		tests = tests[:most]
	}
	var trials []trial
	for _, test := range tests {
		trials = append(trials, plainTrial(test))
	}
	outcomes, err := s.try(ctx, trials, false, s.until(0.4))
	if err != nil {
		return err
	}
	missed := 0
	for i, ran := range outcomes {
		if !ran.ran() {
			missed++
			continue
		}
		s.words.learn(ran.patch.Inputs)
		s.plant(&seed{Test: tests[i], outcome: ran, known: map[string]bool{}, wavers: ran.wavered()})
	}
	switch {
	case missed > 0:
		s.gap("", fmt.Sprintf("there was no time for %d of %d tests", missed, len(tests)))
	case len(s.seen) == 0:
		s.gap("", "no test was seen to call the changed code")
	}
	return nil
}

// plant keeps a seed's calls that reach the change, or in which it shows.
func (s *search) plant(d *seed) {
	pairs := s.pairs(d.outcome)
	for _, p := range pairs {
		d.known[p.identity()] = true
	}
	// cause is the last call to reach the change, for as long as nothing has shown what it did.
	var cause *pair
	var shown []*observation
	parted := false
	for _, p := range readable(pairs, d.patch.Calls) {
		if broke(p.before) && p.before.AfterFailure || broke(p.after) && p.after.AfterFailure {
			continue
		}
		seen := &observation{pair: p, seed: d, trial: plainTrial(d.Test), given: p.after.Given, trusted: !parted}
		switch {
		case p.reaches():
			cause = p
		case p.differs() && cause != nil:
			seen.given, seen.cause = cause.after.Text, cause
		case p.differs() && !parted:
		default:
			continue
		}
		if p.differs() {
			cause, parted = nil, true
		}
		shown = append(shown, seen)
	}
	s.seen = append(s.seen, shown...)
	for _, seen := range shown {
		s.tested[seen.given+seen.after.Text+seen.after.Result] = true
	}
	s.report.InputsTried += int32(len(shown))
	if d.Reproducer {
		s.noteSymptoms(shown)
	}
}

// showsInState reports whether the reproducer's calls give the same results on both sides, and differ only in what they change.
func (s *search) showsInState() bool { return len(s.symptoms) > 0 && !s.symptoms[0].differs() }

// noteSymptoms finds the calls by which the reproducer shows the bug. Where no result differs, a change of state will do.
func (s *search) noteSymptoms(calls []*observation) {
	symptoms := measure.Where(calls, (*observation).differs)
	if len(symptoms) == 0 {
		symptoms = measure.Where(calls, (*observation).differsInState)
	}
	for _, seen := range symptoms {
		seen.symptom = true
	}
	s.symptoms = append(s.symptoms, symptoms...)
}
