package patterns

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"
	"strings"
)

var (
	comparisons = []token.Token{token.EQL, token.NEQ, token.LSS, token.LEQ, token.GTR, token.GEQ}
	arithmetic  = []token.Token{token.ADD, token.SUB, token.MUL, token.QUO, token.REM}
	bitwise     = []token.Token{token.AND, token.OR, token.XOR, token.AND_NOT, token.SHL, token.SHR}
)

// slip prices having written a for b.
func slip(a, b token.Token) float64 {
	switch [2]token.Token{min(a, b), max(a, b)} {
	case [2]token.Token{token.LSS, token.LEQ}, [2]token.Token{token.GTR, token.GEQ}, [2]token.Token{token.EQL, token.NEQ},
		[2]token.Token{token.LAND, token.LOR}, [2]token.Token{token.ADD, token.SUB}:
		return 1
	case [2]token.Token{token.LSS, token.GTR}, [2]token.Token{token.LEQ, token.GEQ}, [2]token.Token{token.MUL, token.QUO},
		[2]token.Token{token.AND, token.OR}, [2]token.Token{token.SHL, token.SHR}:
		return 1.6
	case [2]token.Token{token.LSS, token.GEQ}, [2]token.Token{token.GTR, token.LEQ}:
		return 1.9
	}
	if slices.Contains(bitwise, a) != slices.Contains(bitwise, b) {
		return 4.5
	}
	// For any other slip, the commoner operator is the likelier one.
	switch b {
	case token.EQL, token.ADD, token.SUB:
		return 2.1
	case token.LEQ, token.GEQ, token.REM:
		return 3
	}
	return 2.6
}

// alternatives returns the other operators that apply to operands of a type.
func alternatives(op token.Token, operand types.Type) []token.Token {
	var all []token.Token
	switch {
	case op == token.LAND || op == token.LOR:
		all = []token.Token{token.LAND, token.LOR}
	case slices.Contains(comparisons, op) && isBasic(operand, types.IsOrdered):
		all = comparisons
	case slices.Contains(comparisons, op):
		all = comparisons[:2]
	case isBasic(operand, types.IsInteger):
		all = slices.Concat(arithmetic, bitwise)
	case isBasic(operand, types.IsNumeric):
		all = arithmetic[:4]
	}
	return slices.DeleteFunc(slices.Clone(all), func(other token.Token) bool { return other == op })
}

func (p *place) binary(expr *ast.BinaryExpr, parent ast.Node) {
	x, y, operand := optionOf(p.file, expr.X), optionOf(p.file, expr.Y), p.info.TypeOf(expr.X)
	if operand == nil {
		return
	}
	for _, op := range alternatives(expr.Op, operand) {
		cost := slip(expr.Op, op)
		if isNeedless(x.text, op, y.text) {
			cost += 2
		}
		p.emit("change an operator", cost, p.token(expr.OpPos, expr.Op, op.String()))
		if op.Precedence() != expr.Op.Precedence() {
			p.replace("change an operator", cost+0.9, expr, parent, join(x, op, y))
		}
	}
	switch expr.Op {
	case token.LAND, token.LOR:
		p.replace("drop a clause", 5, expr, parent, x, y)
		p.replace("reorder clauses", 3, expr, parent, join(y, expr.Op, x))
	case token.SUB, token.QUO, token.REM, token.SHL, token.SHR, token.AND_NOT:
		p.replace("swap operands", 2.2, expr, parent, join(y, expr.Op, x))
	case token.ADD:
		if isBasic(operand, types.IsString) {
			p.replace("swap operands", 2.2, expr, parent, join(y, expr.Op, x))
		}
	}
	if expr.Op.Precedence() > token.EQL.Precedence() {
		if y.text == "1" {
			x.cost = -2
		}
		p.replace("drop a term", 4, expr, parent, x, y)
	}
	p.regroup(expr, parent)
}

// isNeedless reports whether a comparison is one that people write more simply, or not at all.
func isNeedless(x string, op token.Token, y string) bool {
	if y == `""` {
		return op != token.EQL && op != token.NEQ && op != token.ADD
	}
	return y == "0" && strings.HasPrefix(x, "len(") && strings.HasSuffix(x, ")") && (op == token.LSS || op == token.LEQ || op == token.GEQ)
}

// regroup adds the parentheses that a + b*c or a/b*c may lack, or reorders the latter.
func (p *place) regroup(expr *ast.BinaryExpr, parent ast.Node) {
	of := func(e ast.Expr) option { return optionOf(p.file, e) }
	alike := func(inner *ast.BinaryExpr) bool {
		return isLogic(expr) == isLogic(inner) && !slices.Contains(comparisons, expr.Op) && (inner.Op != expr.Op || expr.Op == token.SUB)
	}
	if left, ok := expr.X.(*ast.BinaryExpr); ok && alike(left) {
		p.replace("regroup an expression", 2.6, expr, parent,
			join(of(left.X), left.Op, join(of(left.Y), expr.Op, of(expr.Y))),
			join(join(of(left.X), expr.Op, of(expr.Y)), left.Op, of(left.Y)))
	}
	if right, ok := expr.Y.(*ast.BinaryExpr); ok && alike(right) {
		p.replace("regroup an expression", 2.6, expr, parent, join(join(of(expr.X), expr.Op, of(right.X)), right.Op, of(right.Y)))
	}
}

func (p *place) unary(expr *ast.UnaryExpr, parent ast.Node) {
	if expr.Op == token.NOT || expr.Op == token.SUB || expr.Op == token.XOR {
		p.replace("remove a negation", 1.4, expr, parent, optionOf(p.file, ast.Unparen(expr.X)))
	}
}

// assignment changes how a statement updates its target.
func (p *place) assignment(stmt *ast.AssignStmt) {
	const toAssign = token.ADD_ASSIGN - token.ADD
	change := func(cost float64, op token.Token) {
		p.emit("change an assignment", cost, p.token(stmt.TokPos, stmt.Tok, op.String()))
	}
	if stmt.Tok == token.DEFINE {
		if p.shadows(stmt) {
			change(1.5, token.ASSIGN)
		}
		return
	}
	if _, plain := stmt.Lhs[0].(*ast.Ident); plain && stmt.Tok == token.ASSIGN {
		change(3.5, token.DEFINE)
	}
	target := p.info.TypeOf(stmt.Lhs[0])
	if len(stmt.Lhs) != 1 || target == nil {
		return
	}
	switch {
	case stmt.Tok != token.ASSIGN:
		change(2, token.ASSIGN)
		for _, op := range alternatives(stmt.Tok-toAssign, target) {
			change(slip(stmt.Tok-toAssign, op), op+toAssign)
		}
	case isBasic(target, types.IsString):
		change(2, token.ADD_ASSIGN)
	case isBasic(target, types.IsNumeric):
		change(2, token.ADD_ASSIGN)
		change(2.3, token.SUB_ASSIGN)
		change(3.2, token.MUL_ASSIGN)
		change(3.2, token.OR_ASSIGN)
	}
}

func (p *place) shadows(stmt *ast.AssignStmt) bool {
	return slices.ContainsFunc(stmt.Lhs, func(target ast.Expr) bool {
		object := p.info.Defs[target.(*ast.Ident)]
		if object == nil || object.Parent() == nil {
			return false
		}
		_, outer := object.Parent().Parent().LookupParent(object.Name(), stmt.Pos())
		return outer != nil
	})
}
