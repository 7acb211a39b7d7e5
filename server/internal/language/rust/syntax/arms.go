package syntax

import "slices"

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
		for _, arm := range armsOf(body.inside) {
			addWords(known, arm.pattern)
		}
		for _, arm := range armsOf(now.body.inside) {
			if d.namesNewVariant(arm.pattern, known) {
				addWords(d.wanted, arm.tokens)
				added += "#[allow(unreachable_patterns)] " + source[arm.tokens[0].start:arm.tokens[len(arm.tokens)-1].end] + ",\n"
			}
		}
		if last := len(body.inside) - 1; added != "" && last >= 0 && body.inside[last].text != "," {
			added = ", " + added
		}
		if added != "" {
			edits = append(edits, edit{body.end - 1, body.end - 1, added})
		}
	}
	return edits
}

func (d *declarer) namesNewVariant(pattern []token, known map[string]bool) bool {
	return slices.ContainsFunc(pattern, func(t token) bool {
		return d.givenVariants[t.text] && !known[t.text] || d.namesNewVariant(t.inside, known)
	})
}

type match struct {
	subject string
	body    token
}

// matches lists the match expressions in some code, at any depth.
func matches(code []token) (found []match) {
	for at, t := range code {
		if t.kind == word && t.text == "match" {
			if length := slices.IndexFunc(code[at:], func(t token) bool { return t.text == "{" }); length > 0 {
				found = append(found, match{spell(code[at : at+length]), code[at+length]})
			}
		}
		found = append(found, matches(t.inside)...)
	}
	return found
}

// arm is a pattern with its value, less the comma.
type arm struct{ pattern, tokens []token }

func armsOf(body []token) (arms []arm) {
	isArrow := func(t token) bool { return t.text == "=>" }
	for arrow := slices.IndexFunc(body, isArrow); arrow >= 0; arrow = slices.IndexFunc(body, isArrow) {
		end := len(body)
		if next := slices.IndexFunc(body[arrow+1:], isArrow); next >= 0 {
			end = arrow + 1 + endOfValue(body[arrow+1:arrow+1+next])
		}
		tokens := body[:end]
		if textAt(tokens, end-1) == "," {
			tokens = tokens[:end-1]
		}
		arms, body = append(arms, arm{body[:arrow], tokens}), body[end:]
	}
	return arms
}

// endOfValue divides the tokens between two arrows into a value and the next pattern. A value that ends in braces needs no comma.
func endOfValue(between []token) int {
	for at, t := range slices.Backward(between) {
		if t.text == "," {
			return at + 1
		}
	}
	for at, t := range between {
		if t.text == "{" && textAt(between, at+1) != "else" {
			return at + 1
		}
	}
	return len(between)
}
