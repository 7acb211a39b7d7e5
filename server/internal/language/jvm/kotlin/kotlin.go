// Package kotlin outlines Kotlin source by its tokens and brackets. Kotlin's own parser comes only with its
// whole compiler, which a project's build tool fetches and no machine has installed.
package kotlin

import (
	"slices"
	"strings"

	"github.com/patchlane/patchlane/server/internal/language/internal/lex"
	"github.com/patchlane/patchlane/server/internal/language/jvm/outline"
)

type token = lex.Token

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
	return members(lex.Scan(source, leaf, nil))
}

// members takes a declaration to last until the next one starts.
func members(tokens []token) (found []outline.Member) {
	for start, keyword := nextDeclaration(tokens, 0); start < len(tokens); {
		end, next := nextDeclaration(tokens, keyword+1)
		length := keyword - start + len(lex.Before(tokens[keyword:end], ";"))
		found = append(found, describe(tokens[start:start+length], keyword-start))
		start, keyword = end, next
	}
	return found
}

// nextDeclaration finds a keyword that only modifiers and annotations come before in its statement.
func nextDeclaration(tokens []token, from int) (start, keyword int) {
	for start = from; start < len(tokens); start++ {
		before := lex.TextAt(tokens, start-1)
		isOfFile := tokens[start].Text == "@" && lex.TextAt(tokens, start+1) == "file"
		if start > 0 && !tokens[start].StartsLine && before != ";" || before == "=" || isOfFile {
			continue
		}
		keyword = skipModifiers(tokens, start)
		// A primary constructor may be on a line of its own, and belongs to its class.
		isPrimary := lex.TextAt(tokens, keyword) == "constructor" && lex.TextAt(tokens, from-1) == "class" && lex.Index(tokens[from:start], "{", "(") < 0
		if kinds[lex.TextAt(tokens, keyword)] != "" && !isPrimary && !isAnonymous(tokens, keyword) {
			return start, keyword
		}
	}
	return len(tokens), len(tokens)
}

// isAnonymous reports whether a keyword starts an expression, as in `object : Listener {}` or `fun(n: Int) = n`.
func isAnonymous(tokens []token, keyword int) bool {
	next := lex.TextAt(tokens, keyword+1)
	switch tokens[keyword].Text {
	case "object":
		return (next == ":" || next == "{") && lex.TextAt(tokens, keyword-1) != "companion"
	case "fun":
		return next == "(" && !isReceiver(tokens, keyword+1)
	}
	return false
}

// isReceiver reports whether a token is a part of the type that a declaration extends.
func isReceiver(tokens []token, at int) bool {
	return lex.TextAt(tokens, at+1) == "." || lex.TextAt(tokens, at+1) == "?"
}

func skipModifiers(tokens []token, at int) int {
	for {
		switch text, next := lex.TextAt(tokens, at), lex.TextAt(tokens, at+1); {
		case slices.Contains(modifiers, text) || text == "fun" && next == "interface":
			at++
		case text == "context" && next == "(":
			at += 2
		case text == "@":
			for at += 2; lex.TextAt(tokens, at) == "." || lex.TextAt(tokens, at) == ":"; {
				at += 2
			}
			if lex.TextAt(tokens, at) == "(" {
				at++
			}
		default:
			return at
		}
	}
}

func member(kind string, tokens []token) outline.Member {
	return outline.Member{Kind: kind, Start: tokens[0].Start, End: tokens[len(tokens)-1].End, Uses: lex.Words(tokens)}
}

func describe(tokens []token, keyword int) outline.Member {
	m, rest := member(kinds[tokens[keyword].Text], tokens), tokens[keyword+1:]
	for _, modifier := range tokens[:keyword] {
		m.Modifiers += modifier.Text + " "
	}
	switch tokens[keyword].Text {
	case "import":
		m.Name, m.Detail = lex.TextAt(rest, len(rest)-1), lex.Spell(rest)
	case "class", "interface", "object", "typealias":
		m.Name = outline.Companion
		if len(rest) > 0 && rest[0].Kind == lex.Word {
			m.Name = rest[0].Text
		}
		if body := tokens[len(tokens)-1]; body.Text == "{" {
			if lex.Index(tokens[:keyword], "enum") >= 0 {
				m.Members = constants(body.Inside)
			}
			m.Members = append(m.Members, members(body.Inside)...)
		}
	case "fun", "val", "var":
		header := lex.OutsideAngles(rest)
		for at, t := range header {
			if t.Kind == lex.Word && !isReceiver(header, at) {
				// The same name with other parameters is an edit to an old function as often as a new one.
				m.Name, m.Detail = t.Text, lex.Spell(header[:at])
				break
			}
		}
	}
	return m
}

// constants reads an enum's entries, which come first in its body.
func constants(body []token) (found []outline.Member) {
	for _, entry := range lex.Split(lex.Before(body, ";")) {
		m := member("constant", entry)
		m.Name = lex.TextAt(entry, skipModifiers(entry, 0))
		found = append(found, m)
	}
	return found
}
