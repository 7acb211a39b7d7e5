package syntax

import "fmt"

// counterpartsIn finds each item in another version of the scope, which may be nil. A type can have many
// impls, so those go by their members before their place, and by their whole header before the gist of it.
func (s *scope) counterpartsIn(other *scope) map[*item]*item {
	found, taken := map[*item]*item{}, map[*item]bool{}
	for _, marksOf := range []func(*item) []string{
		func(it *item) []string { return it.withEachMember(it.heading) },
		func(it *item) []string { return it.withEachMember(it.gist) },
		func(it *item) []string { return []string{it.heading} },
		func(it *item) []string { return []string{it.gist} },
	} {
		bearers, shared := map[string]*item{}, map[[2]*item]int{}
		other.eachMark(marksOf, func(it *item) bool { return taken[it] }, func(it *item, mark string) { bearers[mark] = it })
		s.eachMark(marksOf, func(it *item) bool { return found[it] != nil }, func(it *item, mark string) {
			if theirs := bearers[mark]; theirs != nil {
				shared[[2]*item{it, theirs}]++
				if shared[[2]*item{it, theirs}] > shared[[2]*item{it, found[it]}] {
					found[it] = theirs
				}
			}
		})
		for _, theirs := range found {
			taken[theirs] = true
		}
	}
	return found
}

// eachMark numbers a mark that several items bear, so that they pair off in order.
func (s *scope) eachMark(marksOf func(*item) []string, isPaired func(*item) bool, visit func(it *item, mark string)) {
	seen := map[string]int{}
	for _, it := range s.all() {
		if isPaired(it) {
			continue
		}
		for _, mark := range marksOf(it) {
			seen[mark]++
			visit(it, fmt.Sprint(mark, " ", seen[mark]))
		}
	}
}

func (it *item) withEachMember(name string) (marks []string) {
	for _, member := range it.body.all() {
		if it.kind == "impl" {
			marks = append(marks, name+" with "+member.heading)
		}
	}
	return marks
}
