package scan

import (
	"go/ast"
	"slices"
	"strings"

	"github.com/patchlane/patchlane/server/internal/target/inspect"
)

// SteersTests reports whether a new Go test file could keep the package's other tests from running
// or failing: by a TestMain that does not end as they do, or by start-up code that touches the process.
func SteersTests(name string, source []byte) bool {
	if !strings.HasSuffix(name, "_test.go") {
		return false
	}
	f := parseGo(name, source)
	return slices.ContainsFunc(f.syntax.Decls, func(declaration ast.Decl) bool {
		function, _ := declaration.(*ast.FuncDecl)
		if function == nil || function.Recv != nil || function.Name.Name != "TestMain" && function.Name.Name != "init" {
			return false
		}
		runs, steers := function.Name.Name == "init", false
		ast.Inspect(function, func(node ast.Node) bool {
			name := f.qualified(node)
			steers = steers || name == "os.Args" || name == "flag.Set" || name == "flag.Lookup"
			if call, ok := node.(*ast.CallExpr); ok {
				selector, _ := call.Fun.(*ast.SelectorExpr)
				runs = runs || selector != nil && (selector.Sel.Name == "Run" || strings.Contains(selector.Sel.Name, "Main"))
				if goRules[f.qualified(call.Fun)] == inspect.Exits && len(call.Args) == 1 {
					status, _ := call.Args[0].(*ast.BasicLit)
					steers = steers || status != nil && status.Value == "0"
				}
			}
			return true
		})
		return steers || !runs
	})
}

// Helps reports whether a file takes a *testing.T or its like, and whether it has functions and exports none.
func Helps(name string, source []byte) (takesTest, unexported bool) {
	f := parseGo(name, source)
	for _, declaration := range f.syntax.Decls {
		if function, ok := declaration.(*ast.FuncDecl); ok {
			if function.Name.IsExported() {
				return f.takesTest(), false
			}
			unexported = true
		}
	}
	return f.takesTest(), unexported
}

// Functions returns the source of the named functions and, if there is one, of the file's tables.
func Functions(name string, source []byte, names []string) string {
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
