package golang

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"go/ast"
	"go/build"
	"go/parser"
	"go/token"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/patchlane/patchlane/server/internal/target/runner"
	"github.com/patchlane/patchlane/server/internal/target/tree"
)

// testFile is a _test.go file and the test functions that it declares.
type testFile struct {
	name      string
	source    []byte
	pkg       string
	functions []testFunction
}

type testFunction struct {
	name string
	// param is the name of its *testing.T or F, which lies in source[paramStart:paramEnd].
	param                string
	paramStart, paramEnd int
	// body is the offset just inside the opening brace. It is zero for an example.
	body int
}

func parseTestFile(name string, source []byte) *testFile {
	file := &testFile{name: name, source: source}
	positions := token.NewFileSet()
	syntax, err := parser.ParseFile(positions, name, file.source, parser.SkipObjectResolution)
	if err != nil {
		return file
	}
	file.pkg = syntax.Name.Name
	offset := positions.File(syntax.FileStart).Offset
	for _, declaration := range syntax.Decls {
		decl, ok := declaration.(*ast.FuncDecl)
		if !ok || decl.Recv != nil || decl.Body == nil {
			continue
		}
		function := testFunction{name: decl.Name.Name}
		if param := testParam(decl); param != nil {
			function.body = offset(decl.Body.Lbrace) + 1
			function.paramStart, function.paramEnd = offset(param.Pos()), offset(param.Pos())
			if len(param.Names) == 1 {
				function.paramEnd = offset(param.Names[0].End())
				function.param = param.Names[0].Name
			}
		} else if !strings.HasPrefix(function.name, "Example") {
			continue
		}
		file.functions = append(file.functions, function)
	}
	return file
}

// testParam returns the parameter of a test or fuzz function, by the go command's own loose rule.
func testParam(decl *ast.FuncDecl) *ast.Field {
	name, params := decl.Name.Name, decl.Type.Params.List
	if decl.Type.Params.NumFields() != 1 || !strings.HasPrefix(name, "Test") && !strings.HasPrefix(name, "Fuzz") {
		return nil
	}
	pointer, ok := params[0].Type.(*ast.StarExpr)
	if !ok {
		return nil
	}
	kind, _ := pointer.X.(*ast.Ident)
	if selector, ok := pointer.X.(*ast.SelectorExpr); ok {
		kind = selector.Sel
	}
	if kind == nil || kind.Name != "T" && kind.Name != "F" {
		return nil
	}
	return params[0]
}

func (r *Runner) buildContext(files *tree.Tree) *build.Context {
	context := build.Default
	context.GOOS, context.CgoEnabled, context.JoinPath = "linux", true, path.Join
	context.BuildTags = slices.Clone(r.config.Go.Tags)
	if r.config.Go.Race {
		context.BuildTags = append(context.BuildTags, "race")
	}
	context.OpenFile = func(name string) (io.ReadCloser, error) {
		return io.NopCloser(bytes.NewReader(content(files, name))), nil
	}
	return &context
}

func selects(context *build.Context, name string) bool {
	match, err := context.MatchFile(path.Split(name))
	return match || err != nil
}

// receipts maps a test function to a random word that it logs only when it really passes. Code
// that prints or rewrites result lines does not know the word.
type receipts map[string]string

func (r receipts) of(function string) string {
	if r[function] == "" {
		r[function] = rand.Text()
	}
	return r[function]
}

// witnessed returns the file with each test made to log its receipt. No line moves. The first
// cleanup runs last, after every subtest; a panic would reach it before the test is marked failed.
func (f *testFile) witnessed(receipts receipts) []byte {
	const witness = `%[1]s := %[2]s; %[1]s.Cleanup(func() { if !%[1]s.Failed() && !%[1]s.Skipped() { %[1]s.Log(%[3]q) } }); ` +
		`defer func() { if %[1]s_ := recover(); %[1]s_ != nil { %[1]s.Fail(); panic(%[1]s_) } }(); `
	var out bytes.Buffer
	done := 0
	for _, function := range f.functions {
		if function.body == 0 {
			continue
		}
		param := function.param
		if param == "" || param == "_" {
			param = "t" + rand.Text()
			out.Write(f.source[done:function.paramStart])
			out.WriteString(param + " ")
			done = function.paramEnd
		}
		out.Write(f.source[done:function.body])
		done = function.body
		fmt.Fprintf(&out, witness, "w"+rand.Text()[:8], param, receipts.of(function.name))
	}
	out.Write(f.source[done:])
	return out.Bytes()
}

func canaryFunction(canary runner.Canary) string { return "Test" + canary.Name }

// canaryFile declares the canaries, in the same form as any other test.
func canaryFile(dir, pkg string, canaries []runner.Canary) (name string, source []byte) {
	source = fmt.Appendf(nil, "package %s\n\nimport \"testing\"\n", pkg)
	for _, canary := range canaries {
		source = fmt.Appendf(source, "\nfunc %s(t *testing.T) {\n\tif %t {\n\t\tt.Error(\"got 0, want 1\")\n\t}\n}\n", canaryFunction(canary), canary.Fails)
	}
	return path.Join(dir, strings.ToLower(rand.Text()[:10])+"_test.go"), source
}
