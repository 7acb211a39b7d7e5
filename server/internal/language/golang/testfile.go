package golang

import (
	"bytes"
	"go/ast"
	"go/build"
	"go/parser"
	"go/token"
	"io"
	"path"
	"strings"

	"github.com/patchlane/patchlane/server/internal/tree"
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
	context.BuildTags = r.settings.testTags()
	context.OpenFile = func(name string) (io.ReadCloser, error) {
		return io.NopCloser(bytes.NewReader(content(files, name))), nil
	}
	return &context
}

// testFiles returns those of a package's test files that the build constraints let in.
func (r *Runner) testFiles(files *tree.Tree, pkg *goPackage) (selected []*testFile) {
	context := r.buildContext(files)
	for _, name := range pkg.testFiles {
		if match, err := context.MatchFile(path.Split(name)); match || err != nil {
			selected = append(selected, parseTestFile(name, content(files, name)))
		}
	}
	return selected
}
