// Package patterns writes the candidate repairs of a site and prices them. Every ingredient comes
// from the module's own source, never from its tests, so no edit can name a test's values.
package patterns

import (
	"cmp"
	"go/ast"
	"go/token"
	"go/types"
	"math"
	"slices"
	"strconv"

	"github.com/patchlane/patchlane/server/internal/engineer/search/program"
)

// Generator makes edits for one type-checked program.
type Generator struct {
	program *program.Program
	habits  *habits
	kin     *kin
	conduct *conduct
	stocks  map[*program.Package]*stock
	views   map[viewpoint]*view
}

// New reads the habits of the packages, which must have been type-checked.
func New(p *program.Program, packages map[*program.Package]bool) *Generator {
	g := &Generator{
		program: p,
		habits:  readHabits(packages),
		kin:     &kin{pairs: map[[2]string]bool{}, updates: map[update]bool{}},
		conduct: newConduct(),
		stocks:  map[*program.Package]*stock{},
		views:   map[viewpoint]*view{},
	}
	for _, site := range p.Sites {
		if !packages[site.File.Package] {
			continue
		}
		site.Walk(func(node, _ ast.Node) { g.kin.note(p.Info, node) })
		if site.Block != nil {
			g.conduct.note(p.Info, site)
		}
	}
	return g
}

// Edits returns the site's edits that cost no more than ceiling. Most of them type-check, and
// Program.Check says which.
func (g *Generator) Edits(site *program.Site, ceiling float64) []*program.Edit {
	pkg := site.File.Package
	if g.stocks[pkg] == nil {
		g.stocks[pkg] = g.takeStock(pkg)
	}
	p := &place{Generator: g, site: site, file: site.File, info: g.program.Info, stock: g.stocks[pkg], ceiling: ceiling}
	site.Walk(func(node, parent ast.Node) {
		if expr, ok := node.(ast.Expr); ok {
			p.expression(expr, parent)
		} else {
			p.statement(node)
		}
	})
	if block := site.Block; block != nil {
		p.insertions(site.Index)
		if site.Node != nil {
			p.rearrange()
			if site.Index == len(block.Stmts)-1 && !leaves(block.Stmts[site.Index]) {
				p.insertions(site.Index + 1)
			}
		}
	}
	return p.distinct()
}

// distinct keeps the cheapest of the edits that write the same code.
func (p *place) distinct() []*program.Edit {
	if p.site.Node == nil {
		return p.edits
	}
	from, to := p.file.Span(p.site.Node)
	slices.SortStableFunc(p.edits, func(a, b *program.Edit) int { return cmp.Compare(a.Cost, b.Cost) })
	seen := map[string]bool{}
	return slices.DeleteFunc(p.edits, func(edit *program.Edit) bool {
		if len(edit.Splices) > 1 {
			return false
		}
		splice := edit.Splices[0]
		code := strconv.Itoa(splice.From) + splice.Text
		if !splice.Statements {
			code = p.file.Spliced(from, to, edit.Splices)
		}
		repeated := seen[code]
		seen[code] = true
		return repeated
	})
}

// place is the making of one site's edits.
type place struct {
	*Generator
	site    *program.Site
	file    *program.File
	info    *types.Info
	stock   *stock
	ceiling float64
	edits   []*program.Edit
}

// option is a piece of code with its cost.
type option struct {
	text string
	cost float64
	// binds is the precedence of its outermost operator, and zero where it needs no parentheses.
	binds int
}

// mostOptions bounds each family of edits at each place.
const mostOptions = 120

func cheaper(a, b option) int {
	if a.cost != b.cost {
		return cmp.Compare(a.cost, b.cost)
	}
	return cmp.Compare(a.text, b.text)
}

// cheapest keeps the cheapest options, once each.
func cheapest(options []option) []option {
	options = slices.Clone(options)
	slices.SortFunc(options, cheaper)
	kept, seen := make([]option, 0, min(len(options), mostOptions)), map[string]bool{}
	for _, o := range options {
		if !seen[o.text] && len(kept) < mostOptions {
			seen[o.text], kept = true, append(kept, o)
		}
	}
	return kept
}

