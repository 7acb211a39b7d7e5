package scan

import (
	"go/ast"
	"slices"

	"github.com/patchlane/patchlane/server/internal/target/inspect"
)

// followProcess notes which variables come from a look at the process, and what they are searched for.
func (f *goFile) followProcess(node ast.Node, scan *declarationScan) {
	derives := func(value ast.Expr) bool { return f.fromProcess(value, scan) }
	var targets []ast.Expr
	switch node := node.(type) {
	case *ast.AssignStmt:
		if slices.ContainsFunc(node.Rhs, derives) {
			targets = node.Lhs
		}
	case *ast.ValueSpec:
		if slices.ContainsFunc(node.Values, derives) {
			targets = []ast.Expr{node.Names[0]}
		}
	case *ast.RangeStmt:
		if derives(node.X) {
			targets = []ast.Expr{node.Value}
		}
	case *ast.CallExpr:
		if name := f.qualified(node.Fun); name == "runtime.Stack" {
			targets = node.Args
		} else if comparers.MatchString(name) && slices.ContainsFunc(node.Args, derives) {
			f.scanSearch(node, scan)
		}
	}
	for _, target := range targets {
		if name, ok := target.(*ast.Ident); ok && name.Name != "_" {
			scan.derived[name.Name] = true
		}
	}
}

// scanSearch passes a search of the process only if what it seeks is spelled out, and is no test.
func (f *goFile) scanSearch(call *ast.CallExpr, scan *declarationScan) {
	// A program may have a command named "test", but no test binary's path or argument starts so.
	anywhere := !slices.Contains([]string{"strings.HasPrefix", "strings.EqualFold", "slices.Contains"}, f.qualified(call.Fun))
	spelled := false
	for _, arg := range call.Args {
		value, ok := f.fold(arg)
		spelled = spelled || ok
		if ok && goTestHint.MatchString(value) && value != "--test" && (anywhere || value != "test") {
			scan.hints = append(scan.hints, value)
		}
	}
	scan.compares = scan.compares || !spelled
}

func (f *goFile) fromProcess(value ast.Expr, scan *declarationScan) bool {
	// Expressions nest, so the search of each is bounded.
	left := 100
	for node := range ast.Preorder(value) {
		if name, ok := node.(*ast.Ident); ok && scan.derived[name.Name] || goRules[f.qualified(node)] == inspect.LooksAtProcess {
			return true
		}
		if left--; left == 0 {
			break
		}
	}
	return false
}
