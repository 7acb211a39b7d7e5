// Package lex reads source as tokens in balanced brackets. It serves Rust and Kotlin, for which no parser
// is at hand, and whose brackets and comments are alike.
package lex

import (
	"regexp"
	"slices"
	"strings"

	"github.com/patchlane/patchlane/server/internal/target/inspect"
)

// Kind is what a token is.
type Kind int

// The kinds.
const (
	Mark Kind = iota
	Word
	Literal
	Comment
	Group
)

// Token is a word, a literal, a mark or a comment, or a bracket with all that it encloses.
type Token struct {
	Kind Kind
	// Text is the opening bracket for a Group.
	Text       string
	Start, End int
	// Inside holds a Group's tokens, or the code in a string's templates.
	Inside     []Token
	StartsLine bool
}

// Leaf gives the Kind, Text and Inside of what starts the rest of a file, which is no space, bracket or comment.
type Leaf func(s *Scanner, rest string) Token

// Scanner reads one file.
type Scanner struct {
	Source   string
	leaf     Leaf
	doc      *regexp.Regexp
	comments []Token
	depth    int
}

// maxDepth keeps a file of nothing but brackets from exhausting the stack.
const maxDepth = 1000

// Start is where a file's text begins, after any byte order mark.
func Start(source string) int { return len(source) - len(strings.TrimPrefix(source, "\uFEFF")) }

// Scan reads any text, whether or not its brackets match. doc, if set, matches the comments that count as tokens.
func Scan(source string, leaf Leaf, doc *regexp.Regexp) []Token {
	tokens, _ := (&Scanner{Source: source, leaf: leaf, doc: doc}).scan(Start(source))
	return tokens
}

// WithoutComments blanks them.
func WithoutComments(source string, leaf Leaf) []byte {
	s, code := &Scanner{Source: source, leaf: leaf}, []byte(source)
	s.scan(0)
	for _, comment := range s.comments {
		inspect.Blank(code[comment.Start:comment.End])
	}
	return code
}

// Enclosed reads from just after a bracket up to the one that closes it, and returns that one's offset.
func (s *Scanner) Enclosed(at int) (tokens []Token, end int) {
	if s.depth == maxDepth {
		return nil, at
	}
	s.depth++
	defer func() { s.depth-- }()
	return s.scan(at)
}

func (s *Scanner) scan(at int) (tokens []Token, end int) {
	for startsLine := true; at < len(s.Source); {
		var next Token
		rest := s.Source[at:]
		switch {
		case strings.IndexByte(" \t\r\n", rest[0]) >= 0:
			at, startsLine = at+1, startsLine || rest[0] == '\n'
			continue
		case s.depth > 0 && strings.IndexByte(")]}", rest[0]) >= 0:
			return tokens, at
		case strings.IndexByte("([{", rest[0]) >= 0:
			inside, closing := s.Enclosed(at + 1)
			next = Token{Kind: Group, Text: rest[:1], Inside: inside, End: min(closing+1, len(s.Source))}
		case strings.HasPrefix(rest, "//") || strings.HasPrefix(rest, "/*"):
			next = Token{Kind: Comment, Text: comment(rest)}
		default:
			next = s.leaf(s, rest)
		}
		next.Start, next.End, next.StartsLine = at, max(next.End, at+len(next.Text)), startsLine
		at = next.End
		if next.Kind == Comment && (s.doc == nil || !s.doc.MatchString(next.Text)) {
			s.comments = append(s.comments, next)
			continue
		}
		tokens, startsLine = append(tokens, next), false
	}
	return tokens, at
}

// comment returns the one that starts a text. Block comments nest.
func comment(rest string) string {
	if strings.HasPrefix(rest, "//") {
		line, _, _ := strings.Cut(rest, "\n")
		return strings.TrimSuffix(line, "\r")
	}
	for at, depth := 0, 0; at+1 < len(rest); at++ {
		switch rest[at : at+2] {
		case "/*":
			depth, at = depth+1, at+1
		case "*/":
			depth, at = depth-1, at+1
		}
		if depth == 0 {
			return rest[:at+1]
		}
	}
	return rest
}

// TextAt is "" outside the list.
func TextAt(tokens []Token, at int) string {
	if at < 0 || at >= len(tokens) {
		return ""
	}
	return tokens[at].Text
}

// Index finds the first token that is one of the texts, or returns -1.
func Index(tokens []Token, texts ...string) int {
	return slices.IndexFunc(tokens, func(t Token) bool { return slices.Contains(texts, t.Text) })
}

// Before returns the tokens before the first that is one of the texts, or all of them.
func Before(tokens []Token, texts ...string) []Token {
	if at := Index(tokens, texts...); at >= 0 {
		return tokens[:at]
	}
	return tokens
}

// Split divides a list at its commas. No part is empty.
func Split(list []Token) (parts [][]Token) {
	for len(list) > 0 {
		part := Before(list, ",")
		if len(part) > 0 {
			parts = append(parts, part)
		}
		list = list[min(len(part)+1, len(list)):]
	}
	return parts
}

// OutsideAngles leaves out generic parameters and arguments.
func OutsideAngles(tokens []Token) (outside []Token) {
	depth := 0
	for _, t := range tokens {
		switch {
		case t.Text == "<":
			depth++
		case t.Text == ">":
			depth--
		case depth == 0:
			outside = append(outside, t)
		}
	}
	return outside
}

// Walk visits each token, at any depth.
func Walk(tokens []Token, visit func(Token)) {
	for _, t := range tokens {
		visit(t)
		Walk(t.Inside, visit)
	}
}

// Words lists each name that the code uses.
func Words(tokens []Token) (words []string) {
	Walk(tokens, func(t Token) {
		if t.Kind == Word {
			words = append(words, t.Text)
		}
	})
	return words
}

// Spell writes code with no regard to its layout or comments.
func Spell(tokens []Token) string {
	var spelled strings.Builder
	for _, t := range tokens {
		switch t.Kind {
		case Comment:
		case Group:
			spelled.WriteString(t.Text + " " + Spell(t.Inside) + ") ")
		default:
			spelled.WriteString(t.Text + " ")
		}
	}
	return spelled.String()
}