// family charges each option for the others' being there: one of a hundred guesses says less than
// one of two.
func family(options []option) []option {
	options = cheapest(options)
	mass := 0.0
	for _, o := range options {
		mass += math.Exp(-max(o.cost, 0))
	}
	for i := range options {
		options[i].cost += 0.4 * math.Log(max(mass, 1))
	}
	return options
}

func (p *place) emit(pattern string, cost float64, splices ...program.Splice) {
	if !p.affords(cost) {
		return
	}
	if cost += p.habits.surprise(splices); cost <= p.ceiling {
		p.edits = append(p.edits, &program.Edit{Site: p.site, Splices: splices, Pattern: pattern, Cost: cost})
	}
}

// affords reports whether a family that starts at this cost is worth making.
func (p *place) affords(cost float64) bool { return cost-mostCredit <= p.ceiling }

// replace offers each option in node's place, in parentheses where parent needs them.
func (p *place) replace(pattern string, cost float64, node, parent ast.Node, options ...option) {
	old := p.file.Text(node)
	for _, o := range options {
		if o.text != old && p.affords(cost+o.cost) {
			p.emit(pattern, cost+o.cost, p.file.Replace(node, o.within(needs(node, parent))))
		}
	}
}

func (p *place) token(at token.Pos, old token.Token, text string) program.Splice {
	from := p.file.Offset(at)
	return program.Splice{File: p.file, From: from, To: from + len(old.String()), Text: text}
}

func (p *place) addAt(at token.Pos, text string) program.Splice {
	return program.Splice{File: p.file, From: p.file.Offset(at), To: p.file.Offset(at), Text: text}
}

// needs returns the least precedence that can stand bare in node's place.
func needs(node, parent ast.Node) int {
	switch parent := parent.(type) {
	case *ast.BinaryExpr:
		if node == parent.Y && parent.Op != token.LAND && parent.Op != token.LOR {
			return parent.Op.Precedence() + 1
		}
		return parent.Op.Precedence()
	case *ast.UnaryExpr, *ast.StarExpr, *ast.SelectorExpr:
		return token.UnaryPrec
	}
	return token.LowestPrec
}

func (o option) within(precedence int) string {
	if o.binds != 0 && o.binds < precedence {
		return "(" + o.text + ")"
	}
	return o.text
}

func optionOf(file *program.File, expr ast.Expr) option {
	o := option{text: file.Text(expr)}
	if binary, ok := expr.(*ast.BinaryExpr); ok {
		o.binds = binary.Op.Precedence()
	}
	return o
}

func (o option) plus(cost float64) option {
	o.cost += cost
	return o
}

// join writes x op y, at the sum of their costs.
func join(x option, op token.Token, y option) option {
	right := op.Precedence() + 1
	if op == token.LAND || op == token.LOR {
		right--
	}
	return option{x.within(op.Precedence()) + " " + op.String() + " " + y.within(right), x.cost + y.cost, op.Precedence()}
}

func not(o option) option { return option{text: "!" + o.within(token.UnaryPrec), cost: o.cost} }

// leaves reports whether control is taken never to pass beyond a statement.
func leaves(stmt ast.Stmt) bool {
	last := func(stmts []ast.Stmt) bool { return len(stmts) > 0 && leaves(stmts[len(stmts)-1]) }
	switch stmt := stmt.(type) {
	case *ast.ReturnStmt, *ast.BranchStmt:
		return true
	case *ast.BlockStmt:
		return last(stmt.List)
	case *ast.IfStmt:
		return leaves(stmt.Body) && leaves(stmt.Else)
	case *ast.ExprStmt:
		return calleeName(stmt.X) == "panic"
	}
	return false
}

// calleeName returns the bare name that an expression calls, or "".
func calleeName(expr ast.Expr) string {
	if call, ok := expr.(*ast.CallExpr); ok {
		switch fun := call.Fun.(type) {
		case *ast.Ident:
			return fun.Name
		case *ast.SelectorExpr:
			return fun.Sel.Name
		}
	}
	return ""
}
