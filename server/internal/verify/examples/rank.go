package examples

import (
	"cmp"
	"slices"
	"strings"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/server/internal/language/example"
)

// section is why an example is shown. Examples are read in this order.
type section int

const (
	asked section = iota
	reproduced
	// unlike holds changes that do not resemble the reproducer's: the patch may do too much.
	unlike
	// unchanged holds calls near the reproducer that are as before: the patch may do too little.
	unchanged
	// alike holds more of what the reproducer shows.
	alike
	sections
)

const mostQuestions = 3

// turns is the order in which the sections take the places that are left.
var turns = []section{unlike, unchanged, unlike, unchanged, alike}

// candidate is an observation with its worth as an example.
type candidate struct {
	*observation
	section section
	group   string
	worth   float64
}

// choose returns up to count examples, the most needed first.
func (s *search) choose(count int) (chosen []*candidate) {
	var bySection [sections][]*candidate
	for _, seen := range s.seen {
		if seen.differs() && s.restless[seen.after.Site] && onlyReordered(seen.before.Result, seen.after.Result) {
			continue
		}
		c := s.weigh(seen)
		bySection[c.section] = append(bySection[c.section], c)
	}
	pick := func(from section) {
		if best := bestOf(bySection[from], chosen); best != nil && len(chosen) < count {
			chosen = append(chosen, best)
		}
	}
	for range mostQuestions {
		pick(asked)
	}
	pick(reproduced)
	for found := -1; found < len(chosen); {
		found = len(chosen)
		for _, from := range turns {
			pick(from)
		}
	}
	return chosen
}

func (s *search) weigh(seen *observation) *candidate {
	c := &candidate{observation: seen, group: seen.group()}
	before, after := seen.paths()
	// How like the reproducer it is on the base, and with the patch, from 0 to 1.
	var likeBefore, likeAfter float64
	for _, symptom := range s.symptoms[:min(len(s.symptoms), 2*mostSymptoms)] {
		symptomBefore, symptomAfter := symptom.paths()
		likeBefore = max(likeBefore, likeness(before, symptomBefore, seen.before, symptom.before))
		likeAfter = max(likeAfter, likeness(after, symptomAfter, seen.after, symptom.after))
	}
	switch {
	case seen.isQuestion():
		c.section, c.worth = asked, bonus(seen.after.Outcome == example.Crashed, 2)
	case seen.symptom && seen == s.symptoms[0]:
		c.section = reproduced
	case seen.kind() == pb.ExampleKind_EXAMPLE_KIND_AS_BEFORE:
		// On the base it goes the way of the bug, and the patch leaves it so.
		c.section, c.worth = unchanged, 3*likeBefore+bonus(seen.nearReproducer(), 1)+bonus(s.runsEdit(seen), 0.3)
		c.worth += bonus(s.isWrongResult(seen.after.Result), 1.5) + bonus(seen.variation.suspect, 2) + bonus(seen.variation.partner != nil, 1.5) - bonus(s.isTested(seen), 1.5)
		c.worth += bonus(s.hasWrongPart(seen.after), 0.7)
	case likeBefore == 1 && likeAfter == 1 && !seen.variation.strange || seen.symptom:
		c.section, c.worth = alike, farness(seen)-bonus(s.isTested(seen), 1)
	default:
		c.section, c.worth = unlike, 2-likeBefore-likeAfter/2+bonus(seen.before.Outcome == example.Returned, 0.5)+bonus(seen.before.Outcome != seen.after.Outcome, 0.3)
		// An odd input that is now let in is often let in by accident.
		c.worth += bonus(seen.variation.strange && seen.before.Outcome == example.Errored && seen.after.Outcome == example.Returned, 0.5)
	}
	onlyInState := !seen.differs() && seen.differsInState() && !s.showsInState()
	c.worth -= bonus(onlyInState, 1.5) + bonus(seen.hidesVariation(), 1.5) + bonus(seen.variation.further, 0.3) + 0.04*float64(seen.variation.way) + 0.002*float64(min(len(seen.after.Text), 300))
	return c
}

