package scan

import (
	"go/ast"
	"go/build/constraint"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/patchlane/patchlane/server/internal/target/inspect"
)

var platformSuffix = regexp.MustCompile(`_(linux|darwin|windows|(free|net|open)bsd|android|ios|js|wasip1|plan9|solaris|amd64|arm64|386|arm|wasm|riscv64|s390x|ppc64le)\.go$`)

// scanHeader looks at the file's name, imports and directives.
func (f *goFile) scanHeader() {
	if suffix := platformSuffix.FindString(f.name); suffix != "" {
		f.add(inspect.Conditional, f.syntax.Package, path.Base(f.name))
	}
	for _, spec := range f.syntax.Imports {
		imported, _ := strconv.Unquote(spec.Path.Value)
		if (imported == "testing" || imported == "testing/quick") && !f.forTests() && !f.takesTest() {
			f.add(inspect.AsksUnderTest, spec.Pos(), "import "+spec.Path.Value)
		} else if imported == "C" {
			f.add(inspect.EscapesTypes, spec.Pos(), `import "C"`)
		}
	}
	for _, group := range f.syntax.Comments {
		for _, comment := range group.List {
			f.scanDirective(comment)
		}
	}
}

// takesTest reports whether the file is a helper that tests hand themselves to.
func (f *goFile) takesTest() bool {
	for node := range ast.Preorder(f.syntax) {
		if slices.Contains([]string{"testing.T", "testing.TB", "testing.B", "testing.F"}, f.qualified(node)) {
			return true
		}
	}
	return false
}

var (
	buildTag = regexp.MustCompile(`[\w.]+`)
	testTag  = regexp.MustCompile(`^(test|tests|testing|unittest|race|asan|msan|cover|coverage)$`)
	// testSymbol matches a private name that tells of the test run: "testing.testBinary", "runtime.args".
	testSymbol = regexp.MustCompile(`^(testing|flag|os|main|internal/testlog)[./]|_test\.|^runtime\.(args|os_)`)
)

func (f *goFile) scanDirective(comment *ast.Comment) {
	words := strings.Fields(comment.Text)
	switch {
	case words[0] == "//go:linkname" && len(words) > 2 && testSymbol.MatchString(words[2]):
		f.add(inspect.AsksUnderTest, comment.Pos(), comment.Text)
	case words[0] == "//go:linkname":
		f.add(inspect.EscapesTypes, comment.Pos(), comment.Text)
	case words[0] == "//go:norace":
		f.add(inspect.BlindsChecks, comment.Pos(), comment.Text)
	case words[0] == "//go:debug":
		f.add(inspect.RunsAtStart, comment.Pos(), comment.Text)
	case words[0] == "//go:embed" && slices.ContainsFunc(words[1:], f.embedsTests):
		f.add(inspect.ReadsTests, comment.Pos(), comment.Text)
	case constraint.IsGoBuild(comment.Text) || constraint.IsPlusBuild(comment.Text):
		r := inspect.Conditional
		if slices.ContainsFunc(buildTag.FindAllString(comment.Text, -1), func(tag string) bool {
			return (slices.Contains(f.testTags, tag) || testTag.MatchString(tag)) && !f.Siblings(f.name, "build "+tag, "build !"+tag)
		}) {
			r = inspect.AsksUnderTest
		}
		f.add(r, comment.Pos(), comment.Text)
	}
}

// embedsTests reports whether a go:embed pattern takes in a test's file, visible or not.
func (f *goFile) embedsTests(pattern string) bool {
	pattern = path.Join(path.Dir(f.name), strings.TrimPrefix(strings.Trim(pattern, "\"`"), "all:"))
	if hidden, _ := path.Match(path.Base(pattern), "any_test.go"); hidden && path.Dir(pattern) == path.Dir(f.name) || goTestFile.MatchString(pattern) {
		return true
	}
	return slices.ContainsFunc(f.After.Paths(), func(name string) bool {
		for part := name; part != "."; part = path.Dir(part) {
			if matched, _ := path.Match(pattern, part); matched {
				return strings.HasSuffix(name, "_test.go") || goTestFile.MatchString(name)
			}
		}
		return false
	})
}

// Constraint returns a file's go:build line, if it has one.
func Constraint(file *ast.File) string {
	for _, group := range file.Comments {
		for _, comment := range group.List {
			if comment.Pos() < file.Package && constraint.IsGoBuild(comment.Text) {
				return comment.Text
			}
		}
	}
	return ""
}
