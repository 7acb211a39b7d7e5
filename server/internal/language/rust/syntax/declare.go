package syntax

import (
	"path"
	"slices"
	"strings"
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
			addWords(d.wanted, it.code[:len(it.code)-1])
		}
		example, _ := scan(it.doctestText(), 0, 0)
		addWords(d.wanted, example)
	})
}

func (d *declarer) file(name string, file Versions) string {
	after := apply(file.After, parse(file.After).withoutCases())
	if file.Before != "" {
		return apply(file.Before, d.scope(parse(file.Before), parse(after)))
	}
	module := path.Base(strings.TrimSuffix(strings.TrimSuffix(name, ".rs"), "/mod"))
	items := parse(after).items
	if !d.given[module] && !slices.ContainsFunc(items, func(it *item) bool { return it.kind != "use" && d.isWanted(it) }) {
		return ""
	}
	d.wanted[module] = true
	for _, it := range items {
		addWords(d.wanted, it.tokens)
	}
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

func (d *declarer) isWanted(it *item) bool {
	if it.kind != "impl" {
		return slices.ContainsFunc(it.declares(), func(name string) bool { return d.wanted[name] })
	}
	// A trait that an old type now implements is behaviour, unless the trait is new as well.
	header := outsideAngles(it.code)
	isInherent := !slices.Contains(header, "for")
	return slices.ContainsFunc(header, func(name string) bool { return d.given[name] }) || isInherent && slices.ContainsFunc(it.body.all(), d.isWanted)
}

func (d *declarer) scope(before, after *scope) (edits []edit) {
	old, declared := before.byKey(), map[string]bool{}
	for _, it := range before.items {
		for _, name := range it.declares() {
			declared[name] = true
		}
	}
	for _, it := range after.items {
		switch counterpart := old[it.key]; {
		case counterpart != nil && it.kind == "enum":
			edits = append(edits, d.variants(counterpart, it)...)
		case counterpart.bodyOrNil() != nil && it.body != nil:
			if it.kind == "impl" && slices.Contains(outsideAngles(it.code), "for") {
				// A method that overrides a trait's own changes what old code does.
				methods := counterpart.body.byKey()
				it.body.items = slices.DeleteFunc(it.body.items, func(method *item) bool { return methods[method.key] == nil })
			}
			edits = append(edits, d.scope(counterpart.body, it.body)...)
		case counterpart != nil:
			edits = append(edits, d.arms(counterpart, it, after.source)...)
		case it.kind == "use":
			edits = append(edits, d.imports(before, it, declared)...)
		case d.isWanted(it) && (it.kind == "impl" || !declared[it.name]):
			addWords(d.wanted, it.tokens)
			d.given[it.name] = d.given[it.name] || it.kind != "impl"
			edits = append(edits, before.insertion(before.end, after.source[it.lead:it.end]))
		}
	}
	return edits
}

// imports gives a new use, in place of the old ones that it extends.
func (d *declarer) imports(before *scope, use *item, declared map[string]bool) (edits []edit) {
	names := use.declares()
	if !slices.ContainsFunc(names, func(name string) bool { return d.wanted[name] && !declared[name] }) {
		return nil
	}
	addWords(d.wanted, use.code)
	for _, old := range before.items {
		if old.kind == "use" && slices.ContainsFunc(old.declares(), func(name string) bool { return slices.Contains(names, name) }) {
			edits = append(edits, edit{old.tokens[0].start, old.end, ""})
		}
	}
	return append(edits, before.insertion(before.end, written(use.tokens)))
}

// variants adds to an enum the new variants that are named.
func (d *declarer) variants(before, after *item) (edits []edit) {
	old, body := map[string]bool{}, before.code[len(before.code)-1]
	addWords(old, body.inside)
	separator := ","
	if len(body.inside) == 0 || textAt(body.inside, len(body.inside)-1) == "," {
		separator = ""
	}
	for rest := after.code[len(after.code)-1].inside; len(rest) > 0; {
		end := slices.IndexFunc(rest, func(t token) bool { return t.text == "," })
		if end < 0 {
			end = len(rest)
		}
		variant := rest[:end]
		rest = rest[min(end+1, len(rest)):]
		name := textAt(variant, slices.IndexFunc(variant, func(t token) bool { return t.kind == word }))
		if d.wanted[name] && !old[name] {
			addWords(d.wanted, variant)
			d.givenVariants[name] = true
			edits = append(edits, edit{body.end - 1, body.end - 1, separator + written(variant) + ",\n"})
			separator = ""
		}
	}
	return edits
}

// written turns tokens back into source.
func written(tokens []token) string {
	var source strings.Builder
	for _, t := range tokens {
		source.WriteString(t.text)
		switch t.kind {
		case doc:
			source.WriteString("\n")
		case group:
			source.WriteString(written(t.inside) + map[string]string{"(": ")", "[": "]", "{": "}"}[t.text])
		default:
			source.WriteString(" ")
		}
	}
	return source.String()
}
