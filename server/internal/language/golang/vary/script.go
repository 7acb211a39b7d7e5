package vary

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"
	"strings"

	"github.com/patchlane/patchlane/server/internal/language/example"
	"github.com/patchlane/patchlane/server/internal/language/golang/vary/probe/wire"
)

// script is a straight line of Go that leads up to one call. It is made from that call backwards:
// an operand is written as its value where it can be, and else brings in the calls that made it.
type script struct {
	*suite
	steps []step
	// needed holds the local variables that the lines so far use and do not declare.
	needed []types.Object
	// inline marks the steps that are written inside others.
	inline map[int]bool
	lines  []string
	// failed is set once something is needed that cannot be written.
	failed bool
}

func (s *suite) script(steps []step) *script {
	return &script{suite: s, steps: steps, inline: map[int]bool{}}
}

// write returns the statements that come before the last call, and that call.
func (s *script) write() (setup []string, call string) {
	last := len(s.steps) - 1
	call = s.call(last)
	for i := last - 1; i >= 0; i-- {
		switch earlier := s.steps[i]; {
		case s.inline[i]:
		case earlier.assignment != nil && slices.ContainsFunc(earlier.assignment.Lhs, s.isNeeded):
			names := s.declare(earlier.assignment.Lhs)
			s.lines = append(s.lines, names+" := "+s.call(i))
		case s.changes(earlier):
			s.lines = append(s.lines, s.call(i))
		}
	}
	for len(s.needed) > 0 && !s.failed {
		s.copyDeclaration()
	}
	slices.Reverse(s.lines)
	return s.lines, call
}

// changes reports whether a step may have changed a variable that is needed.
func (s *script) changes(earlier step) bool {
	// A library's objects cannot be seen into.
	if !earlier.changedState && earlier.Callee != string(example.Foreign) {
		return false
	}
	return slices.ContainsFunc(s.locals(earlier.call), func(variable types.Object) bool { return slices.Contains(s.needed, variable) })
}

func (s *script) isNeeded(expr ast.Expr) bool {
	name, ok := expr.(*ast.Ident)
	return ok && slices.Contains(s.needed, s.info.ObjectOf(name))
}

// declare gives the left side of an assignment, with only the names that are needed.
func (s *script) declare(left []ast.Expr) string {
	names := make([]string, len(left))
	for i, expr := range left {
		names[i] = "_"
		if s.isNeeded(expr) {
			name := expr.(*ast.Ident)
			names[i], s.needed = name.Name, slices.DeleteFunc(s.needed, func(variable types.Object) bool { return variable == s.info.ObjectOf(name) })
		}
	}
	return strings.Join(names, ", ")
}

// copyDeclaration declares, as the test does, the needed variable that comes last in the source.
func (s *script) copyDeclaration() {
	variable := slices.MaxFunc(s.needed, func(a, b types.Object) int { return int(a.Pos() - b.Pos()) })
	origin := s.steps[len(s.steps)-1]
	for node := range ast.Preorder(origin.within) {
		if node.Pos() != variable.Pos() {
			continue
		}
		switch node := node.(type) {
		case *ast.AssignStmt:
			if len(node.Rhs) == 1 {
				s.lines = append(s.lines, s.declare(node.Lhs)+" := "+s.source(node.Rhs[0]))
				return
			}
		case *ast.ValueSpec:
			if len(node.Names) == 1 {
				s.declare([]ast.Expr{node.Names[0]})
				keyword := "var "
				if _, isConstant := variable.(*types.Const); isConstant {
					keyword = "const "
				}
				s.lines = append(s.lines, keyword+s.source(node))
				return
			}
		}
	}
	s.failed = true
}

func (s *script) call(index int) string {
	made := s.steps[index]
	var args []string
	for _, arg := range made.Args {
		if arg.Operand < 0 || arg.Operand >= len(made.call.Args) {
			s.failed = true
			return ""
		}
		args = append(args, s.operand(index, made.call.Args[arg.Operand], made.Site.Args[arg.Operand], arg))
	}
	if made.Spread && len(args) > 0 {
		args[len(args)-1] += "..."
	}
	callee := made.Name
	if receiver := receiverOf(made.call); receiver == nil {
		s.source(made.call.Fun)
	} else {
		callee = s.receiver(index, receiver) + "." + callee
	}
	return callee + "(" + strings.Join(args, ", ") + ")"
}

// receiver keeps a variable that an earlier call may have changed.
func (s *script) receiver(index int, expr ast.Expr) string {
	made := s.steps[index]
	value := made.Receiver
	if made.Site.Receiver.Vary != wire.Parts || !value.Varied && !s.isRow(expr) {
		value.Literal = ""
	}
	if strings.HasPrefix(value.Literal, "&") {
		value.Literal = "(" + value.Literal + ")"
	}
	return s.operand(index, expr, made.Site.Receiver, value)
}

// isRow reports whether an expression is, or is part of, a loop's variable or a parameter.
func (s *script) isRow(expr ast.Expr) bool {
	variable := s.variableOf(expr)
	for node := range ast.Preorder(s.steps[len(s.steps)-1].within) {
		switch node.(type) {
		case *ast.AssignStmt, *ast.ValueSpec:
			if variable != nil && node.Pos() == variable.Pos() && expr.End()-expr.Pos() == token.Pos(len(variable.Name())) {
				return false
			}
		}
	}
	return true
}

func (s *script) operand(index int, expr ast.Expr, static wire.Operand, value wire.Argument) string {
	isObject := strings.HasPrefix(value.Literal, "&") && static.Vary != wire.Parts || strings.HasPrefix(static.Source, "&") && static.Vary == wire.Nothing
	isMade := static.Call != wire.NoSite || static.From != wire.NoSite
	isComposite := strings.HasSuffix(value.Literal, "}")
	if value.Varied || value.Literal != "" && !isObject && (!isMade || !isComposite) && (isMade || len(s.locals(expr)) > 0) {
		s.failed = s.failed || value.Literal == ""
		return value.Literal
	}
	for i := index - 1; i >= 0 && static.Call != wire.NoSite; i-- {
		if s.steps[i].site == s.sites[static.Call] {
			s.inline[i] = true
			return s.call(i)
		}
	}
	return s.source(expr)
}

// source gives code as the test has it, and notes the variables that it needs.
func (s *script) source(node ast.Node) string {
	for _, variable := range s.locals(node) {
		if !slices.Contains(s.needed, variable) {
			s.needed = append(s.needed, variable)
		}
	}
	return s.steps[len(s.steps)-1].file.text(node)
}

// locals returns what some code uses of its function's own names, other than the test's t.
func (s *script) locals(node ast.Node) (used []types.Object) {
	within := s.steps[len(s.steps)-1].within
	for inner := range ast.Preorder(node) {
		name, _ := inner.(*ast.Ident)
		object := s.info.Uses[name]
		if object == nil || object.Pkg() == nil || object.Parent() == nil || object.Parent() == object.Pkg().Scope() {
			continue
		}
		isLocal := object.Pos() > within.Pos() && object.Pos() < within.End() && (object.Pos() < node.Pos() || object.Pos() >= node.End())
		if isLocal && (object.Name() != "t" || !strings.Contains(object.Type().String(), "testing.T")) {
			used = append(used, object)
		}
	}
	return used
}
