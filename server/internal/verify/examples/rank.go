package examples

import (
	"cmp"
	"math"
	"slices"
	"strconv"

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
)

const (
	mostQuestions = 3
	// mostInARow keeps changes, or calls that are as before, from taking every place.
	mostInARow = 2
)

// candidate is an observation with its worth as an example.
type candidate struct {
	*observation
	section section
	group   string
	// likeBefore and likeAfter say how like the reproducer it is on the base, and with the patch, from 0 to 1.
	likeBefore, likeAfter float64
	traits                []trait
	worth                 float64
}

func (c *candidate) changed() bool { return c.section != unchanged }

// trait is something that two examples may have in common, with what that takes from the worth of the second.
type trait struct {
	value string
	cost  float64
}

func traitsOf(c *candidate) []trait {
	return []trait{
		{c.group, 0.45},
		{c.inputKey(), 0.1},
		{c.placeKey(), 0.35},
		{c.variation.edit, 0.25},
		{c.group + c.placeKey() + c.variation.edit, 1},
		{"negated", bonus(c.changesSign(), 1)},
		{c.variation.Text, 1},
		{c.before.Result + c.after.Result, 0.6},
		{c.delta(), 0.3},
		{strconv.FormatBool(c.origin().differs()), 0.15},
	}
}

func (c *candidate) inputKey() string {
	if c.input == nil {
		return ""
	}
	return c.input.key()
}

func (c *candidate) placeKey() string { return c.inputKey() + " at " + strconv.Itoa(c.variation.place) }

func (c *candidate) editKey() string {
	return c.variation.edit + strconv.FormatBool(c.origin().differs())
}

// choose returns up to count examples: the questions, the reproducer, and then always the call that adds most to those before it.
func (s *search) choose(count int) (chosen []*candidate) {
	left := s.candidates()
	for len(chosen) < count && len(left) > 0 {
		recent := chosen[max(len(chosen)-mostInARow, 0):]
		worth := func(c *candidate) float64 {
			runsOn := !slices.ContainsFunc(recent, func(other *candidate) bool { return other.changed() != c.changed() })
			return c.worth - bonus(runsOn, 3)
		}
		best := slices.MaxFunc(left, func(a, b *candidate) int {
			return cmp.Or(cmp.Compare(min(b.section, unlike), min(a.section, unlike)), cmp.Compare(worth(a), worth(b)))
		})
		chosen = append(chosen, best)
		left = slices.DeleteFunc(left, func(c *candidate) bool {
			isSameCall := c.after.Text == best.after.Text && c.given == best.given
			return isSameCall || c.section == asked && (c.group == best.group || len(chosen) >= mostQuestions)
		})
		for _, c := range left {
			for i, own := range c.traits {
				c.worth -= bonus(c.changed() == best.changed() && own == best.traits[i], own.cost)
			}
		}
	}
	return chosen
}

func (s *search) candidates() (all []*candidate) {
	for _, seen := range s.seen {
		if !seen.differs() || !s.restless[seen.after.Site] || !onlyReordered(seen.before.Result, seen.after.Result) {
			all = append(all, s.classify(seen))
		}
	}
	among := newCensus(all)
	for _, c := range all {
		if c.section == asked {
			c.worth = bonus(c.after.Outcome == example.Crashed, 2) - bonus(c.hidesVariation(), 1.5) - math.Log(float64(1+len(c.after.Text)))
		} else {
			c.worth = s.worth(c, among)
		}
	}
	return all
}

func (s *search) classify(seen *observation) *candidate {
	c := &candidate{observation: seen, group: seen.group()}
	before, after := seen.paths()
	for _, symptom := range s.symptoms[:min(len(s.symptoms), 2*mostSymptoms)] {
		symptomBefore, symptomAfter := symptom.paths()
		c.likeBefore = max(c.likeBefore, likeness(before, symptomBefore, seen.before, symptom.before))
		c.likeAfter = max(c.likeAfter, likeness(after, symptomAfter, seen.after, symptom.after))
	}
	switch {
	case seen.isQuestion():
		c.section = asked
	case seen.symptom && seen == s.symptoms[0]:
		c.section = reproduced
	case seen.kind() == pb.ExampleKind_EXAMPLE_KIND_AS_BEFORE:
		c.section = unchanged
	case c.likeBefore == 1 && c.likeAfter == 1 && !seen.variation.strange || seen.symptom:
		c.section = alike
	default:
		c.section = unlike
	}
	c.traits = traitsOf(c)
	return c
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

func inReadingOrder(chosen []*candidate) (ordered []*observation) {
	slices.SortStableFunc(chosen, func(a, b *candidate) int { return cmp.Compare(a.section, b.section) })
	for _, c := range chosen {
		ordered = append(ordered, c.observation)
	}
	return ordered
}
