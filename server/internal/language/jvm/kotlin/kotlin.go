// Package kotlin outlines Kotlin source by its tokens and brackets. Kotlin's own parser comes only with its
// whole compiler, which a project's build tool fetches and no machine has installed.
package kotlin

import (
	"slices"
	"strings"

	"github.com/patchlane/patchlane/server/internal/language/jvm/outline"
)

var (
	kinds = map[string]string{
		"package": "package", "import": "import", "class": "type", "interface": "type", "object": "type", "typealias": "type",
		"fun": "method", "constructor": "method", "val": "field", "var": "field", "init": "initialiser",
	}
	modifiers = strings.Fields(`abstract actual annotation companion const data enum expect external final infix inline inner internal
		lateinit open operator override private protected public sealed suspend tailrec value`)
)

// Outline returns the top of a file. A function's Name has no number of parameters, since a call may leave some out.
func Outline(source string) []outline.Member {
	tokens, _ := scan(source, len(source)-len(strings.TrimPrefix(source, "\uFEFF")), 0)
	return members(tokens)
}

// members takes a declaration to last until the next one starts.
func members(tokens []token) (found []outline.Member) {
	for start, keyword := nextDeclaration(tokens, 0); start < len(tokens); {
		end, next := nextDeclaration(tokens, keyword+1)
		found = append(found, describe(tokens[start:end], keyword-start))
		start, keyword = end, next
	}
	return found
}

// nextDeclaration finds a keyword that only modifiers and annotations come before in its statement.
func nextDeclaration(tokens []token, from int) (start, keyword int) {
	for start = from; start < len(tokens); start++ {
		before := textAt(tokens, start-1)
		if start > 0 && !tokens[start].startsLine && before != ";" || before == "=" {
			continue
		}
		keyword = skipModifiers(tokens, start)
		// A primary constructor may be on a line of its own, and belongs to its class.
		isPrimary := textAt(tokens, keyword) == "constructor" && from > 0 && tokens[from-1].text == "class" && indexOf(tokens[from:start], "{", "(") < 0
		if kinds[textAt(tokens, keyword)] != "" && !isPrimary {
			return start, keyword
		}
	}
	return len(tokens), len(tokens)
}

func skipModifiers(tokens []token, at int) int {
	for {
		switch text := textAt(tokens, at); {
		case slices.Contains(modifiers, text) || text == "fun" && textAt(tokens, at+1) == "interface":
			at++
		case text == "@":
			for at += 2; textAt(tokens, at) == "." || textAt(tokens, at) == ":"; {
				at += 2
			}
			if textAt(tokens, at) == "(" {
				at++
			}
		default:
			return at
		}
	}
}

func describe(tokens []token, keyword int) outline.Member {
	m := outline.Member{
		Kind: kinds[tokens[keyword].text], Modifiers: spell(tokens[:keyword]), Start: tokens[0].start, End: tokens[len(tokens)-1].end, Uses: uses(tokens),
	}
	rest := tokens[keyword+1:]
	switch m.Kind {
	case "import":
		m.Name, m.Detail = textAt(rest, len(rest)-1), spell(rest)
	case "type":
		// A companion object needs no name.
		if m.Name = "Companion"; word.MatchString(textAt(rest, 0)) {
			m.Name = rest[0].text
		}
		if body := tokens[len(tokens)-1]; body.text == "{" {
			m.Members = members(body.inside)
			if strings.Contains(m.Modifiers, "enum") {
				m.Members = append(constants(body.inside), m.Members...)
			}
		}
	case "method", "field":
		header := outsideAngles(rest)
		end := slices.IndexFunc(header, func(t token) bool { return t.startsLine || slices.Contains([]string{"(", ":", "=", "by"}, t.text) })
		if end < 0 {
			end = len(header)
		}
		// The same name with other parameters is an edit to an old function as often as a new one.
		m.Name, m.Detail = textAt(header, end-1), spell(header[:end])
	}
	return m
}

// constants reads an enum's entries, which come first in its body.
func constants(body []token) (found []outline.Member) {
	if end := indexOf(body, ";"); end >= 0 {
		body = body[:end]
	}
	for len(body) > 0 {
		end := indexOf(body, ",")
		if end < 0 {
			end = len(body)
		}
		if entry := body[:end]; end > 0 {
			found = append(found, outline.Member{Kind: "constant", Name: textAt(entry, skipModifiers(entry, 0)), Start: entry[0].start, End: entry[end-1].end, Uses: uses(entry)})
		}
		body = body[min(end+1, len(body)):]
	}
	return found
}

func outsideAngles(tokens []token) (outside []token) {
	depth := 0
	for _, t := range tokens {
		switch {
		case t.text == "<":
			depth++
		case t.text == ">":
			depth--
		case depth == 0:
			outside = append(outside, t)
		}
	}
	return outside
}

func uses(tokens []token) (names []string) {
	for _, t := range tokens {
		if word.MatchString(t.text) {
			names = append(names, t.text)
		}
		names = append(names, uses(t.inside)...)
	}
	return names
}

func spell(tokens []token) (text string) {
	for _, t := range tokens {
		text += t.text + " "
	}
	return text
}

func indexOf(tokens []token, texts ...string) int {
	return slices.IndexFunc(tokens, func(t token) bool { return slices.Contains(texts, t.text) })
}

func textAt(tokens []token, at int) string {
	if at < 0 || at >= len(tokens) {
		return ""
	}
	return tokens[at].text
}
