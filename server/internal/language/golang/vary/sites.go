package vary

import (
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/patchlane/patchlane/internal/text"
	"github.com/patchlane/patchlane/server/internal/language/example"
	"github.com/patchlane/patchlane/server/internal/language/golang/vary/probe/wire"
)

// site is a wrapped call.
type site struct {
	wire.Site
	file *file
	call *ast.CallExpr
	// within is the declaration that holds it, and assignment the statement that takes its results.
	within     ast.Decl
	assignment *ast.AssignStmt
}

// wrap instruments the test files afresh, but for the lines that the compiler has refused.
func (s *suite) wrap(refused map[string]bool) {
	s.sites, s.siteOf, s.madeBy = nil, map[*ast.CallExpr]int{}, map[types.Object]*ast.CallExpr{}
	for _, f := range s.files {
		f.insertions = nil
		for _, declaration := range f.syntax.Decls {
			first, seen := len(s.sites), map[string]int{}
			ast.PreorderStack(declaration, nil, func(node ast.Node, stack []ast.Node) bool {
				call, ok := node.(*ast.CallExpr)
				if ok && !refused[fmt.Sprint(f.path, ":", f.line(call.Pos()))] && !s.makeLenient(f, call) {
					s.wrapCall(&site{file: f, call: call, within: declaration}, stack[len(stack)-1], seen)
				}
				return true
			})
			// A call's operands come after it in the walk.
			for _, found := range s.sites[first:] {
				found.Receiver.Call = s.callIn(receiverOf(found.call))
				for i, arg := range found.call.Args {
					found.Args[i].Call = s.callIn(arg)
				}
			}
		}
	}
}

func (s *suite) callIn(operand ast.Expr) int {
	call, _ := ast.Unparen(operand).(*ast.CallExpr)
	if index, wrapped := s.siteOf[call]; wrapped {
		return index
	}
	return wire.NoSite
}

func receiverOf(call *ast.CallExpr) ast.Expr {
	if selector, ok := call.Fun.(*ast.SelectorExpr); ok {
		return selector.X
	}
	return nil
}

var ignoredMethods = strings.Fields("Parallel Fail FailNow Error Errorf Fatal Fatalf Log Logf Run")

// makeLenient keeps an assertion from ending the test. It reports whether the call is the framework's.
func (s *suite) makeLenient(f *file, call *ast.CallExpr) bool {
	selector, ok := call.Fun.(*ast.SelectorExpr)
	if !ok {
		return false
	}
	var test ast.Expr
	switch of := types.TypeString(s.typeOf(selector.X), nil); {
	case of == "*testing.T" || of == "testing.TB":
		if slices.Contains(ignoredMethods, selector.Sel.Name) {
			test = selector.X
		}
	case of == "*testing.B" || of == "*testing.F":
	case strings.HasSuffix(s.packageOf(selector.X), "/testify/require") && len(call.Args) > 0:
		test = call.Args[0]
	default:
		return false
	}
	if test != nil {
		f.insert(test.Pos(), "_plx.Lenient(")
		f.insert(test.End(), ")")
	}
	return true
}

func (s *suite) wrapCall(found *site, parent ast.Node, seen map[string]int) {
	f, call := found.file, found.call
	switch parent.(type) {
	case *ast.DeferStmt, *ast.GoStmt:
		return // A deferred function that is wrapped cannot recover.
	}
	to, ok := s.calleeOf(f, call)
	if !ok {
		return
	}
	index := len(s.sites)
	found.Site = wire.Site{
		Path: f.path, Line: f.line(call.Lparen), Callee: string(to.kind), Package: s.packages[f].Path(),
		Name: to.name, Siblings: to.siblings, Spread: call.Ellipsis.IsValid(), Receiver: wire.Operand{From: wire.NoSite},
	}
	// The id survives an edit elsewhere in the file.
	found.ID = fmt.Sprint(path.Base(f.path), ":", declaredName(found.within), ":", to.name, ":", seen[to.name])
	seen[to.name]++

	f.insert(call.Fun.Pos(), fmt.Sprintf("_plx.Call(%d, ", index))
	prefix := ""
	if receiver := receiverOf(call); receiver != nil {
		prefix = f.text(receiver) + "."
		found.Receiver = s.operand(f, receiver, wire.Parts)
		if found.Receiver.Vary != wire.Parts || to.kind != example.Product {
			found.Receiver.Vary = wire.Nothing
		}
		if s.variableOf(receiver) != nil {
			f.insert(receiver.Pos(), fmt.Sprintf("(*_plx.On(%d, &", index))
			f.insert(receiver.End(), "))")
		}
	}
	closing := to.instance
	for _, sibling := range to.siblings {
		closing += ", " + prefix + sibling
	}
	f.insert(call.Fun.End(), closing+")")

	for i, arg := range call.Args {
		given := s.operand(f, arg, to.vary)
		if given.Label = to.parameter(i); expectation.MatchString(given.Label) && to.kind == example.Helper {
			given.Vary = wire.Nothing
		}
		found.Args = append(found.Args, given)
	}
	s.sites, s.siteOf[call] = append(s.sites, found), index
	if assignment, ok := parent.(*ast.AssignStmt); ok && len(assignment.Rhs) == 1 {
		s.define(found, assignment)
	}
}

// expectation matches the name of a helper's parameter that holds what the test expects: "wantErr".
var expectation = regexp.MustCompile(`(?i)^(want|expect|exp$)`)

func (s *suite) define(found *site, assignment *ast.AssignStmt) {
	found.assignment = assignment
	found.Defines = found.file.text(assignment.Lhs[0])
	for _, left := range assignment.Lhs {
		if name, ok := left.(*ast.Ident); ok && s.info.ObjectOf(name) != nil {
			s.madeBy[s.info.ObjectOf(name)] = found.call
		}
	}
}

func (s *suite) operand(f *file, expr ast.Expr, vary wire.Vary) wire.Operand {
	given := wire.Operand{Source: text.Line(f.text(expr), 60), From: wire.NoSite, Vary: vary}
	bare := ast.Unparen(expr)
	if address, ok := bare.(*ast.UnaryExpr); ok && address.Op == token.AND {
		if bare = address.X; s.variableOf(bare) != nil {
			given.Vary = wire.Nothing // The callee writes to it.
		}
	}
	made := s.madeBy[s.variableOf(bare)]
	if made != nil {
		given.From = s.siteOf[made]
	}
	if call, isCall := bare.(*ast.CallExpr); made != nil || isCall && !s.info.Types[call.Fun].IsType() {
		given.Vary = min(given.Vary, wire.Plain)
	}
	return given
}

// variableOf returns the variable that an expression is, or is a field of.
func (s *suite) variableOf(expr ast.Expr) types.Object {
	switch expr := expr.(type) {
	case *ast.SelectorExpr:
		return s.variableOf(expr.X)
	case *ast.Ident:
		if variable, ok := s.info.Uses[expr].(*types.Var); ok {
			return variable
		}
	}
	return nil
}

func declaredName(declaration ast.Decl) string {
	switch declaration := declaration.(type) {
	case *ast.FuncDecl:
		if declaration.Recv != nil && len(declaration.Recv.List) > 0 {
			return types.ExprString(declaration.Recv.List[0].Type) + "." + declaration.Name.Name
		}
		return declaration.Name.Name
	case *ast.GenDecl:
		if data, ok := declaration.Specs[0].(*ast.ValueSpec); ok {
			return data.Names[0].Name
		}
	}
	return ""
}
