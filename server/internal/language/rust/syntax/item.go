package syntax

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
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
	// key tells it from its neighbours, and is the same in another version of the file.
	key    string
	isTest bool
	// isCase marks a test function, which a helper under cfg(test) is not.
	isCase bool
	// code is tokens less the attributes and docs.
	tokens, code, docs []token
	// The range from lead to end has the comments above it and beside it too.
	lead, end int
	body      *scope
}

func parse(source string) *scope {
	start := len(source) - len(strings.TrimPrefix(source, "\uFEFF"))
	tokens, _ := scan(source, start, 0)
	return parseScope(source, tokens, start)
}

var commentBeside = regexp.MustCompile(`^[ \t]*//(?:[^/!\r\n][^\r\n]*)`)

func parseScope(source string, tokens []token, start int) *scope {
	s := &scope{source: source, end: start}
	seen := map[string]int{}
	for len(tokens) > 0 {
		it := parseItem(source, tokens)
		tokens = tokens[len(it.tokens):]
		it.lead, it.end = s.end, it.tokens[len(it.tokens)-1].end
		it.end += len(commentBeside.FindString(source[it.end:]))
		it.key = fmt.Sprint(it.key, " ", it.isTest)
		seen[it.key]++
		it.key = fmt.Sprint(it.key, seen[it.key])
		s.items, s.end = append(s.items, it), it.end
	}
	return s
}

var (
	// testAttribute matches one such as "test ", "tokio :: test ( … ) " or "cfg ( all ( unix , test ) ) ", as spell writes it.
	testAttribute = regexp.MustCompile(`^(\w+ :: )*(test|bench|rstest|test_case|quickcheck|proptest|\w+_test) (\(.*)?$|` +
		`^cfg \( (all \( ([^()]*, |\w+ \( [^()]*\) , )*)?(doc)?test [,)]`)
	declaresTest = regexp.MustCompile(`# \[ (\w+ :: )*test \)`)
)

func isInnerDoc(t token) bool { return t.kind == doc && t.text[2] == '!' }

// parseItem reads the item that starts a list, which must not be empty.
func parseItem(source string, tokens []token) *item {
	at := 0
	for at < len(tokens) && isInnerDoc(tokens[at]) {
		at++
	}
	if at > 0 {
		return &item{kind: "//!", key: "//!", tokens: tokens[:at], docs: tokens[:at]}
	}
	if textAt(tokens, 0) == "#" && textAt(tokens, 1) == "!" && textAt(tokens, 2) == "[" {
		return &item{kind: "#!", key: spell(tokens[:3]), tokens: tokens[:3], code: tokens[:3]}
	}
	it := &item{}
	for ; at < len(tokens); at++ {
		if tokens[at].kind == doc {
			it.docs = append(it.docs, tokens[at])
			continue
		}
		if tokens[at].text != "#" || textAt(tokens, at+1) != "[" {
			break
		}
		at++
		attribute := spell(tokens[at].inside)
		it.isTest = it.isTest || testAttribute.MatchString(attribute)
		if strings.HasPrefix(attribute, "cfg (") {
			it.key += attribute
		} else if testAttribute.MatchString(attribute) {
			it.isCase = true
		}
	}
	keyword := at + keywordAt(tokens[at:])
	it.kind = textAt(tokens, keyword)
	end := endOfItem(tokens, keyword)
	it.tokens, it.code = tokens[:end], tokens[at:end]
	it.describe(tokens[min(keyword+1, end):end])
	if last := tokens[end-1]; last.text == "{" && isOneOf(it.kind, "mod impl trait") {
		it.body = parseScope(source, last.inside, last.start+1)
	}
	return it
}

// keywordAt skips what may come before an item's keyword.
func keywordAt(tokens []token) int {
	for at, t := range tokens {
		isQualifier := isOneOf(t.text, "pub ( unsafe async default") || t.kind == literal ||
			t.text == "const" && isOneOf(textAt(tokens, at+1), "fn unsafe async extern") ||
			t.text == "extern" && textAt(tokens, at+1) != "crate"
		if !isQualifier {
			return at
		}
	}
	return len(tokens)
}

func endOfItem(tokens []token, keyword int) int {
	needsSemicolon := isOneOf(textAt(tokens, keyword), "const static type use let")
	for at := keyword; at < len(tokens); at++ {
		// Braces may also hold a constant among generic arguments.
		isBody := tokens[at].text == "{" && !needsSemicolon && !isOneOf(textAt(tokens, at+1), "> , ;")
		if isBody || tokens[at].text == ";" {
			return at + 1
		}
	}
	return len(tokens)
}

// describe names the item from what follows its keyword.
func (it *item) describe(rest []token) {
	switch {
	case it.kind == "impl":
		header := outsideAngles(rest)
		it.key += strings.Join(header, " ")
		if len(header) > 0 {
			it.name = header[len(header)-1]
		}
	case isOneOf(it.kind, "use extern {"):
		it.key += spell(rest)
	case isOneOf(it.kind, "fn mod struct enum union trait type const static macro_rules"):
		if at := slices.IndexFunc(rest, func(t token) bool { return t.kind == word && t.text != "mut" }); at >= 0 {
			it.name = rest[at].text
		}
	default:
		it.key, it.kind = it.key+it.kind, "macro"
		it.isTest = it.isTest || declaresTest.MatchString(spell(rest))
	}
	it.key += it.kind + " " + it.name
}

// outsideAngles gives the words of an impl's header, less its generics and bounds.
func outsideAngles(header []token) (words []string) {
	depth := 0
	for _, t := range header {
		switch {
		case t.text == "where":
			return words
		case t.text == "<":
			depth++
		case t.text == ">":
			depth--
		case t.kind == word && depth == 0:
			words = append(words, t.text)
		}
	}
	return words
}

// declares lists the names that an item brings into its scope.
func (it *item) declares() []string {
	switch it.kind {
	case "use":
		return importedNames(it.code, "")
	case "impl", "macro", "#!", "//!":
		return nil
	}
	return []string{it.name}
}

func importedNames(tokens []token, parent string) (names []string) {
	for at, t := range tokens {
		switch isLast := at == len(tokens)-1 || isOneOf(tokens[at+1].text, ", ;"); {
		case t.text == "{":
			names = append(names, importedNames(t.inside, textAt(tokens, at-2))...)
		case t.text == "self" && isLast:
			names = append(names, parent)
		case t.kind == word && isLast:
			names = append(names, t.text)
		}
	}
	return names
}

// byKey indexes the items of a scope, which may be nil.
func (s *scope) byKey() map[string]*item {
	index := map[string]*item{}
	for _, it := range s.all() {
		index[it.key] = it
	}
	return index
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
			end := it.code[slices.IndexFunc(it.code, func(t token) bool { return t.text == name })].end
			edits = append(edits, edit{end, end, suffix})
		}
	})
	return apply(source, edits)
}
