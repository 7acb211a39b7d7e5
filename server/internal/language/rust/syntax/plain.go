package syntax

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/patchlane/patchlane/server/internal/language/internal/lex"
)

var rawString = regexp.MustCompile(`^[bc]?r#*"((?s).*)"#*$`)

// Plain returns a file as a reader of C could take it: without comments, and with each string in plain
// quotes on one line. Every token keeps its line. Test functions and modules go too, unless they are wanted.
func Plain(source string, withTests bool) string {
	file := parse(source)
	var plain strings.Builder
	at := 0
	// skipTo keeps only the layout of what it passes.
	skipTo := func(offset int) {
		for ; at < offset; at++ {
			if source[at] == '\n' {
				plain.WriteByte('\n')
			} else {
				plain.WriteByte(' ')
			}
		}
	}
	testEnds := map[int]int{}
	file.each(false, func(it *item, _ bool) {
		if it.isTest && !withTests && isOneOf(it.kind, "fn mod macro") {
			testEnds[it.tokens[0].Start] = it.end
		}
	})
	var write func(tokens []token)
	write = func(tokens []token) {
		for _, t := range tokens {
			if skipTo(max(t.Start, testEnds[t.Start])); t.Start < at || t.Kind == lex.Comment {
				continue
			}
			if t.Kind == lex.Literal && strings.ContainsAny(t.Text, "\"\n") {
				plain.WriteString(onOneLine(t.Text))
				plain.WriteString(strings.Repeat("\n", strings.Count(t.Text, "\n")))
			} else {
				plain.WriteString(t.Text)
			}
			at += len(t.Text)
			if t.Kind == lex.Group {
				write(t.Inside)
				skipTo(t.End - 1)
				plain.WriteString(source[at:t.End])
				at = t.End
			}
		}
	}
	for _, it := range file.items {
		write(it.tokens)
	}
	return plain.String()
}

func onOneLine(literal string) string {
	if raw := rawString.FindStringSubmatch(literal); raw != nil {
		return strconv.Quote(raw[1])
	}
	return strings.NewReplacer("\\\r\n", "", "\\\n", "", "\n", `\n`).Replace(literal)
}
