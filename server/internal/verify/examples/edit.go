package examples

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/patchlane/patchlane/server/internal/language/example"
)

// editOf sums up a variation, so that two which test the same idea are not both shown.
func (v *vocabulary) editOf(in example.Input, to variation) (edit string, strange bool) {
	if in.Value.Kind != example.String && in.Value.Kind != example.Bytes {
		return fmt.Sprint(in.Slot, to.way, strings.HasPrefix(to.Text, "-")), false
	}
	was, now := tokens(in.Value.Text), tokens(to.Text)
	start, end := commonEnds(was, now)
	removed, added := sortsIn(strings.Join(was[start:len(was)-end], "")), sortsIn(strings.Join(now[start:len(now)-end], ""))
	strange = strings.ContainsFunc(added, func(sort rune) bool {
		return !slices.ContainsFunc(v.slots[in.Slot], func(known example.Value) bool {
			return strings.ContainsFunc(known.Text, func(r rune) bool { return sortOf(r) == sort })
		})
	})
	return fmt.Sprint(in.Slot, " ", removed, " ", added, " ", start == 0, end == 0), strange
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
