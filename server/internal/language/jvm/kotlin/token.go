package kotlin

import (
	"regexp"
	"strings"

	"github.com/patchlane/patchlane/server/internal/language/internal/lex"
)

var (
	// word matches a name, in backticks or not.
	word = regexp.MustCompile("^([\\pL_][\\pL\\pN_]*|`[^`\\n]*`)")
	// stringOpening matches `"`, `"""`, and `$$"`, whose templates take as many dollars.
	stringOpening = regexp.MustCompile(`^(\$*)("""|")`)
	// other matches a character, a number or a mark: '\n', 0xFF, ->.
	other = regexp.MustCompile(`^(?s:'(?:[^'\\\n]|\\.)+'|\d\w*|->|::|.)`)
)

func leaf(s *lex.Scanner, rest string) lex.Token {
	if opening := stringOpening.FindStringSubmatch(rest); opening != nil {
		start := len(s.Source) - len(rest)
		code, end := scanString(s, start+len(opening[0]), strings.Repeat("$", max(len(opening[1]), 1)), opening[2])
		return lex.Token{Kind: lex.Literal, Text: s.Source[start:end], Inside: code}
	}
	if name := word.FindString(rest); name != "" {
		return lex.Token{Kind: lex.Word, Text: name}
	}
	return lex.Token{Text: other.FindString(rest)}
}

// scanString reads from just after a string's opening quote, and returns its templates' code.
func scanString(s *lex.Scanner, at int, dollars, quote string) (code []lex.Token, end int) {
	for ; at < len(s.Source); at++ {
		rest := s.Source[at:]
		template, isTemplate := strings.CutPrefix(rest, dollars)
		switch {
		// A raw string ends with the last of its quotes.
		case strings.HasPrefix(rest, quote) && (quote == `"` || !strings.HasPrefix(rest, `""""`)):
			return code, at + len(quote)
		case rest[0] == '\\' && quote == `"`:
			at++
		case isTemplate && strings.HasPrefix(template, "{"):
			var inside []lex.Token
			inside, at = s.Enclosed(at + len(dollars) + 1)
			code = append(code, inside...)
		case isTemplate && word.MatchString(template):
			code = append(code, lex.Token{Kind: lex.Word, Text: word.FindString(template)})
		}
	}
	return code, len(s.Source)
}

// WithoutComments puts spaces in their place, and keeps every line.
func WithoutComments(source []byte) []byte { return lex.WithoutComments(string(source), leaf) }
