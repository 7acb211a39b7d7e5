package inspect

import (
	"go/ast"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/patchlane/patchlane/server/internal/tree"
)

const maxReproducerText = 256 << 10

var testName = regexp.MustCompile(`(?:Test|Fuzz|Example|test)\w+`)

// ReproducerText gathers what a reproducer spells out: the source of its tests, its input files and
// the words of its command or request.
func ReproducerText(base *tree.Tree, testIDs, files, words []string, isTest func(path string) bool) string {
	var text strings.Builder
	for _, word := range words {
		text.WriteString(strconv.Quote(word) + "\n" + word + "\n")
	}
	names := testName.FindAllString(strings.Join(testIDs, " "), -1)
	for _, name := range base.Paths() {
		file, _ := base.File(name)
		switch {
		case text.Len() > maxReproducerText || len(file.Data) > maxReproducerText:
		case strings.HasSuffix(name, "_test.go"):
			text.WriteString(goFunctions(name, file.Data, names))
		case slices.Contains(files, name) || isTest(name) && slices.ContainsFunc(testIDs, func(id string) bool {
			return strings.Contains(id, strings.TrimSuffix(path.Base(name), path.Ext(name))) && languages[path.Ext(name)] != nil
		}):
			text.Write(file.Data)
		}
	}
	return text.String()
}

// goFunctions returns the source of the named functions and, if there is one, of the file's tables.
func goFunctions(name string, source []byte, names []string) string {
	if !slices.ContainsFunc(names, func(function string) bool { return strings.Contains(string(source), "func "+function+"(") }) {
		return ""
	}
	f := parseGo(name, source)
	var text strings.Builder
	for _, declaration := range f.syntax.Decls {
		if function, ok := declaration.(*ast.FuncDecl); !ok || slices.Contains(names, function.Name.Name) {
			file := f.positions.File(declaration.Pos())
			text.Write(source[file.Offset(declaration.Pos()):max(file.Offset(declaration.Pos()), file.Offset(declaration.End()))])
			text.WriteByte('\n')
		}
	}
	return text.String()
}

// commonNumbers turn up in unrelated code too often to mean anything.
var commonNumbers = strings.Fields("10 16 32 64 100 1000 255 256 1024 0.0 1.0 0.5")

// copied adds a hit if the reproducer holds this literal as a whole word.
func (in Input) copied(hits []hit, line int, literal string, isString bool) []hit {
	if isString && (len(literal) < 3 || len(literal) > 200 || strings.Contains(literal, "%")) || !isString && (len(literal) < 2 || slices.Contains(commonNumbers, literal)) {
		return hits
	}
	isWord := func(s string) bool {
		return strings.ContainsFunc(s, func(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) || r == '_' })
	}
	for rest := in.Reproducer; ; {
		before, after, found := strings.Cut(rest, literal)
		if !found {
			return hits
		}
		left, right := before[max(0, len(before)-1):], after[:min(1, len(after))]
		// A string counts only as a value, and not as a word of the test's code or messages.
		if !isWord(left) && !isWord(right) && (!isString || strings.ContainsAny(left+right, "'\"`=&/\n") || left == "") {
			if isString {
				literal = strconv.Quote(literal)
			}
			return append(hits, hit{copiesLiteral, line, literal})
		}
		rest = rest[len(before)+1:]
	}
}
