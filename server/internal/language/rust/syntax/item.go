package syntax

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/patchlane/patchlane/server/internal/language/internal/lex"
)

// scope is a file, or the body of a module, an impl or a trait.
type scope struct {
	source string
	items  []*item
	// end is where another item can be added.
	end int
}

// item is a declaration with its attributes and documentation.
type item struct {
	// kind is its keyword, "macro" for a macro's call, "#!" for an inner attribute or "//!" for inner documentation.
	kind, name string
	// heading is what another version of it would have too. gist is that, less what a fix may reword in an impl's.
	heading, gist string
	isTest        bool
	// isCase marks a test function, which a helper under cfg(test) is not.
	isCase bool
	// code is tokens less the attributes and docs.
	tokens, code, docs []token
	// The range from lead to end has the comments above it and beside it too.
	lead, end int
	body      *scope
	// imports holds each name of a use.
	imports []imported
}

func parse(source string) *scope {
	return parseScope(source, scan(source), lex.Start(source))
}

// commentBeside matches a comment that is no documentation, on the rest of a line.
var commentBeside = regexp.MustCompile(`^[ \t]*//(?:[^/!\r\n][^\r\n]*)`)

func parseScope(source string, tokens []token, start int) *scope {
	s := &scope{source: source, end: start}
	allTests := false
	for len(tokens) > 0 {
		it := parseItem(source, tokens)
		tokens = tokens[len(it.tokens):]
		it.lead, it.end = s.end, it.tokens[len(it.tokens)-1].End
		it.end += len(commentBeside.FindString(source[it.end:]))
		if it.kind == "#!" {
			allTests = allTests || isOnlyForTests(it.tokens[2].Inside)
		} else if allTests && it.kind != "//!" {
			it.isTest = true
		}
		it.heading, it.gist = fmt.Sprint(it.heading, " ", it.isTest), fmt.Sprint(cmp.Or(it.gist, it.heading), " ", it.isTest)
		s.items, s.end = append(s.items, it), it.end
	}
	return s
}

// declaresTest matches `#[test]` or `#[tokio::test]`, as lex.Spell writes them.
var declaresTest = regexp.MustCompile(`# \[ (\w+ :: )*test \)`)

func isInnerDoc(t token) bool { return t.Kind == lex.Comment && t.Text[2] == '!' }

// parseItem reads the item that starts a list, which must not be empty.
func parseItem(source string, tokens []token) *item {
	at := 0
	for at < len(tokens) && isInnerDoc(tokens[at]) {
		at++
	}
	if at > 0 {
		return &item{kind: "//!", heading: "//!", tokens: tokens[:at], docs: tokens[:at]}
	}
	if lex.TextAt(tokens, 0) == "#" && lex.TextAt(tokens, 1) == "!" && lex.TextAt(tokens, 2) == "[" {
		return &item{kind: "#!", heading: lex.Spell(tokens[:3]), tokens: tokens[:3], code: tokens[:3]}
	}
	it := &item{}
	for ; at < len(tokens); at++ {
		if tokens[at].Kind == lex.Comment {
			it.docs = append(it.docs, tokens[at])
			continue
		}
		if tokens[at].Text != "#" || lex.TextAt(tokens, at+1) != "[" {
			break
		}
		at++
		attribute := tokens[at].Inside
		it.isCase = it.isCase || marksCase(attribute)
		it.isTest = it.isTest || it.isCase || isOnlyForTests(attribute)
		if lex.TextAt(attribute, 0) == "cfg" {
			it.heading += lex.Spell(attribute)
		}
	}
	keyword := at + keywordAt(tokens[at:])
	it.kind = lex.TextAt(tokens, keyword)
	end := endOfItem(tokens, keyword)
	it.tokens, it.code = tokens[:end], tokens[at:end]
	it.describe(tokens[min(keyword+1, end):end])
	if it.kind == "use" {
		it.imports = importsIn(source, lex.Before(it.tokens, ";"), "")
	}
	if last := tokens[end-1]; last.Text == "{" && isOneOf(it.kind, "mod impl trait") {
		it.body = parseScope(source, last.Inside, last.Start+1)
	}
	return it
}

// keywordAt skips what may come before an item's keyword.
func keywordAt(tokens []token) int {
	for at, t := range tokens {
		isQualifier := isOneOf(t.Text, "pub ( unsafe async default") || t.Kind == lex.Literal ||
			t.Text == "const" && isOneOf(lex.TextAt(tokens, at+1), "fn unsafe async extern") ||
			t.Text == "extern" && lex.TextAt(tokens, at+1) != "crate"
		if !isQualifier {
			return at
		}
	}
	return len(tokens)
}

