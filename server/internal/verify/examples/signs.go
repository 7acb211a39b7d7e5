package examples

import (
	"math"
	"slices"
	"strings"

	"github.com/patchlane/patchlane/server/internal/language/example"
)

// sign is something about a call, mostly from 0 to 1, with what it adds to the worth of a call that
// the patch changes, and of one that it leaves as before.
//
// A change is telling where it is unlike the reproducer's, since the patch may do too much. A call
// that is as before is telling where it is like the reproducer, since the patch may do too little.
// The weights were fitted to wrong patches for real bugs: see docs/benchmarks.md.
type sign struct{ value, ifChanged, ifAsBefore float64 }

// worth says how likely a call is to show a reviewer that the patch is wrong, at a glance.
func (s *search) worth(c *candidate, among *census) (worth float64) {
	origin, bug := c.origin(), &pair{}
	if len(s.symptoms) > 0 {
		bug = s.symptoms[0].pair
	}
	for _, sign := range []sign{
		{1, 0.9, -0.3},

		// How like the reproducer it is.
		{c.likeBefore, -0.4, 2.2},
		{one(c.likeBefore == 1), 0.2, 1.6},
		{one(c.likeAfter == 1), -0.8, -0.3},
		{one(c.nearReproducer()), -1, 1.6},
		{one(origin.differs()), -0.3, 1.6},
		{one(s.runsEdit(c.observation)), -0.3, 0.7},
		{one(strings.ContainsAny(sortsIn(c.variation.Text), s.words.suspects)), -0.9, 0.9},
		{one(c.before.Outcome != bug.before.Outcome || c.after.Outcome != bug.after.Outcome), -0.2, -1.4},

		// Whether its result looks like the one that the reproducer objects to.
		{one(hasWrongPart(c.after, bug)), 0, 1.7},
		{one(shape(c.after) == shape(bug.before) && shape(bug.after) != shape(bug.before)), -0.1, 1.3},
		{one(c.before.Result == origin.before.Result), -0.9, 1.3},
		{one(c.after.Outcome != example.Returned), -0.2, -0.8},

		// Whether it is an exception among the calls that were tried.
		{among.oddness(c, c.placeKey()), 2.1, 0.7},
		{among.oddness(c, c.inputKey()), 1.3, 0.6},
		{among.oddness(c, c.editKey()), 0.5, 1.4},
		{math.Log1p(float64(among.groups[c.group])), -0.05, -0.73},

		// How its input was made.
		{one(c.input != nil && c.variation.way == nudged), 0.1, 1.4},
		{one(c.variation.way == sibling), -0.7, -0.7},
		{one(c.variation.partner != nil), 0, 1.3},
		{one(c.changesSign()), 1, 0.9},
		{one(c.input != nil && c.variation.Text == "0" && !isText(c.variation.Value)), 1, 0},
		{one(c.variation.strange), -0.2, -0.9},
		{one(c.variation.further), -0.5, -1},

		// A call that another test makes as it stands is surely a valid one.
		{one(c.input == nil && !c.symptom && c.differs()), 7, 0},

		// Whether it says little, or is hard to read.
		{one(s.isTested(c.observation)), -1.6, -1.6},
		{one(c.echoes()), -0.8, -0.9},
		{one(!c.differs() && c.differsInState() && !s.showsInState()), -2, 0},
		{one(c.hidesVariation()), -2, -2},
		{math.Log1p(float64(len(c.given) + len(c.after.Text))), -0.4, -1.3},
	} {
		if c.changed() {
			worth += sign.value * sign.ifChanged
		} else {
			worth += sign.value * sign.ifAsBefore
		}
	}
	return worth
}

func one(holds bool) float64 { return bonus(holds, 1) }

// census counts the calls of each group, and those of each set of peers that the patch changes and leaves.
type census struct {
	groups map[string]int
	peers  map[peers]int
}

// peers are calls that vary one input, or one place in it, or that were varied by one sort of edit.
type peers struct {
	key     string
	changed bool
}

func newCensus(all []*candidate) *census {
	among := &census{groups: map[string]int{}, peers: map[peers]int{}}
	for _, c := range all {
		among.groups[c.group]++
		for _, key := range []string{c.inputKey(), c.placeKey(), c.editKey()} {
			among.peers[peers{key, c.changed()}]++
		}
	}
	return among
}

// oddness is the share of a call's peers that the patch treats the other way.
func (among *census) oddness(c *candidate, key string) float64 {
	same, other := among.peers[peers{key, c.changed()}], among.peers[peers{key, !c.changed()}]
	return float64(other) / float64(same+other)
}

// hasWrongPart reports whether a value holds a word or number that the patch takes out of the
// reproducer's, as "-1000 V" does where "1000 V" became "1.00 kV".
func hasWrongPart(call example.Call, bug *pair) bool {
	const shortest = 3
	wrong, right := bug.before.Result, bug.after.Result
	if call.Outcome != example.Returned || bug.before.Outcome != example.Returned || max(len(wrong), len(right), len(call.Result)) > longestResult {
		return false
	}
	return slices.ContainsFunc(tokens(wrong), func(part string) bool {
		return len(part) >= shortest && !strings.Contains(right, part) && strings.Contains(call.Result, part)
	})
}

// isTested reports whether some test makes this very call, and so probably vouches for its result.
func (s *search) isTested(seen *observation) bool {
	return s.tested[seen.given+seen.after.Text+seen.after.Result]
}

// origin is the call that this one is a variation of, or else itself.
func (o *observation) origin() *observation {
	if o.input == nil {
		return o
	}
	return o.input.target
}

func (o *observation) changesSign() bool {
	return o.input != nil && !isText(o.input.Value) && strings.HasPrefix(o.variation.Text, "-") != strings.HasPrefix(o.input.Value.Text, "-")
}

// echoes reports whether the result differs from its origin's just as the input does.
func (o *observation) echoes() bool {
	if o.input == nil {
		return true
	}
	was, now := between(o.input.Value.Text, o.variation.Text)
	resultWas, resultNow := between(o.origin().after.Result, o.after.Result)
	return was == resultWas && now == resultNow
}

// delta says what sort of thing the patch takes from a result, and puts in its place.
func (o *observation) delta() string {
	if o.before.Outcome != example.Returned || o.after.Outcome != example.Returned {
		return shape(o.before) + shape(o.after)
	}
	was, now := between(o.before.Result, o.after.Result)
	return sortsIn(was) + " " + sortsIn(now)
}

// between returns two texts less what they both start and end with.
func between(a, b string) (string, string) {
	start, end := commonEnds([]byte(a), []byte(b))
	return a[start : len(a)-end], b[start : len(b)-end]
}
