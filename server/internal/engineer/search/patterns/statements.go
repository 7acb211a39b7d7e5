package patterns

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"
	"strings"

	"github.com/patchlane/patchlane/server/internal/engineer/search/program"
)

// statement offers the edits within one statement or clause of the site.
func (p *place) statement(node ast.Node) {
	switch node := node.(type) {
	case *ast.AssignStmt:
		p.assignment(node)
		p.swapPairs("swap values", node.Rhs)
		if len(node.Rhs) == 1 {
			p.swapPairs("swap results", node.Lhs)
		}
	case *ast.IncDecStmt:
		p.emit("change an operator", 1.2, p.token(node.TokPos, node.Tok, (token.INC+token.DEC-node.Tok).String()))
	case *ast.ReturnStmt:
		p.swapPairs("swap results", node.Results)
		if inLoop(p.site.Block) {
			p.replace("change a jump", 3.2, node, nil, option{text: "continue"}, option{text: "break", cost: 0.3})
		}
	case *ast.BranchStmt:
		if node.Tok == token.BREAK || node.Tok == token.CONTINUE {
			p.emit("change a jump", 1.6, p.token(node.TokPos, node.Tok, (token.BREAK+token.CONTINUE-node.Tok).String()))
			p.replace("change a jump", 2.8, node, nil, family(p.viewAt(node.Pos()).exits())...)
		}
	case *ast.DeferStmt:
		p.replace("undo a defer", 2.2, node, nil, option{text: p.file.Text(node.Call)})
		if len(node.Call.Args) > 0 {
			p.replace("defer the arguments too", 3, node, nil, option{text: "defer func() { " + p.file.Text(node.Call) + " }()"})
		}
	case *ast.RangeStmt:
		if node.Value != nil {
			p.emit("swap results", 2.2, p.file.Replace(node.Key, p.file.Text(node.Value)), p.file.Replace(node.Value, p.file.Text(node.Key)))
		} else if node.Key != nil {
			p.emit("swap results", 2.2, p.file.Replace(node.Key, "_, "+p.file.Text(node.Key)))
		}
	case *ast.GoStmt:
		p.replace("wait for a call", 3.2, node, nil, option{text: p.file.Text(node.Call)})
	case *ast.ExprStmt:
		if calleeName(node.X) != "" && node == p.site.Node {
			p.replace("defer a call", 3.2, node, nil, option{text: "defer " + p.file.Text(node)})
			p.keepResult(node)
		}
	case *ast.CaseClause:
		p.missingCase(node)
	}
}

// keepResult assigns the result of a call that was taken to work in place.
func (p *place) keepResult(stmt *ast.ExprStmt) {
	typ := p.info.TypeOf(stmt.X)
	if typ == nil || is[*types.Tuple](typ) {
		return
	}
	var options []option
	for _, t := range p.viewAt(stmt.Pos()).fit(typ) {
		if t.variable {
			options = append(options, option{text: t.text + " = " + p.file.Text(stmt), cost: t.cost - kinship(t.text, p.file.Text(stmt))})
		}
	}
	p.replace("keep a result", 3, stmt, nil, family(options)...)
}

func (p *place) missingCase(clause *ast.CaseClause) {
	if len(clause.List) == 0 {
		return
	}
	last := clause.List[len(clause.List)-1]
	value := p.info.Types[last]
	if value.Value == nil {
		return
	}
	var options []option
	for _, t := range slices.Concat(p.viewAt(last.Pos()).fit(value.Type), p.siblings(last, value.Type)) {
		if t.constant && !strings.Contains(p.file.Text(p.site.Node), t.text) {
			options = append(options, t.plus(-0.6))
		}
	}
	for _, o := range family(options) {
		p.emit("add a missing case", 2.8+o.cost, p.addAt(last.End(), ", "+o.text))
	}
}

// Move is the pattern of the edits that put a statement elsewhere.
const Move = "move a statement"

// farthestMove is in statements.
const farthestMove = 6

// rearrange moves, unwraps or deletes the site's statement.
func (p *place) rearrange() {
	block, index := p.site.Block, p.site.Index
	stmt := block.Stmts[index]
	p.droppedError()
	if _, jump := stmt.(*ast.BranchStmt); !program.Declares(stmt) && (!jump || p.file.Text(stmt) != "fallthrough") {
		p.emit("delete a statement", 5.5, p.file.Replace(stmt, ""))
	}
	if branch, ok := stmt.(*ast.IfStmt); ok {
		p.branches(branch)
	}
	if leaves(stmt) {
		return
	}
	text := p.file.Text(stmt)
	move := func(cost float64, into *program.Block, at int, text string) {
		if at < len(into.Stmts) || at == 0 || !leaves(into.Stmts[at-1]) {
			p.emit(Move, cost, p.file.Replace(stmt, ""), p.file.Insertion(into, at, text))
		}
	}
	for at := max(0, index-farthestMove); at <= min(len(block.Stmts), index+1+farthestMove); at++ {
		// Passing one neighbour downwards is that neighbour's move upwards.
		if steps := max(index-at, at-index-1); steps > 0 && at != index+2 {
			move(2.6+0.25*float64(steps), block, at, text)
			if deferred, ok := stmt.(*ast.DeferStmt); ok && at > index {
				move(3.2+0.25*float64(steps), block, at, p.file.Text(deferred.Call))
			}
		}
	}
	if outer := block.Parent; outer != nil {
		move(3.6, outer.Block, outer.Index, text)
		move(3.4, outer.Block, outer.Index+1, text)
	}
	for _, other := range block.Func.Sites {
		inner := other.Block
		if other.Index == 0 && inner.Parent != nil && inner.Parent.Block == block && max(inner.Parent.Index-index, index-inner.Parent.Index) == 1 {
			move(4, inner, 0, text)
			if len(inner.Stmts) > 0 {
				move(4, inner, len(inner.Stmts), text)
			}
		}
	}
	p.holdLock()
}

func (p *place) branches(stmt *ast.IfStmt) {
	body := stmt.Body.List
	if stmt.Else == nil && stmt.Init == nil && len(body) > 0 && !leaves(stmt.Body) {
		text := p.file.Source[p.file.Offset(body[0].Pos()):p.file.Offset(body[len(body)-1].End())]
		p.emit("drop a condition", 5.5, p.file.Replace(stmt, text))
	}
}

// holdLock keeps a lock that the function lets go of and takes again.
func (p *place) holdLock() {
	stmts, index := p.site.Block.Stmts, p.site.Index
	if _, plain := stmts[index].(*ast.ExprStmt); !plain || !strings.HasSuffix(statementCall(stmts[index]), "Unlock") {
		return
	}
	release := p.file.Text(stmts[index])
	retake := strings.Replace(release, "Unlock", "Lock", 1)
	again := slices.IndexFunc(stmts[index:], func(stmt ast.Stmt) bool { return p.file.Text(stmt) == retake })
	if again < 0 {
		return
	}
	p.emit("hold a lock", 2.6, p.file.Replace(stmts[index], ""), p.file.Replace(stmts[index+again], ""))
	splices := []program.Splice{p.file.Replace(stmts[index], "defer "+release), p.file.Replace(stmts[index+again], "")}
	for _, later := range stmts[index+again:] {
		if strings.TrimPrefix(p.file.Text(later), "defer ") == release {
			p.emit("hold a lock", 1.6, append(splices, p.file.Replace(later, ""))...)
			return
		}
	}
}
