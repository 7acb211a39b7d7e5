package examples

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/patchlane/patchlane/server/internal/language/example"
)

// describe sums up a variation, so that two which test the same idea are not both shown.
func (v *vocabulary) describe(in example.Input, to *variation) {
	if !isText(in.Value) || to.partner != nil {
		to.edit = fmt.Sprint(in.Slot, to.way, strings.HasPrefix(to.Text, "-"), to.partner != nil)
		return
	}
	was, now := tokens(in.Value.Text), tokens(to.Text)
	start, end := commonEnds(was, now)
	removed, added := sortsIn(strings.Join(was[start:len(was)-end], "")), sortsIn(strings.Join(now[start:len(now)-end], ""))
	to.edit = fmt.Sprint(in.Slot, " ", removed, " ", added, " ", start == 0, end == 0)
	to.suspect = strings.ContainsAny(added, v.suspects) && !strings.ContainsAny(sortsIn(in.Value.Text), v.suspects)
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
	for _, in := range inputs {
		switch {
		case !isText(in.Value):
		case in.target.differs():
			own = sortsIn(own + in.Value.Text)
		default:
			others = sortsIn(others + in.Value.Text)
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
