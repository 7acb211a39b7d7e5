package proof

import (
	"testing"

	"github.com/patchlane/patchlane/server/internal/language"
	"github.com/patchlane/patchlane/server/internal/tree"
)

func TestAReproducerThatNeedsItsNeighboursIsNotBlamed(t *testing.T) {
	ending := func(status language.Status) *language.Report {
		return &language.Report{Tests: map[string]language.Outcome{"a": {Status: status}}}
	}
	red, green := ending(language.Failed), ending(language.Passed)
	never, once := repeatTally(1, true), repeatTally(1, true)
	once.count("a", red, green)
	for _, counted := range []*tally{&never, &once} {
		for counted.isOpen() {
			counted.count("a", red, red)
		}
	}
	if !never.alike() || never.patchFailures < convincing {
		t.Errorf("one that never passes in a part of the suite ends as %+v", never)
	}
	if once.alike() || once.flaky() || !once.broken() {
		t.Errorf("one that passes there sometimes ends as %+v", once)
	}
}

func TestAChangedDependencyCanReachAnyTest(t *testing.T) {
	report := &language.Report{Tests: map[string]language.Outcome{"a": {Ran: language.Lines{}}}, Coverage: language.Lines{"changed": {1: true}}}
	for _, beyondSource := range []bool{false, true} {
		r := &reach{report: report, hunks: []tree.Hunk{{Path: "changed"}}, beyondSource: beyondSource}
		if r.isOutOfReach("a") == beyondSource || r.mayRunChange("a") != beyondSource {
			t.Errorf("with beyondSource %v, a test that loads no changed file is misjudged", beyondSource)
		}
	}
}

func TestASlowTestIsNotBlamedAfterOneRetry(t *testing.T) {
	failing, wavering := tally{basePasses: 2, patchFailures: 2}, tally{basePasses: 2, patchPasses: 1, patchFailures: 1}
	for _, c := range []struct {
		suspects map[string]tally
		rounds   int
		want     bool
	}{
		{map[string]tally{"a": failing, "b": wavering}, 1, true},
		{map[string]tally{"a": failing}, minRetries, false},
		{map[string]tally{"b": wavering}, 1, false},
		{map[string]tally{"timed": failing}, minRetries, true},
		{map[string]tally{"timed": {basePasses: convincing, patchFailures: convincing}}, convincing - 1, false},
	} {
		r := retry{suspects: c.suspects, mayBeLoad: func(id string) bool { return id == "timed" }}
		if got := r.needsMore(c.rounds, 2*retryBudget); got != c.want {
			t.Errorf("after %d slow rounds with %+v, got %v", c.rounds, c.suspects, got)
		}
	}
}
