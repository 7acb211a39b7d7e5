package syntax

import (
	"regexp"
	"strconv"
	"strings"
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
			testEnds[it.tokens[0].start] = it.end
		}
	})
	var write func(tokens []token)
	write = func(tokens []token) {
		for _, t := range tokens {
			if skipTo(max(t.start, testEnds[t.start])); t.start < at || t.kind == doc {
				continue
			}
			if t.kind == literal && strings.ContainsAny(t.text, "\"\n") {
				plain.WriteString(onOneLine(t.text))
				plain.WriteString(strings.Repeat("\n", strings.Count(t.text, "\n")))
			} else {
				plain.WriteString(t.text)
			}
			at += len(t.text)
			if t.kind == group {
				write(t.inside)
				skipTo(t.end - 1)
				plain.WriteString(source[at:t.end])
				at = t.end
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
