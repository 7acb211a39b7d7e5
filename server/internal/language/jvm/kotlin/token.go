package kotlin

import (
	"regexp"
	"strings"
)

// token is a word, a mark, a literal, or all that lies in one pair of brackets.
type token struct {
	// text is the opening bracket or quote, for what has an inside. That of a string holds its templates' code.
	text       string
	start, end int
	inside     []token
	startsLine bool
}

// maxDepth keeps source made of brackets from filling the stack.
const maxDepth = 200

var (
	// simple matches a name, in backticks or not, a number, a character or any one mark.
	simple = regexp.MustCompile("^(?s:[\\pL\\pN_]+|`[^`\\n]*`|'(?:[^'\\\\\\n]|\\\\.)+'|->|::|.)")
	word   = regexp.MustCompile("^[\\pL_`]")
)

// scan reads up to the end, or to the bracket that closes this depth.
func scan(source string, at, depth int) (tokens []token, end int) {
	startsLine := true
	for at < len(source) {
		rest, next := source[at:], token{start: at, startsLine: startsLine}
		switch {
		case strings.IndexByte(" \t\r\n", rest[0]) >= 0:
			at, startsLine = at+1, startsLine || rest[0] == '\n'
			continue
		case strings.HasPrefix(rest, "//"):
			line, _, _ := strings.Cut(rest, "\n")
			at += len(line)
			continue
		case strings.HasPrefix(rest, "/*"):
			at += commentLength(rest)
			continue
		case depth > 0 && strings.IndexByte(")]}", rest[0]) >= 0:
			return tokens, at
		case depth < maxDepth && strings.IndexByte("([{", rest[0]) >= 0:
			next.text = rest[:1]
			next.inside, at = scan(source, at+1, depth+1)
			at = min(at+1, len(source))
		case depth < maxDepth && rest[0] == '"':
			next.text = `"`
			next.inside, at = scanString(source, at, depth+1)
		default:
			next.text = simple.FindString(rest)
			at += len(next.text)
		}
		next.end, startsLine = at, false
		tokens = append(tokens, next)
	}
	return tokens, at
}

// commentLength follows comments within comments.
func commentLength(source string) int {
	open := 0
	for at := 0; at+1 < len(source); at++ {
		switch source[at : at+2] {
		case "/*":
			open, at = open+1, at+1
		case "*/":
			if open, at = open-1, at+1; open == 0 {
				return at + 1
			}
		}
	}
	return len(source)
}

func scanString(source string, at, depth int) (code []token, end int) {
	quote := `"`
	if strings.HasPrefix(source[at:], `"""`) {
		quote = `"""`
	}
	for at += len(quote); at < len(source); at++ {
		switch rest := source[at:]; {
		// A raw string ends with the last of its quotes.
		case strings.HasPrefix(rest, quote) && (quote == `"` || !strings.HasPrefix(rest, `""""`)):
			return code, at + len(quote)
		case rest[0] == '\\' && quote == `"`:
			at++
		case strings.HasPrefix(rest, "${"):
			var template []token
			template, at = scan(source, at+2, depth)
			code = append(code, template...)
		case rest[0] == '$' && word.MatchString(rest[1:]):
			code = append(code, token{text: simple.FindString(rest[1:])})
		}
	}
	return code, len(source)
}
