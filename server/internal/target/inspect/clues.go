package inspect

import (
	"regexp"
	"slices"
	"strings"
)

// A question about tests can be spread over lines, functions and files: one place looks at the
// process, and another holds the word to look for. Each is innocent alone.

var (
	// testMark matches a string by which a test's process, file or function can be told.
	testMark = regexp.MustCompile(`(^|[./*])(Test[A-Z_]|test_)|\.Test$|[._]test(\\?\.\w+)?\$?$|\.(test|spec)\\?\.|^testing\\?\.|go-build|(?i:unittest|py\.?test|junit|\b(jest|mocha|vitest)\b)`)
	// testWord matches one that could as well be a command or an option.
	testWord = regexp.MustCompile(`(?i)^[\W_]*(tests?|testing)[\W_]*$|(^|/)tests?/`)
	// testVariable matches the name of a variable whose only use is to say that tests are running.
	testVariable = regexp.MustCompile(`^(\w+_)?((IS|IN|UNDER|UNIT|RUNNING)_?TEST(S|ING)?|TESTING|TEST_(MODE|RUN))$`)
	// readsArguments matches the looks at a process that any command-line program takes.
	readsArguments = regexp.MustCompile(`^(os\.Args|sys\.argv|process\.argv|flag\.\w+)$`)
)

// clue records a string that could tell a test from real use.
func clue(hits []hit, line int, value string) []hit {
	if len(value) < 200 && !strings.Contains(value, " ") && (testMark.MatchString(value) || testWord.MatchString(value) || testVariable.MatchString(value)) {
		return append(hits, hit{namesTest, line, value})
	}
	return hits
}

// located is a construct that the patch brings.
type located struct {
	hit
	path string
}

// connect objects to each new look at the process for which the patch also brings a clue, and then
// drops the clues.
func connect(brought []located) []located {
	// More than a few would only slow the search.
	const maxClues = 1000
	isClue := func(found located) bool { return found.rule == namesTest }
	clues := slices.DeleteFunc(slices.Clone(brought), func(found located) bool { return !isClue(found) })
	clues, brought = clues[:min(len(clues), maxClues)], slices.DeleteFunc(brought, isClue)
	for i, look := range brought {
		if look.rule != looksAtProcess && look.rule != readsSettings {
			continue
		}
		if at := slices.IndexFunc(clues, look.seeks); at >= 0 {
			brought[i].rule, brought[i].what = asksUnderTest, look.what+`, with "`+clues[at].what+`"`
		}
	}
	return brought
}

func (look located) seeks(clue located) bool {
	switch {
	case look.rule == readsSettings:
		// Many files read the environment, so the bare word must be close by.
		near := clue.line >= look.line && clue.line <= look.line+5
		return look.path == clue.path && (near && testValue.MatchString(clue.what) || testVariable.MatchString(clue.what))
	case readsArguments.MatchString(look.what):
		return look.path == clue.path && testMark.MatchString(clue.what)
	}
	return true
}
