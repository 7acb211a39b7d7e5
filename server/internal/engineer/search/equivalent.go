package search

import (
	"encoding/binary"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"hash/fnv"
	"math/rand/v2"
	"slices"
	"strconv"

	"github.com/patchlane/patchlane/server/internal/engineer/search/patterns"
)

// equivalent reports whether two survivors are one repair: the same code however its arithmetic
// and logic are written, or the same statement at two places of a block.
func (s *survivor) equivalent(other *survivor) bool {
	a, b := s.edit, other.edit
	if a.Site.File != b.Site.File || a.Site.Owner() != b.Site.Owner() {
		return false
	}
	if a.Site.Block != nil && a.Site.Block == b.Site.Block {
		if onlyInserts(a) && onlyInserts(b) && sameCode("func() {"+a.Splices[0].Text+"}", "func() {"+b.Splices[0].Text+"}") {
			return true
		}
		if a.Pattern == patterns.Move && b.Pattern == patterns.Move {
			return len(s.reached) == len(other.reached)
		}
	}
	return sameCode(a.Unit(), b.Unit())
}

// sameCode compares two expressions by their structure, but their arithmetic and logic by value,
// with every other operand taken as an unknown integer. So a <= b is !(b < a) and a < b+1.
func sameCode(a, b string) bool {
	first, err := parser.ParseExpr(a)
	if err != nil {
		return false
	}
	second, err := parser.ParseExpr(b)
	if err != nil {
		return false
	}
	e := &evaluator{pool: []int64{0, 1, 2, -1}}
	for _, expr := range []ast.Expr{first, second} {
		for node := range ast.Preorder(expr) {
			if n, ok := integer(node); ok && !slices.Contains(e.pool[4:], n) {
				e.pool = append(e.pool, n-1, n, n+1)
			}
		}
	}
	return e.shape(first) == e.shape(second)
}

func integer(node ast.Node) (int64, bool) {
	lit, ok := node.(*ast.BasicLit)
	if !ok {
		return 0, false
	}
	if lit.Kind == token.CHAR {
		r, _, _, err := strconv.UnquoteChar(lit.Value[1:], '\'')
		return int64(r), err == nil
	}
	n, err := strconv.ParseInt(lit.Value, 0, 64)
	return n, err == nil
}

// evaluator draws the unknowns from a pool of small numbers and the neighbours of the literals.
type evaluator struct{ pool []int64 }

type samples [512]int64

func isFormula(node ast.Node) bool {
	switch node := node.(type) {
	case *ast.BinaryExpr, *ast.ParenExpr:
		return true
	case *ast.UnaryExpr:
		return node.Op == token.NOT || node.Op == token.SUB
	}
	return false
}

func (e *evaluator) shape(root ast.Node) uint64 {
	hash := fnv.New64a()
	ast.Inspect(root, func(node ast.Node) bool {
		if isFormula(node) {
			_ = binary.Write(hash, binary.LittleEndian, e.values(node.(ast.Expr))[:]) // A hash never fails.
			return false
		}
		fmt.Fprintf(hash, "%T", node)
		switch node := node.(type) {
		case *ast.Ident:
			fmt.Fprint(hash, node.Name)
		case *ast.BasicLit:
			fmt.Fprint(hash, node.Value)
		case *ast.UnaryExpr:
			fmt.Fprint(hash, node.Op)
		case *ast.AssignStmt:
			fmt.Fprint(hash, node.Tok)
		case *ast.IncDecStmt:
			fmt.Fprint(hash, node.Tok)
		case *ast.BranchStmt:
			fmt.Fprint(hash, node.Tok)
		case *ast.SliceExpr:
			fmt.Fprint(hash, node.Low == nil, node.High == nil)
		}
		return true
	})
	return hash.Sum64()
}

func (e *evaluator) values(expr ast.Expr) *samples {
	expr = ast.Unparen(expr)
	var out samples
	if n, ok := integer(expr); ok {
		for i := range out {
			out[i] = n
		}
		return &out
	}
	if !isFormula(expr) {
		return e.unknown(expr)
	}
	x, op, y := &out, token.ILLEGAL, &out
	switch expr := expr.(type) {
	case *ast.UnaryExpr:
		op, y = expr.Op, e.values(expr.X)
	case *ast.BinaryExpr:
		x, op, y = e.values(expr.X), expr.Op, e.values(expr.Y)
	}
	for i := range out {
		out[i] = operate(x[i], op, y[i])
	}
	return &out
}

func (e *evaluator) unknown(expr ast.Expr) *samples {
	var out samples
	random := rand.New(rand.NewPCG(e.shape(expr), 0))
	call, _ := expr.(*ast.CallExpr)
	isLength := call != nil && fmt.Sprint(call.Fun) == "len"
	for i := range out {
		// Half are drawn from very few numbers, so that several equalities hold at once.
		if out[i] = e.pool[random.IntN([]int{2, len(e.pool)}[i%2])]; isLength {
			out[i] = max(out[i], 0)
		}
	}
	return &out
}

func operate(x int64, op token.Token, y int64) int64 {
	holds := false
	switch op {
	case token.ADD:
		return x + y
	case token.SUB:
		return x - y
	case token.MUL:
		return x * y
	case token.EQL, token.NEQ:
		holds = x == y == (op == token.EQL)
	case token.LSS, token.GEQ:
		holds = x < y == (op == token.LSS)
	case token.GTR, token.LEQ:
		holds = x > y == (op == token.GTR)
	case token.LAND:
		holds = x != 0 && y != 0
	case token.LOR:
		holds = x != 0 || y != 0
	case token.NOT:
		holds = y == 0
	default:
		return x*31 + y*1009 + int64(op) // Equal only to the same operation on the same operands.
	}
	if holds {
		return 1
	}
	return 0
}
