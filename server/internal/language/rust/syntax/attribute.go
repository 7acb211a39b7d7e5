package syntax

import (
	"slices"
	"strings"

	"github.com/patchlane/patchlane/server/internal/language/internal/lex"
)

// An attribute here is the tokens between its brackets.

// marksCase reports whether an attribute makes a function a test, as `test` and `tokio::test(…)` do.
func marksCase(attribute []token) bool {
	if _, given := conditional(attribute); len(given) > 0 {
		return slices.ContainsFunc(given, marksCase)
	}
	path := lex.Before(attribute, "(", "=")
	name := lex.TextAt(path, len(path)-1)
	return isOneOf(name, "test bench rstest test_case quickcheck proptest") || strings.HasSuffix(name, "_test")
}

// conditional returns the condition of a cfg or a cfg_attr, and the attributes that the latter gives.
func conditional(attribute []token) (condition []token, given [][]token) {
	parts := lex.Split(insideAt(attribute, 1))
	if !isOneOf(lex.TextAt(attribute, 0), "cfg cfg_attr") || len(parts) == 0 {
		return nil, nil
	}
	return parts[0], parts[1:]
}

// isOnlyForTests reports whether an attribute leaves its item out of every build but that of tests.
func isOnlyForTests(attribute []token) bool {
	return lex.TextAt(attribute, 0) == "cfg" && needsTest(insideAt(attribute, 1))
}

func needsTest(condition []token) bool {
	parts := lex.Split(insideAt(condition, 1))
	switch lex.TextAt(condition, 0) {
	case "test", "doctest":
		return true
	case "all":
		return slices.ContainsFunc(parts, needsTest)
	case "any":
		return len(parts) > 0 && !slices.ContainsFunc(parts, func(part []token) bool { return !needsTest(part) })
	}
	return false
}

func namesTest(condition []token) bool { return slices.Contains(lex.Words(condition), "test") }

func negatesTest(condition []token) bool {
	if lex.TextAt(condition, 0) == "not" {
		return namesTest(condition)
	}
	return slices.ContainsFunc(lex.Split(insideAt(condition, 1)), negatesTest)
}

// TestConditions visits each place where a file's code, other than its tests, is not the same in a build
// of tests. To compile a declaration or a field for tests as well, or for them alone, is none.
func TestConditions(source string, visit func(line int, what string)) {
	line := lineFinder(source)
	var search func(it *item, tokens []token, isNested bool)
	search = func(it *item, tokens []token, isNested bool) {
		for at, t := range tokens {
			isMacro := t.Kind == lex.Group && lex.TextAt(tokens, at-2) == "cfg" && lex.TextAt(tokens, at-1) == "!" && namesTest(t.Inside)
			isAttribute := t.Text == "[" && isOneOf(lex.TextAt(tokens, at-1), "# !")
			switch {
			case isMacro:
				visit(line(t), "cfg!("+oneLine(source, t.Inside)+")")
			case isAttribute && swapsCode(t.Inside, isNested && it.runs(source, tokens[at+1:])):
				visit(line(t), oneLine(source, t.Inside))
			case it.body == nil:
				search(it, t.Inside, true)
			}
		}
	}
	parse(source).each(false, func(it *item, inTest bool) {
		if !inTest {
			search(it, it.tokens, false)
		}
	})
}

func swapsCode(attribute []token, isOnCode bool) bool {
	condition, given := conditional(attribute)
	if !namesTest(condition) {
		return false
	}
	if len(given) > 0 {
		return slices.ContainsFunc(given, func(attribute []token) bool { return isOneOf(attribute[0].Text, "path cfg") })
	}
	return isOnCode || negatesTest(condition)
}

// runs reports whether the tokens after an attribute, somewhere within an item, have a say in what it does.
func (it *item) runs(source string, following []token) bool {
	if len(following) == 0 || isOneOf(it.kind, "struct enum union") {
		return false
	}
	// A field is "name: …", "pub name: …" or, in a value, its name alone.
	if following[0].Text == "pub" || following[0].Kind == lex.Word && (len(following) == 1 || isOneOf(following[1].Text, ": ,")) {
		return false
	}
	// A function's own declarations take the place of its module's.
	return it.kind == "fn" || isOneOf(parseItem(source, following).kind, "macro {")
}

func oneLine(source string, tokens []token) string {
	return strings.Join(strings.Fields(written(source, tokens)), " ")
}
