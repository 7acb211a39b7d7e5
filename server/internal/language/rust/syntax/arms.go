package syntax

import (
	"slices"

	"github.com/patchlane/patchlane/server/internal/language/internal/lex"
)

// A match must cover each variant of its enum, so a new variant comes with the arms that name it. They go
// last, where no old value reaches them.

func (d *declarer) arms(before, after *item, source string) (edits []edit) {
	old := matches(before.code)
	for _, now := range matches(after.code) {
		at := slices.IndexFunc(old, func(m match) bool { return m.subject == now.subject })
		if at < 0 {
			continue
		}
		body := old[at].body
		old = slices.Delete(old, at, at+1)
		known, added := map[string]bool{}, ""
		for _, arm := range armsOf(body.Inside) {
			addWords(known, arm.pattern)
		}
		for _, arm := range armsOf(now.body.Inside) {
			if slices.ContainsFunc(lex.Words(arm.pattern), func(name string) bool { return d.givenVariants[name] && !known[name] }) {
				addWords(d.wanted, arm.tokens)
				added += "#[allow(unreachable_patterns)] " + written(source, arm.tokens) + ",\n"
			}
		}
		edits = append(edits, appendTo(body, added)...)
	}
	return edits
}

type match struct {
	subject string
	body    token
}

// matches lists the match expressions in some code, at any depth.
func matches(code []token) (found []match) {
	for at, t := range code {
		if t.Kind == lex.Word && t.Text == "match" {
			if length := lex.Index(code[at:], "{"); length > 0 {
				found = append(found, match{lex.Spell(code[at : at+length]), code[at+length]})
			}
		}
		found = append(found, matches(t.Inside)...)
	}
	return found
}

// arm is a pattern with its value, less the comma.
type arm struct{ pattern, tokens []token }

func armsOf(body []token) (arms []arm) {
	for arrow := lex.Index(body, "=>"); arrow >= 0; arrow = lex.Index(body, "=>") {
		end := len(body)
		if next := lex.Index(body[arrow+1:], "=>"); next >= 0 {
			end = arrow + 1 + endOfValue(body[arrow+1:arrow+1+next])
		}
		tokens := body[:end]
		if lex.TextAt(tokens, end-1) == "," {
			tokens = tokens[:end-1]
		}
		arms, body = append(arms, arm{body[:arrow], tokens}), body[end:]
	}
	return arms
}

// endOfValue divides the tokens between two arrows into a value and the next pattern. A value that ends in braces needs no comma.
func endOfValue(between []token) int {
	for at, t := range slices.Backward(between) {
		if t.Text == "," {
			return at + 1
		}
	}
	for at, t := range between {
		if t.Text == "{" && !isOneOf(lex.TextAt(between, at+1), "else =") {
			return at + 1
		}
	}
	return len(between)
}
