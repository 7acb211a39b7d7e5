package syntax

import (
	"fmt"
	"slices"
	"strings"

	"github.com/patchlane/patchlane/server/internal/language/internal/lex"
)

// WithTests returns a file with the tests of another version of it, and nothing else of that one.
// Tests are test functions, whatever is compiled only for tests, and doctests.
func WithTests(source, tests string) string {
	own, other := parse(source), parse(tests)
	merged := apply(source, own.withTestsOf(other))
	// Layout and comments count as neither, so that a version which differs in nothing else is kept whole.
	switch parse(merged).meaning() {
	case own.meaning():
		return source
	case other.meaning():
		return tests
	}
	return merged
}

func (s *scope) meaning() string {
	var meaning strings.Builder
	for _, it := range s.items {
		meaning.WriteString(lex.Spell(it.tokens))
	}
	s.each(false, func(it *item, _ bool) { meaning.WriteString(it.doctestText()) })
	return meaning.String()
}

// withTestsOf puts each of the other's tests before the next item that both have. other may be nil.
func (s *scope) withTestsOf(other *scope) (edits []edit) {
	own, theirs := other.counterpartsIn(s), s.counterpartsIn(other)
	var waiting []string
	place := func(at int) {
		for _, text := range waiting {
			edits = append(edits, s.insertion(at, text))
		}
		waiting = nil
	}
	for _, it := range other.all() {
		if it.isTest {
			waiting = append(waiting, other.source[it.lead:it.end])
		} else if shared := own[it]; shared != nil {
			place(shared.lead)
		} else if helpers := it.onlyHelpers(other.source); helpers != "" {
			waiting = append(waiting, helpers)
		}
	}
	place(s.end)
	for _, it := range s.items {
		if it.isTest {
			edits = append(edits, edit{it.lead, it.end, ""})
			continue
		}
		counterpart := theirs[it]
		edits = append(edits, it.withDoctestsOf(s.source, counterpart)...)
		if it.body != nil {
			edits = append(edits, it.body.withTestsOf(counterpart.bodyOrNil())...)
		}
	}
	return edits
}

// onlyHelpers gives an impl with nothing but what it has for tests, or "" if that is nothing.
func (it *item) onlyHelpers(source string) (helpers string) {
	for _, member := range it.body.all() {
		if it.kind == "impl" && member.isTest {
			helpers += source[member.lead:member.end]
		}
	}
	if helpers == "" {
		return ""
	}
	return source[it.lead:it.code[len(it.code)-1].Start+1] + helpers + "\n}"
}

func (it *item) bodyOrNil() *scope {
	if it == nil {
		return nil
	}
	return it.body
}

// ChangedTest says how a test of one version of a file is not the same in the next, as in "was changed
// or removed", or returns "". Tests may be added.
func ChangedTest(before, after string) string { return changedTest(parse(before), parse(after), false) }

const changedOrRemoved = "was changed or removed"

func changedTest(before, after *scope, inTest bool) string {
	now := before.counterpartsIn(after)
	// Calls of a macro have no names, and one may be added between two others.
	calls := map[string]*item{}
	for _, it := range after.all() {
		if it.kind == "macro" {
			calls[lex.Spell(it.tokens)] = it
		}
	}
	for _, old := range before.all() {
		it, isTest := now[old], inTest || old.isTest
		if isTest && old.kind == "macro" {
			it = calls[lex.Spell(old.tokens)]
		}
		for _, test := range old.doctests() {
			if !slices.ContainsFunc(it.doctests(), func(kept doctest) bool { return kept.text == test.text }) {
				return changedOrRemoved
			}
		}
		// A list of imports may grow, as long as no name gets another meaning.
		if isTest && old.kind != "use" && old.kind != "//!" && (it == nil || lex.Spell(it.header()) != lex.Spell(old.header())) {
			return changedOrRemoved
		}
		if how := changedTest(old.body, it.bodyOrNil(), isTest); how != "" {
			return how
		}
	}
	return redefinition(before, after, inTest)
}

// redefinition finds a new item among tests that would take the place of the code under test, or of an expected value.
func redefinition(before, after *scope, inTest bool) string {
	if before == nil {
		return ""
	}
	old, used, imported := after.counterpartsIn(before), map[string]bool{}, map[string]bool{}
	before.each(inTest, func(it *item, inTest bool) {
		if inTest && it.body == nil {
			addFreeNames(used, it.code)
		}
	})
	for _, it := range before.items {
		for _, name := range it.declares() {
			imported[name] = imported[name] || it.kind == "use"
		}
	}
	for _, it := range after.all() {
		if old[it] != nil || !inTest && !it.isTest {
			continue
		}
		if it.kind == "#!" {
			return changedOrRemoved
		}
		for _, name := range it.declares() {
			if used[name] && (it.kind != "use" || !imported[name]) {
				return fmt.Sprintf("uses %s, which the tests' module now defines anew", name)
			}
		}
	}
	return ""
}

// addFreeNames notes the names that code looks up in its module: no field, method or later part of a path.
func addFreeNames(names map[string]bool, tokens []token) {
	for at, t := range tokens {
		isItem := isOneOf(lex.TextAt(tokens, at+1), "( :: !") || t.Text != strings.ToLower(t.Text)
		if t.Kind == lex.Word && isItem && !isOneOf(lex.TextAt(tokens, at-1), ". :: fn") {
			names[t.Text] = true
		}
		addFreeNames(names, t.Inside)
	}
}