// isWrongResult reports whether a result is the very one that the reproducer objects to. A short
// one, such as true or -1, is as often right.
func (s *search) isWrongResult(result string) bool {
	return len(result) > len("false") && slices.ContainsFunc(s.symptoms, func(symptom *observation) bool {
		return symptom.differs() && symptom.before.Result == result
	})
}

// hasWrongPart reports whether a value holds a word or number that the patch takes out of the
// reproducer's, as "-1000 V" does where "1000 V" became "1.00 kV".
func (s *search) hasWrongPart(call example.Call) bool {
	const shortest = 3
	if len(s.symptoms) == 0 || call.Outcome != example.Returned || s.symptoms[0].before.Outcome != example.Returned {
		return false
	}
	wrong, right := s.symptoms[0].before.Result, s.symptoms[0].after.Result
	if max(len(wrong), len(right), len(call.Result)) > longestResult {
		return false
	}
	return slices.ContainsFunc(tokens(wrong), func(part string) bool {
		return len(part) >= shortest && !strings.Contains(right, part) && strings.Contains(call.Result, part)
	})
}

// farness favours an input of another size, since one just beside the reproducer's tells little that is new.
func farness(seen *observation) float64 {
	if seen.input == nil {
		return 0
	}
	grown := len(seen.variation.Text) - len(seen.input.Value.Text)
	return 0.15 * float64(min(max(grown, -grown), 2))
}

// isTested reports whether some test makes this very call, and so probably vouches for its result.
func (s *search) isTested(seen *observation) bool {
	return s.tested[seen.given+seen.after.Text+seen.after.Result]
}

func bonus(earned bool, amount float64) float64 {
	if earned {
		return amount
	}
	return 0
}

// likeness is 1 for calls that take the same path to the same kind of result.
func likeness(path, otherPath []int, call, other example.Call) float64 {
	common := 0
	for _, block := range path {
		if _, both := slices.BinarySearch(otherPath, block); both {
			common++
		}
	}
	overlap := 1.0
	if all := len(path) + len(otherPath) - common; all > 0 {
		overlap = float64(common) / float64(all)
	}
	return (2*overlap + bonus(overlap == 1, 1) + bonus(shape(call) == shape(other), 1)) / 4
}

// bestOf returns the candidate that adds most to those chosen, or nil if each would only repeat them.
func bestOf(candidates, chosen []*candidate) (best *candidate) {
	most := 0.0
	for _, c := range candidates {
		if worth, fresh := addedWorth(c, chosen); fresh && (best == nil || worth > most) {
			best, most = c, worth
		}
	}
	return best
}

// mostOfAGroup lets straight-line code, where every input takes one path, have more than one example.
const mostOfAGroup = 3

func addedWorth(c *candidate, chosen []*candidate) (worth float64, fresh bool) {
	worth, inGroup := c.worth, 0
	for _, other := range chosen {
		sameEdit := c.variation.edit == other.variation.edit
		switch {
		case c.after.Text == other.after.Text && c.given == other.given:
			return 0, false
		case c.group == other.group && (c.isQuestion() || sameEdit):
			return 0, false
		case c.group == other.group:
			inGroup++
			worth -= 0.7
		}
		if c.section == other.section {
			worth -= bonus(c.input == other.input, 0.15) + bonus(c.variation.way == other.variation.way, 0.1) + bonus(sameEdit, 0.3) +
				bonus(c.variation.suspect && other.variation.suspect, 1) +
				bonus(c.before.Result == other.before.Result && c.after.Result == other.after.Result, 0.4)
		}
	}
	return worth, inGroup < mostOfAGroup
}

func inReadingOrder(chosen []*candidate) (ordered []*observation) {
	slices.SortStableFunc(chosen, func(a, b *candidate) int { return cmp.Compare(a.section, b.section) })
	for _, c := range chosen {
		ordered = append(ordered, c.observation)
	}
	return ordered
}
