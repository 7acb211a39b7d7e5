package golang

import (
	"bytes"
	"go/ast"
	"go/build"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/patchlane/patchlane/server/internal/tree"
)

// testFile is a _test.go file and the test functions that it declares.
type testFile struct {
	name      string
	source    []byte
	pkg       string
	functions []testFunction
	declares  map[string]bool
	// noticesCoverage says that its results may differ in a binary that measures coverage.
	noticesCoverage bool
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
	file := &testFile{name: name, source: source, declares: map[string]bool{}}
	positions := token.NewFileSet()
	syntax, err := parser.ParseFile(positions, name, file.source, parser.SkipObjectResolution)
	if err != nil {
		return file
	}
	file.pkg, file.noticesCoverage = syntax.Name.Name, noticesCoverage(syntax)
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
		file.functions, file.declares[function.name] = append(file.functions, function), true
	}
	return file
}

// noticesCoverage looks for a test that asks about it, counts allocations, or starts its own binary
// again, which then warns on standard error unless it has GOCOVERDIR.
func noticesCoverage(file *ast.File) bool {
	telling := []string{"testing.CoverMode", "testing.AllocsPerRun", "testing.Benchmark", "os.Executable", "os.Args[0]"}
	for node := range ast.Preorder(file) {
		switch node.(type) {
		case *ast.SelectorExpr, *ast.IndexExpr:
			if slices.Contains(telling, types.ExprString(node.(ast.Expr))) {
				return true
			}
		}
	}
	return false
}

// testParam returns the parameter of a test or fuzz function, by the go command's own loose rule.
func testParam(decl *ast.FuncDecl) *ast.Field {
	name, params := decl.Name.Name, decl.Type.Params.List
	if decl.Type.Params.NumFields() != 1 || !strings.HasPrefix(name, "Test") && !strings.HasPrefix(name, "Fuzz") {
		return nil
	}
	spelled := types.ExprString(params[0].Type)
	if kind := spelled[strings.LastIndexAny(spelled, "*.")+1:]; spelled[0] != '*' || kind != "T" && kind != "F" {
		return nil
	}
	return params[0]
}

// buildContext says which files the go command will build, as far as the target's settings tell.
func (r *Runner) buildContext(files *tree.Tree) *build.Context {
	context := build.Default
	context.GOOS, context.JoinPath, context.BuildTags = "linux", path.Join, r.settings.testTags()
	context.CgoEnabled = !slices.Contains(r.config.Env, "CGO_ENABLED=0")
	context.OpenFile = func(name string) (io.ReadCloser, error) {
		return io.NopCloser(bytes.NewReader(content(files, name))), nil
	}
	return &context
}

// testFiles returns a package's test files, or none if the build constraints let in none. Those that
// they seem to leave out come last, and are witnessed too, since only the go command knows for sure.
func (r *Runner) testFiles(files *tree.Tree, pkg *goPackage) []*testFile {
	var built, others []*testFile
	context := r.buildContext(files)
	for _, name := range pkg.files {
		if !isTestFile(name) {
			continue
		}
		file := parseTestFile(name, content(files, name))
		if match, err := context.MatchFile(path.Split(name)); match || err != nil {
			built = append(built, file)
		} else {
			others = append(others, file)
		}
	}
	if len(built) == 0 {
		return nil
	}
	return append(built, others...)
}
