package vary

import (
	"go/ast"
	"go/token"
	"strconv"

	"github.com/patchlane/patchlane/server/internal/language/example"
)

// mostBlocks is how many the probe has room for.
const mostBlocks = 1 << 16

// marker makes product code report the blocks that it runs.
type marker struct{ blocks []example.Block }

func (m *marker) mark(u *unit) {
	ast.Inspect(u.node, func(node ast.Node) bool {
		switch node := node.(type) {
		case *ast.BlockStmt:
			m.statements(u, node.Lbrace+1, node.List)
		case *ast.CaseClause:
			m.statements(u, node.Colon+1, node.Body)
		case *ast.CommClause:
			m.statements(u, node.Colon+1, node.Body)
		case *ast.IfStmt:
			m.operands(u, node.Cond)
		case *ast.ForStmt:
			m.operands(u, node.Cond)
		}
		return len(m.blocks) < mostBlocks
	})
}

// statements starts a block at the start of a list, and after each statement that may leave it.
func (m *marker) statements(u *unit, start token.Pos, list []ast.Stmt) {
	if len(list) == 0 {
		return
	}
	switch list[0].(type) {
	case *ast.CaseClause, *ast.CommClause:
		return
	}
	var lines []int
	for i, statement := range list {
		body := firstBody(statement)
		for line := u.file.line(statement.Pos()); line <= u.file.line(min(statement.End(), body)); line++ {
			lines = append(lines, line)
		}
		if body < statement.End() || i == len(list)-1 {
			m.add(u, start, lines, ";")
			if lines = nil; i < len(list)-1 {
				start = list[i+1].Pos()
			}
		}
	}
}

// firstBody is where the first block inside a statement opens, or else where the statement ends.
func firstBody(statement ast.Stmt) token.Pos {
	for node := range ast.Preorder(statement) {
		if block, ok := node.(*ast.BlockStmt); ok {
			return block.Lbrace
		}
	}
	return statement.End()
}

// operands marks each part of a condition that an earlier part may spare.
func (m *marker) operands(u *unit, condition ast.Expr) {
	if both, ok := ast.Unparen(condition).(*ast.BinaryExpr); ok && u.changed && (both.Op == token.LAND || both.Op == token.LOR) {
		m.operands(u, both.X)
		// A comparison is untyped, so it goes with any kind of boolean.
		m.add(u, both.Y.Pos(), nil, " == true && ")
		m.operands(u, both.Y)
	}
}

func (m *marker) add(u *unit, at token.Pos, lines []int, after string) {
	if u.names[0].Name == "init" {
		lines = nil // It runs before any call, so it would always look unreached.
	}
	if len(m.blocks) < mostBlocks {
		u.file.insert(at, "_plx.Hit("+strconv.Itoa(len(m.blocks))+")"+after)
		m.blocks = append(m.blocks, example.Block{Path: u.file.path, Lines: lines, Changed: u.changed})
	}
}
