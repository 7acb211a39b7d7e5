// Package syntax reads Rust as the compiler's first stages do: as tokens in balanced groups, and those
// as items. It edits source by position, so whatever it does not change stays byte for byte.
package syntax

import (
	"cmp"
	"regexp"
	"slices"
	"sort"
	"strings"

	"github.com/patchlane/patchlane/server/internal/language/internal/lex"
)

// A token is a lex.Comment only if it is documentation.
type token = lex.Token

var (
	// docOpening matches "///", "//!", "/**" and "/*!", but not "////" or "/**/".
	docOpening = regexp.MustCompile(`^(/[/*]!|///($|[^/])|/\*\*[^*/])`)
	// rawOpening matches the start of r"…" or br##"…"##.
	rawOpening = regexp.MustCompile(`^[bc]?r(#*)"`)
	// quoted matches a string, a character or a lifetime: "a\"", b'\x00', 'a.
	quoted = regexp.MustCompile(`^(?s:[bc]?"(?:[^"\\]|\\.)*"|b?'(?:[^'\\]|\\.[^']*)'|'[\pL\pN_]+)`)
	word   = regexp.MustCompile(`^(?:r#)?[\pL\pN_]+`)
	mark   = regexp.MustCompile(`^(?s:::|->|=>|[=!]=|.)`)
)

func scan(source string) []token { return lex.Scan(source, leaf, docOpening) }

func leaf(_ *lex.Scanner, rest string) token {
	if opening := rawOpening.FindStringSubmatch(rest); opening != nil {
		_, after, _ := strings.Cut(rest[len(opening[0]):], `"`+opening[1])
		return token{Kind: lex.Literal, Text: rest[:len(rest)-len(after)]}
	}
	if text := quoted.FindString(rest); text != "" {
		return token{Kind: lex.Literal, Text: text}
	}
	if text := word.FindString(rest); text != "" {
		return token{Kind: lex.Word, Text: text}
	}
	return token{Kind: lex.Mark, Text: mark.FindString(rest)}
}

func isOneOf(text, words string) bool {
	return text != "" && strings.Contains(" "+words+" ", " "+text+" ")
}

// insideAt is nil outside the list.
func insideAt(tokens []token, at int) []token {
	if at >= len(tokens) {
		return nil
	}
	return tokens[at].Inside
}

// written returns the source from the first of some tokens to the last.
func written(source string, tokens []token) string {
	return source[tokens[0].Start:tokens[len(tokens)-1].End]
}

// addWords notes each name that the code uses.
func addWords(words map[string]bool, tokens []token) {
	for _, word := range lex.Words(tokens) {
		words[word] = true
	}
}

// lineFinder returns a function that tells the line on which a token starts.
func lineFinder(source string) func(token) int {
	var breaks []int
	for at := range len(source) {
		if source[at] == '\n' {
			breaks = append(breaks, at)
		}
	}
	return func(t token) int { return sort.SearchInts(breaks, t.Start) + 1 }
}

// edit replaces a range of the source.
type edit struct {
	start, end int
	text       string
}

// apply makes edits that do not overlap. Insertions at one place keep their order.
func apply(source string, edits []edit) string {
	slices.SortStableFunc(edits, func(a, b edit) int { return cmp.Or(a.start-b.start, a.end-b.end) })
	var edited strings.Builder
	at := 0
	for _, e := range edits {
		edited.WriteString(source[at:max(at, e.start)] + e.text)
		at = max(at, e.end)
	}
	return edited.String() + source[at:]
}
