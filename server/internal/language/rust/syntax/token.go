// Package syntax reads Rust as the compiler's first stages do: as tokens in balanced groups, and those
// as items. It edits source by position, so whatever it does not change stays byte for byte.
package syntax

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
)

type kind int

const (
	word kind = iota
	literal
	punctuation
	doc
	group
)

// token is one word, literal, mark or documentation comment, or a bracket with all that it encloses.
type token struct {
	kind       kind
	start, end int
	// text is the opening bracket for a group.
	text   string
	inside []token
}

var (
	wordPattern = regexp.MustCompile(`^(?:r#)?[\pL\pN_]+`)
	// rawOpening matches the start of r"…" or br##"…"##.
	rawOpening = regexp.MustCompile(`^[bc]?r(#*)"`)
	// quoted matches a string, a character or a lifetime: "a\"", b'\x00', 'a.
	quoted = regexp.MustCompile(`^(?s:[bc]?"(?:[^"\\]|\\.)*"|b?'(?:[^'\\]|\\.[^']*)'|'[\pL\pN_]+)`)
	mark   = regexp.MustCompile(`^(?s:::|->|=>|[=!]=|.)`)
)

// maxDepth keeps a file of nothing but brackets from exhausting the stack.
const maxDepth = 1000

// scan reads tokens from an offset up to the bracket that closes their group, and returns its offset.
func scan(source string, at, depth int) (tokens []token, end int) {
	for at < len(source) {
		rest := source[at:]
		next := token{start: at}
		switch {
		case strings.IndexByte(" \t\r\n", rest[0]) >= 0:
			at++
			continue
		case depth > 0 && strings.IndexByte(")]}", rest[0]) >= 0:
			return tokens, at
		case depth < maxDepth && strings.IndexByte("([{", rest[0]) >= 0:
			next.kind, next.text = group, rest[:1]
			next.inside, at = scan(source, at+1, depth+1)
			at = min(at+1, len(source))
		case strings.HasPrefix(rest, "//") || strings.HasPrefix(rest, "/*"):
			next.kind, next.text = doc, comment(rest)
			at += len(next.text)
			if !docOpening.MatchString(next.text) {
				continue
			}
		default:
			next.kind, next.text = leaf(rest)
			at += len(next.text)
		}
		next.end = at
		tokens = append(tokens, next)
	}
	return tokens, at
}

var docOpening = regexp.MustCompile(`^(/[/*]!|///($|[^/])|/\*\*[^*/])`)

// comment returns the one that starts a text. Block comments nest.
func comment(rest string) string {
	if strings.HasPrefix(rest, "//") {
		line, _, _ := strings.Cut(rest, "\n")
		return strings.TrimSuffix(line, "\r")
	}
	for at, depth := 0, 0; at+1 < len(rest); at++ {
		switch rest[at : at+2] {
		case "/*":
			depth++
			at++
		case "*/":
			depth--
			at++
		}
		if depth == 0 {
			return rest[:at+1]
		}
	}
	return rest
}

func leaf(rest string) (kind, string) {
	if opening := rawOpening.FindStringSubmatch(rest); opening != nil {
		_, after, _ := strings.Cut(rest[len(opening[0]):], `"`+opening[1])
		return literal, rest[:len(rest)-len(after)]
	}
	if text := quoted.FindString(rest); text != "" {
		return literal, text
	}
	if text := wordPattern.FindString(rest); text != "" {
		return word, text
	}
	return punctuation, mark.FindString(rest)
}

// textAt is "" outside the list.
func textAt(tokens []token, i int) string {
	if i < 0 || i >= len(tokens) {
		return ""
	}
	return tokens[i].text
}

func isOneOf(text, words string) bool {
	return text != "" && strings.Contains(" "+words+" ", " "+text+" ")
}

func walk(tokens []token, visit func(token)) {
	for _, t := range tokens {
		visit(t)
		walk(t.inside, visit)
	}
}

// spell writes code with no regard to its layout or comments.
func spell(tokens []token) string {
	var spelled strings.Builder
	for _, t := range tokens {
		switch t.kind {
		case doc:
		case group:
			spelled.WriteString(t.text + " " + spell(t.inside) + ") ")
		default:
			spelled.WriteString(t.text + " ")
		}
	}
	return spelled.String()
}

// addWords notes each name that the code uses.
func addWords(words map[string]bool, tokens []token) {
	walk(tokens, func(t token) {
		if t.kind == word {
			words[t.text] = true
		}
	})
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
