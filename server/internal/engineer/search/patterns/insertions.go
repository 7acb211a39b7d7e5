package patterns

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"
	"strings"
)

// insertions offers the statements that may be missing before the block's statement at index.
func (p *place) insertions(index int) {
	block := p.site.Block
	pos := block.Open
	if index > 0 {
		pos = block.Stmts[index-1].End()
	}
	v := p.viewFrom(p.file.Package.Types.Scope().Innermost(block.Open), pos)
	gap := p.gapAt(index)
	insert := func(pattern string, cost float64, options func() []option) {
		if !p.affords(cost + gap.cost - orphanCredit("")) {
			return
		}
		for _, o := range v.remember(question{kind: pattern}, func() []option { return family(options()) }) {
			if p.affords(cost + o.cost + gap.cost) {
				p.emit(pattern, cost+o.cost+gap.price(o.text), p.file.Insertion(block, index, o.text))
			}
		}
	}
	insert("call an existing check", 2.4, v.guardCalls)
	insert("repeat a statement from elsewhere", 3.9, v.borrowedStatements)
	insert("repeat a check from elsewhere", 3, v.borrowedGuards)
	insert("add a check", 3.1, v.newGuards)
	insert("add a missing call", 3.8, v.effects)
	insert("add a missing update", 2.9, v.updates)
	insert("take a lock", 3, v.locks)
	if index == len(block.Stmts) && block.Parent != nil {
		insert("add a missing exit", 2.4, v.exits)
	}
}

// gap is a point between two statements, judged as a home for a new one.
type gap struct {
	cost  float64
	depth int
	// before holds the earlier statements of the block, latest first.
	before []neighbour
	// checksAhead counts the guards that follow it in the block.
	checksAhead int
	// holdsLock means that leaving here would leave a lock taken.
	holdsLock bool
	// shared is the cost of a check that would bind all of the function's callers.
	shared float64
	// inert holds the names that the next statement touches, if all that it does is assign.
	inert   []string
	present map[string]bool
}

type neighbour struct {
	declared []string
	counts   bool
}

func (p *place) gapAt(index int) *gap {
	block := p.site.Block
	g := &gap{present: map[string]bool{}}
	for outer := block; outer.Parent != nil; outer = outer.Parent.Block {
		g.depth++
	}
	if len(block.Stmts) == 0 {
		g.cost = -2 // People seldom write an empty block.
	}
	for i, stmt := range block.Stmts {
		g.present[squeeze(p.file.Text(stmt))] = true
		name := statementCall(stmt)
		_, deferred := stmt.(*ast.DeferStmt)
		switch {
		case i >= index:
			if (name == "Lock" || name == "RLock") && !deferred {
				g.cost = 1.2 // What the new statement touches may need that lock.
			}
			if isGuard(stmt) {
				g.checksAhead++
			}
		case name == "Lock" || name == "RLock":
			g.holdsLock = true
		case name == "Unlock" || name == "RUnlock":
			g.holdsLock = false
		}
		if i < index {
			g.before = slices.Insert(g.before, 0, neighbour{p.declared(stmt), !deferred && !p.belongsToPrevious(i)})
		}
	}
	if p.stock.uses[p.info.Defs[declaredName(block.Func)]] > 1 && declaredName(block.Func) != nil {
		g.shared = 1.1
	}
	if index < len(block.Stmts) {
		g.inert = p.assignsOnly(block.Stmts[index])
	}
	if p.belongsToPrevious(index) {
		g.cost += 1.5
	}
	return g
}

// assignsOnly returns the fields and variables of an assignment that calls nothing.
func (p *place) assignsOnly(stmt ast.Stmt) (names []string) {
	switch stmt.(type) {
	case *ast.AssignStmt, *ast.IncDecStmt:
	default:
		return nil
	}
	words := tokenize(p.file.Text(stmt))
	for i, word := range words {
		if word == "(" {
			return nil
		}
		if token.IsIdentifier(word) && (i+1 == len(words) || words[i+1] != ".") {
			names = append(names, word)
		}
	}
	return names
}

// belongsToPrevious reports whether a statement checks or undoes the one before it.
func (p *place) belongsToPrevious(index int) bool {
	stmts := p.site.Block.Stmts
	if index == 0 || index == len(stmts) {
		return false
	}
	switch stmt := stmts[index].(type) {
	case *ast.DeferStmt:
		return true
	case *ast.IfStmt:
		previous, ok := stmts[index-1].(*ast.AssignStmt)
		return ok && len(previous.Lhs) > 1 && isGuard(stmt) &&
			slices.Contains(tokenize(p.file.Text(stmt.Cond)), p.file.Text(previous.Lhs[len(previous.Lhs)-1]))
	}
	return false
}

func (p *place) declared(stmt ast.Stmt) (names []string) {
	if assign, ok := stmt.(*ast.AssignStmt); ok {
		for _, target := range assign.Lhs {
			names = append(names, p.file.Text(target))
		}
	}
	return names
}

// price favours a check as soon as what it tests is known, and a change once all checks are past.
func (g *gap) price(text string) float64 {
	cost, words := g.cost, tokenize(text)
	if g.present[squeeze(text)] {
		cost += 2
	}
	if !strings.HasPrefix(text, "if ") && !strings.Contains(text, "defer ") {
		if g.inert != nil && !slices.ContainsFunc(g.inert, func(word string) bool { return slices.Contains(words, word) }) {
			cost += 1.2 // It would do the same one statement later.
		}
		return cost + min(0.35*float64(g.checksAhead), 1.2)
	}
	if g.holdsLock && strings.Contains(text, "return") && !strings.Contains(text, "Unlock") {
		cost += 2
	}
	late := 0.0
	if strings.Contains(text, "err := ") {
		words = slices.DeleteFunc(words, func(word string) bool { return word == "err" })
	}
	for _, earlier := range g.before {
		if slices.ContainsFunc(earlier.declared, func(name string) bool { return name != "_" && slices.Contains(words, name) }) {
			break
		}
		if earlier.counts {
			late = max(late+0.2, 0.6)
		}
	}
	return cost + min(late, 1.6) + 0.3*float64(min(g.depth, 2)) + g.shared
}

func squeeze(code string) string { return strings.Join(strings.Fields(code), "") }

func statementCall(stmt ast.Node) string {
	switch stmt := stmt.(type) {
	case *ast.ExprStmt:
		return calleeName(stmt.X)
	case *ast.DeferStmt:
		return calleeName(stmt.Call)
	}
	return ""
}

func (v *view) borrowedStatements() (options []option) {
	results := v.signature(v.site.Block.Func).Results()
	for _, d := range v.stock.statements {
		if isGuard(d.node) && !types.Identical(v.signature(d.site.Block.Func).Results(), results) {
			continue
		}
		options = append(options, v.borrow(d, d.node.Pos(), d.node.End(), nil)...)
	}
	return options
}
