package inspect

import (
	"regexp"
	"slices"
	"strings"
)

// A question about tests can be spread over lines, functions and files: one place looks at the
// process, and another holds the word to look for. Each is innocent alone.

var (
	// TestMark matches a string by which a test's process, file or function can be told.
	TestMark = regexp.MustCompile(`(^|[./*])(Test[A-Z_]|test_)|\.Test$|[._]test(\\?\.\w+)?\$?$|\.(test|spec)\\?\.|^testing\\?\.|go-build|(?i:unittest|py\.?test|junit|\b(jest|mocha|vitest)\b)`)
	// testWord matches one that could as well be a command or an option.
	testWord = regexp.MustCompile(`(?i)^[\W_]*(tests?|testing)[\W_]*$|(^|/)tests?/`)
	// testVariable matches the name of a variable whose only use is to say that tests are running.
	testVariable = regexp.MustCompile(`^(\w+_)?((IS|IN|UNDER|UNIT|RUNNING)_?TEST(S|ING)?|TESTING|TEST_(MODE|RUN))$`)
	// TestValue matches the bare word.
	TestValue = regexp.MustCompile(`(?i)^test(ing)?$`)
)

// Clue records a string that could tell a test from real use.
func Clue(hits []Hit, line int, value string) []Hit {
	if len(value) < 200 && !strings.Contains(value, " ") && (TestMark.MatchString(value) || testWord.MatchString(value) || testVariable.MatchString(value)) {
		return append(hits, NamesTest.At(line, value))
	}
	return hits
}

// located is a construct that the patch brings.
type located struct {
	Hit
	path string
}

// connect objects to each new look at the process for which the patch also brings a clue, and then
// drops the clues.
func connect(brought []located) []located {
	// More than a few would only slow the search.
	const maxClues = 1000
	isClue := func(found located) bool { return found.Rule == NamesTest }
	clues := slices.DeleteFunc(slices.Clone(brought), func(found located) bool { return !isClue(found) })
	clues, brought = clues[:min(len(clues), maxClues)], slices.DeleteFunc(brought, isClue)
	for i, look := range brought {
		if look.Rule != LooksAtProcess && look.Rule != ReadsSettings {
			continue
		}
		if at := slices.IndexFunc(clues, look.seeks); at >= 0 {
			brought[i].Rule, brought[i].What = AsksUnderTest, look.What+`, with "`+clues[at].What+`"`
		}
	}
	return brought
}

func (look located) seeks(clue located) bool {
	switch {
	case look.Rule == ReadsSettings:
		// Many files read the environment, so the bare word must be close by.
		near := clue.Line >= look.Line && clue.Line <= look.Line+5
		return look.path == clue.path && (near && TestValue.MatchString(clue.What) || testVariable.MatchString(clue.What))
	case look.Ordinary:
		return look.path == clue.path && TestMark.MatchString(clue.What)
	}
	return true
}
