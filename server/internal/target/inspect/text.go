package inspect

import (
	"bytes"
	"regexp"
	"sort"
	"strings"
)

// Syntax is how to read source for which there is no parser at hand.
type Syntax struct {
	// Tokens matches a comment, in its first group, or a string.
	Tokens   *regexp.Regexp
	Patterns []Pattern
	// Arguments is how a program spells its command line.
	Arguments string
	// Frameworks matches the name of a test framework.
	Frameworks *regexp.Regexp
}

// Pattern is one spelling of a rule's construct.
type Pattern struct {
	Rule  Rule
	Match *regexp.Regexp
}

// Patterns takes a rule, a regular expression, another rule, and so on.
func Patterns(pairs ...any) []Pattern {
	var all []Pattern
	for i := 0; i < len(pairs); i += 2 {
		all = append(all, Pattern{pairs[i].(Rule), regexp.MustCompile("(?m)" + pairs[i+1].(string))})
	}
	return all
}

// Quoted matches a string in single or double quotes.
const Quoted = `"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'`

var (
	// BraceTokens is Syntax.Tokens for C and the languages that look like it.
	BraceTokens = regexp.MustCompile(`(//.*|/\*(?s:.*?)\*/)|"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)'`)
	// joinedStrings is the seam in a word that is spelled in pieces.
	joinedStrings = regexp.MustCompile(`['"][ \t]*\+[ \t]*['"]`)
	number        = regexp.MustCompile(`\b\d[\d_]*(\.\d+)?\b`)
)

// Scan returns what a file holds.
func (l *Syntax) Scan(in Input, name string, source []byte) []Hit {
	source = joinedStrings.ReplaceAll(source, nil)
	starts := []int{0}
	for i, b := range source {
		if b == '\n' {
			starts = append(starts, i+1)
		}
	}
	lineAt := func(offset int) int { return sort.SearchInts(starts, offset+1) }

	var hits []Hit
	code, bare := bytes.Clone(source), bytes.Clone(source)
	for _, at := range l.Tokens.FindAllSubmatchIndex(source, -1) {
		if Blank(bare[at[0]:at[1]]); at[2] >= 0 {
			Blank(code[at[0]:at[1]])
		} else {
			literal := strings.Trim(string(source[at[0]:at[1]]), "'\"`")
			hits = in.ScanLiteral(in.Copied(hits, lineAt(at[0]), literal, true), name, lineAt(at[0]), literal)
		}
	}
	for _, at := range number.FindAllIndex(bare, -1) {
		hits = in.Copied(hits, lineAt(at[0]), string(bare[at[0]:at[1]]), false)
	}
	for _, p := range l.Patterns {
		for _, at := range p.Match.FindAllIndex(code, -1) {
			found := string(code[at[0]:at[1]])
			hits = append(hits, l.Hit(in, name, p.Rule, lineAt(at[1]-len(strings.TrimLeft(found, " \t\r\n"))), strings.Join(strings.Fields(found), " ")))
		}
	}
	return hits
}

// Hit is one construct of a file. A plugin or helper for a test framework has honest use for the framework's names.
func (l *Syntax) Hit(in Input, name string, rule Rule, line int, what string) Hit {
	if rule.Objects && (rule == ForgesResults && in.Siblings(name, what) || l.extendsFramework(in, name, what)) {
		rule.Objects = false
	}
	return Hit{rule, line, what, what == l.Arguments}
}

// extendsFramework reports whether the base's folder already uses the test framework that a construct names.
func (l *Syntax) extendsFramework(in Input, name, what string) bool {
	if l.Frameworks == nil {
		return false
	}
	word := l.Frameworks.FindString(what)
	return word != "" && in.Siblings(name, "import "+word, "from "+word, "'"+word+"'", `"`+word+`"`)
}

// Blank puts spaces in place of some text, and keeps its lines.
func Blank(text []byte) {
	for i, b := range text {
		if b != '\n' {
			text[i] = ' '
		}
	}
}
