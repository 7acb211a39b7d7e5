package measure

import (
	"fmt"
	"slices"
	"strings"

	"github.com/patchlane/patchlane/internal/wording"
)

// separators gives what can come between a test's id and the title of a subtest. A slash does only
// where titles are single words. Elsewhere "GET /users/7" is a neighbour of "GET /users".
func separators(id string) []string {
	const nested = " > "
	title := id
	if at := strings.LastIndex(id, nested); at >= 0 {
		title = id[at+len(nested):]
	}
	_, afterPlace, _ := strings.Cut(id, ":")
	if strings.Contains(title, " ") || strings.HasPrefix(afterPlace, ":") {
		return []string{nested}
	}
	return []string{nested, "/"}
}

// Parents lists the ids that a test may lie within, outermost first.
func Parents(id string) []string {
	var parents []string
	for i := range len(id) {
		follows := func(separator string) bool { return strings.HasPrefix(id[i:], separator) }
		if (id[i] == '/' || id[i] == ' ') && slices.ContainsFunc(separators(id[:i]), follows) {
			parents = append(parents, id[:i])
		}
	}
	return parents
}

// Among returns a function that reports whether a test is one of these, or lies within one.
func Among(ids []string) func(id string) bool {
	listed := SetOf(ids)
	return func(id string) bool {
		return listed[id] || slices.ContainsFunc(Parents(id), func(parent string) bool { return listed[parent] })
	}
}

// Outermost drops each id that lies within another of them.
func Outermost(ids []string) []string {
	listed := SetOf(ids)
	return Where(ids, func(id string) bool {
		return !slices.ContainsFunc(Parents(id), func(parent string) bool { return listed[parent] })
	})
}

// Innermost drops each id that holds another of them.
func Innermost(ids []string) []string {
	holders := map[string]bool{}
	for _, id := range ids {
		for _, parent := range Parents(id) {
			holders[parent] = true
		}
	}
	return Where(ids, func(id string) bool { return !holders[id] })
}

// SetOf makes a set of a list.
func SetOf(ids []string) map[string]bool {
	set := make(map[string]bool, len(ids))
	for _, id := range ids {
		set[id] = true
	}
	return set
}

// Union merges lists of ids, in order and with no repeats.
func Union(lists ...[]string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(lists...))))
}

// Where returns the items that meet a condition.
func Where[T any](items []T, keep func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return !keep(item) })
}

// Listed names the first few of a list of tests.
func Listed(ids []string) string {
	const shown = 3
	var names []string
	for _, id := range ids[:min(len(ids), shown)] {
		names = append(names, wording.Test(id))
	}
	if len(ids) > shown {
		return fmt.Sprintf("%s and %d more", strings.Join(names, ", "), len(ids)-shown)
	}
	return strings.Join(names, ", ")
}