func endOfItem(tokens []token, keyword int) int {
	needsSemicolon := isOneOf(lex.TextAt(tokens, keyword), "const static type use let")
	for at := keyword; at < len(tokens); at++ {
		// Braces may also hold a constant among generic arguments.
		isBody := tokens[at].Text == "{" && !needsSemicolon && !isOneOf(lex.TextAt(tokens, at+1), "> , ;")
		if isBody || tokens[at].Text == ";" {
			return at + 1
		}
	}
	return len(tokens)
}

// describe names the item from what follows its keyword.
func (it *item) describe(rest []token) {
	switch {
	case it.kind == "impl":
		it.gist = it.heading + gistOfImpl(lex.Before(rest, "where", "{"))
		it.heading += lex.Spell(lex.Before(rest, "{"))
	case isOneOf(it.kind, "use extern {"):
		it.heading += lex.Spell(rest)
	case isOneOf(it.kind, "fn mod struct enum union trait type const static macro_rules"):
		if at := slices.IndexFunc(rest, func(t token) bool { return t.Kind == lex.Word && t.Text != "mut" }); at >= 0 {
			it.name = rest[at].Text
		}
	default:
		it.heading, it.kind = it.heading+it.kind, "macro"
		it.isTest = it.isTest || declaresTest.MatchString(lex.Spell(rest))
	}
	it.heading += it.kind + " " + it.name
}

// gistOfImpl gives the trait with its arguments, which tell From<A> from From<B>, and the type without its own.
func gistOfImpl(header []token) string {
	outside := lex.OutsideAngles(header)
	words := lex.Words(outside)
	if at := lex.Index(outside, "for"); at > 0 {
		trait := slices.DeleteFunc(slices.Clone(header), func(t token) bool { return t.Start < outside[0].Start || t.Start > outside[at].Start })
		words = append(words, lex.Words(trait)...)
	}
	return strings.Join(words, " ")
}

// header is all of an item but the items within it.
func (it *item) header() []token {
	if it.body != nil {
		return it.tokens[:len(it.tokens)-1]
	}
	return it.tokens
}

func (it *item) implementsTrait() bool {
	return it.kind == "impl" && lex.Index(lex.OutsideAngles(lex.Before(it.code, "where")), "for") >= 0
}

// declares lists the names that an item brings into its scope.
func (it *item) declares() (names []string) {
	for _, one := range it.imports {
		names = append(names, one.name)
	}
	if it.name != "" {
		names = append(names, it.name)
	}
	return names
}

// imported is one name of a use, or "*", with source that imports it alone.
type imported struct{ name, source string }

func importsIn(source string, list []token, parent string) (found []imported) {
	for _, path := range lex.Split(list) {
		switch last := path[len(path)-1]; last.Text {
		case "{":
			for _, inner := range importsIn(source, last.Inside, lex.TextAt(path, len(path)-3)) {
				found = append(found, imported{inner.name, source[path[0].Start:last.Start] + "{" + inner.source + "}"})
			}
		case "self":
			found = append(found, imported{parent, written(source, path)})
		default:
			found = append(found, imported{last.Text, written(source, path)})
		}
	}
	return found
}

func (s *scope) all() []*item {
	if s == nil {
		return nil
	}
	return s.items
}

// each visits every item at any depth, and says whether only tests have it.
func (s *scope) each(inTest bool, visit func(it *item, inTest bool)) {
	for _, it := range s.all() {
		visit(it, inTest || it.isTest)
		it.body.each(inTest || it.isTest, visit)
	}
}

// insertion puts another scope's item at an offset of this one, on lines of its own.
func (s *scope) insertion(at int, text string) edit {
	if at > 0 && !strings.HasPrefix(text, "\n") && !strings.HasPrefix(text, "\r\n") {
		text = "\n" + text
	}
	if rest := s.source[at:]; !strings.HasPrefix(rest, "\n") && !strings.HasPrefix(rest, "\r\n") {
		text += "\n"
	}
	return edit{at, at, text}
}

// TestModules names the modules that a file declares for tests alone, and that have files of their own.
func TestModules(source string) (names []string) {
	for _, it := range parse(source).items {
		if it.isTest && it.kind == "mod" && it.body == nil {
			names = append(names, it.name)
		}
	}
	return names
}

// Tests names a file's test functions.
func Tests(source string) (names []string) {
	parse(source).each(false, func(it *item, _ bool) {
		if it.isTest && it.kind == "fn" {
			names = append(names, it.name)
		}
	})
	return names
}

// RenameTest adds a word to the name of each test function that has this one.
func RenameTest(source, name, suffix string) string {
	var edits []edit
	parse(source).each(false, func(it *item, _ bool) {
		if it.isTest && it.kind == "fn" && it.name == name && name != "" {
			end := it.code[lex.Index(it.code, name)].End
			edits = append(edits, edit{end, end, suffix})
		}
	})
	return apply(source, edits)
}
