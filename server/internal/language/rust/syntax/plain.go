package syntax

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/patchlane/patchlane/server/internal/language/internal/lex"
	"github.com/patchlane/patchlane/server/internal/target/inspect"
)

// rawString matches r#"…"#, with its content in the first group.
var rawString = regexp.MustCompile(`^[bc]?r#*"((?s).*)"#*$`)

// Plain returns a file as a reader of C could take it: without comments, and with each string in plain
// quotes on one line. Every token keeps its line. Test functions and modules go too, unless they are wanted.
func Plain(source string, withTests bool) string {
	blanked := lex.WithoutComments(source, leaf)
	parse(source).each(false, func(it *item, _ bool) {
		if it.isTest && !withTests && isOneOf(it.kind, "fn mod macro") {
			inspect.Blank(blanked[it.tokens[0].Start:it.end])
		}
	})
	code := string(blanked)
	var edits []edit
	lex.Walk(scan(code), func(t token) {
		if t.Kind == lex.Literal {
			edits = append(edits, edit{t.Start, t.End, onOneLine(t.Text) + strings.Repeat("\n", strings.Count(t.Text, "\n"))})
		}
	})
	return apply(code, edits)
}

func onOneLine(literal string) string {
	if raw := rawString.FindStringSubmatch(literal); raw != nil {
		return strconv.Quote(raw[1])
	}
	return strings.NewReplacer("\\\r\n", "", "\\\n", "", "\n", `\n`).Replace(literal)
}
