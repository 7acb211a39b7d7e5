package syntax

import (
	"path"
	"slices"
	"strings"

	"github.com/patchlane/patchlane/server/internal/language/internal/lex"
)

// Versions is a source file before a fix and after it. Before is empty for a new file.
type Versions struct{ Before, After string }

// Declare returns those files of a fix's parent that get some of its new declarations: the ones that
// the tests name, and what these need. Each of tests is a whole file of tests, or a file's own.
func Declare(changed map[string]Versions, wholeTests, inlineTests []string) map[string]string {
	d := &declarer{wanted: map[string]bool{}, given: map[string]bool{}, givenVariants: map[string]bool{}}
	for _, source := range wholeTests {
		d.wantNamesOf(parse(source), true)
	}
	for _, source := range inlineTests {
		d.wantNamesOf(parse(source), false)
	}
	for {
		known := d.size()
		declared := map[string]string{}
		for name, file := range changed {
			if with := d.file(name, file); with != file.Before {
				declared[name] = with
			}
		}
		if known == d.size() {
			return declared
		}
	}
}

// declarer holds the names that are used, and those of the new types, modules and variants that are given.
type declarer struct{ wanted, given, givenVariants map[string]bool }

func (d *declarer) size() int { return len(d.wanted) + len(d.given) + len(d.givenVariants) }

func (d *declarer) wantNamesOf(file *scope, allTests bool) {
	file.each(allTests, func(it *item, inTest bool) {
		if inTest && it.body == nil {
			addWords(d.wanted, it.code)
		}
		// The impl that holds a helper may be of a new type.
		if it.kind == "impl" && slices.ContainsFunc(it.body.all(), func(member *item) bool { return member.isTest }) {
			addWords(d.wanted, it.header())
		}
		addWords(d.wanted, scan(it.doctestText()))
	})
}

func (d *declarer) file(name string, file Versions) string {
	after := apply(file.After, parse(file.After).withoutCases())
	if file.Before != "" {
		return apply(file.Before, d.scope(parse(file.Before), parse(after)))
	}
	module := path.Base(strings.TrimSuffix(strings.TrimSuffix(name, ".rs"), "/mod"))
	items := parse(after).items
	if !d.given[module] && !d.wantsAny(items) {
		return ""
	}
	d.wanted[module] = true
	d.give(items...)
	return after
}

// withoutCases drops tests and their modules. It keeps the helpers under cfg(test), which a new file may hold for tests elsewhere.
func (s *scope) withoutCases() (edits []edit) {
	for _, it := range s.all() {
		if it.isCase || it.isTest && isOneOf(it.kind, "mod macro") {
			edits = append(edits, edit{it.lead, it.end, ""})
		} else {
			edits = slices.Concat(edits, it.withDoctestsOf(s.source, nil), it.body.withoutCases())
		}
	}
	return edits
}

func (d *declarer) give(items ...*item) {
	for _, it := range items {
		addWords(d.wanted, it.tokens)
		if it.name != "" {
			d.given[it.name] = true
		}
		if it.kind == "mod" {
			d.give(it.body.all()...)
		}
	}
}

func (d *declarer) wantsAny(items []*item) bool { return slices.ContainsFunc(items, d.isWanted) }

func (d *declarer) namesGiven(code []token) bool {
	return slices.ContainsFunc(lex.Words(code), func(name string) bool { return d.given[name] })
}

func (d *declarer) isWanted(it *item) bool {
	if it.kind == "impl" {
		// A trait that an old type now implements is behaviour, unless the trait or its argument is new as well.
		return d.namesGiven(it.header()) || !it.implementsTrait() && d.wantsAny(it.body.all())
	}
	return d.wanted[it.name] || it.kind == "mod" && d.wantsAny(it.body.all())
}

func (d *declarer) scope(before, after *scope) (edits []edit) {
	old, declared := after.counterpartsIn(before), map[string]bool{}
	for _, it := range before.items {
		for _, name := range it.declares() {
			declared[name] = true
		}
	}
	for _, it := range after.items {
		switch counterpart := old[it]; {
		case counterpart != nil && it.kind == "enum":
			edits = append(edits, d.variants(counterpart, it, after.source)...)
		case counterpart.bodyOrNil() != nil && it.body != nil:
			if it.implementsTrait() {
				// A method that overrides a trait's own changes what old code does.
				methods := it.body.counterpartsIn(counterpart.body)
				it.body.items = slices.DeleteFunc(it.body.items, func(method *item) bool { return methods[method] == nil })
			}
			edits = append(edits, d.scope(counterpart.body, it.body)...)
		case counterpart != nil:
			edits = append(edits, d.arms(counterpart, it, after.source)...)
		case it.kind == "use":
			edits = append(edits, d.imports(before, it, declared)...)
		case d.isWanted(it) && !declared[it.name]:
			d.give(it)
			edits = append(edits, before.insertion(before.placeFor(it), after.source[it.lead:it.end]))
		}
	}
	return edits
}

// placeFor puts a macro first, since only what follows one can call it.
func (s *scope) placeFor(it *item) int {
	first := slices.IndexFunc(s.items, func(other *item) bool { return !isOneOf(other.kind, "#! //!") })
	if it.kind == "macro_rules" && first >= 0 {
		return s.items[first].lead
	}
	return s.end
}

// imports gives the wanted names of a new use, and all those of a module that was given.
func (d *declarer) imports(before *scope, use *item, declared map[string]bool) (edits []edit) {
	for _, one := range use.imports {
		path := scan(one.source)
		if d.wanted[one.name] && !declared[one.name] || one.name == "*" && d.namesGiven(path) {
			addWords(d.wanted, path)
			edits = append(edits, before.insertion(before.end, one.source+";"))
		}
	}
	return edits
}

// variants adds to an enum the new variants that are named.
func (d *declarer) variants(before, after *item, source string) []edit {
	nameOf := func(variant []token) string {
		return lex.TextAt(variant, slices.IndexFunc(variant, func(t token) bool { return t.Kind == lex.Word }))
	}
	old, body, added := map[string]bool{}, before.code[len(before.code)-1], ""
	for _, variant := range lex.Split(body.Inside) {
		old[nameOf(variant)] = true
	}
	for _, variant := range lex.Split(after.code[len(after.code)-1].Inside) {
		if name := nameOf(variant); d.wanted[name] && !old[name] {
			addWords(d.wanted, variant)
			d.givenVariants[name] = true
			added += written(source, variant) + ",\n"
		}
	}
	return appendTo(body, added)
}

// appendTo puts entries at the end of a list in braces.
func appendTo(list token, entries string) []edit {
	if entries == "" {
		return nil
	}
	if last := lex.TextAt(list.Inside, len(list.Inside)-1); last != "" && last != "," {
		entries = ", " + entries
	}
	return []edit{{list.End - 1, list.End - 1, entries}}
}
