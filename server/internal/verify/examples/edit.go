package examples

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/patchlane/patchlane/server/internal/language/example"
)

// sumUp notes what sort of edit a variation is, so that two which test the same idea are not both shown.
func (v *vocabulary) sumUp(in example.Input, to *variation) {
	if !isText(in.Value) || to.partner != nil {
		to.edit = fmt.Sprint(in.Slot, to.way, strings.HasPrefix(to.Text, "-"), to.partner != nil)
		isFraction := func(value example.Value) bool { return strings.ContainsAny(value.Text, ".e") }
		to.strange = to.Kind == example.Float && isFraction(to.Value) && !slices.ContainsFunc(v.slots[in.Slot], isFraction)
		return
	}
	was, now := tokens(in.Value.Text), tokens(to.Text)
	start, end := commonEnds(was, now)
	removed, added := sortsIn(strings.Join(was[start:len(was)-end], "")), sortsIn(strings.Join(now[start:len(now)-end], ""))
	to.edit = fmt.Sprint(in.Slot, " ", removed, " ", added, " ", start == 0, end == 0)
	to.place = start
	to.strange = strings.ContainsFunc(added, func(sort rune) bool {
		return !slices.ContainsFunc(v.slots[in.Slot], func(known example.Value) bool {
			return strings.ContainsFunc(known.Text, func(r rune) bool { return sortOf(r) == sort })
		})
	})
}

func isText(value example.Value) bool {
	return value.Kind == example.String || value.Kind == example.Bytes
}

// findSuspects notes what only the reproducer's inputs hold. The bug may lie wherever else that can stand.
func (v *vocabulary) findSuspects(inputs []*input) {
	var own, others string
	var ownTokens []string
	uses := map[string]int{}
	for _, in := range inputs {
		if in.target.symptom {
			v.reported = append(v.reported, in.Value.Text)
		}
		switch {
		case !isText(in.Value):
		case in.target.differs():
			own, ownTokens = sortsIn(own+in.Value.Text), append(ownTokens, tokens(in.Value.Text)...)
		default:
			others = sortsIn(others + in.Value.Text)
			for _, part := range tokens(in.Value.Text) {
				uses[part]++
			}
		}
	}
	// A word may be rare by chance, so marks come first.
	rank := func(part string) float64 { return float64(uses[part]) + bonus(classOf(part) != marks, 2.5) }
	slices.SortStableFunc(ownTokens, func(a, b string) int { return cmp.Compare(rank(a), rank(b)) })
	for _, part := range ownTokens {
		if len(v.telling) < mostTelling && !slices.Contains(v.telling, part) {
			v.telling = append(v.telling, part)
		}
	}
	for _, sort := range own {
		if others != "" && !strings.ContainsRune(others, sort) {
			v.suspects += string(sort)
		}
	}
}

// sortsIn lists the sorts of character in a text, once each.
func sortsIn(text string) string {
	sorts := []rune(strings.Map(sortOf, text))
	slices.Sort(sorts)
	return string(slices.Compact(sorts))
}

// sortOf gives one character for all digits, one for all plain letters, and one for the rest of Unicode.
func sortOf(r rune) rune {
	switch {
	case r > unicode.MaxASCII:
		return 'é'
	case unicode.IsDigit(r):
		return '0'
	case unicode.IsLetter(r):
		return 'a'
	}
	return r
}
