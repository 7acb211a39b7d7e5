package patterns

import (
	"cmp"
	"go/ast"
	"go/token"
	"go/types"
	"math"
	"slices"

	"github.com/patchlane/patchlane/server/internal/engineer/search/program"
)

// stock is the code of a package that may be borrowed for another place in it.
type stock struct {
	statements, conditions, formulas []*donor
	// guards are the if statements that leave.
	guards []*donor
	uses   map[types.Object]int
	// written holds the fields that something assigns to.
	written map[types.Object]bool
	members map[types.Type][]*types.Func
}

// donor is a piece of code with the local names that it takes from around it.
type donor struct {
	site   *program.Site
	node   ast.Node
	locals []*ast.Ident
}

// longestDonor is in bytes.
const longestDonor = 240

func (g *Generator) takeStock(pkg *program.Package) *stock {
	s := &stock{uses: map[types.Object]int{}, written: map[types.Object]bool{}, members: map[types.Type][]*types.Func{}}
	for _, file := range pkg.Files {
		for _, site := range file.Sites {
			site.Walk(func(node, parent ast.Node) {
				s.noteUse(g.program.Info, node, parent)
				if site.Block == nil || node.End()-node.Pos() > longestDonor {
					return
				}
				keep := func(into *[]*donor) { *into = append(*into, &donor{site, node, g.locals(node)}) }
				switch {
				case isGuard(node):
					keep(&s.guards)
					keep(&s.statements)
				case parent == nil && isMovable(node):
					keep(&s.statements)
				case isTest(node, parent):
					keep(&s.conditions)
				case isFormula(node) && g.program.Info.Types[node.(ast.Expr)].IsValue():
					keep(&s.formulas)
				}
			})
		}
	}
	return s
}

func (s *stock) noteUse(info *types.Info, node, parent ast.Node) {
	if name, ok := node.(*ast.Ident); ok {
		s.uses[info.Uses[name]]++
	}
	if !isAssigned(node, parent) {
		return
	}
	switch target := node.(type) {
	case *ast.Ident:
		s.written[info.Uses[target]] = true
	case *ast.SelectorExpr:
		s.written[info.Uses[target.Sel]] = true
	case *ast.IndexExpr:
		if selector, ok := target.X.(*ast.SelectorExpr); ok {
			s.written[info.Uses[selector.Sel]] = true
		}
	}
}

func isAssigned(node, parent ast.Node) bool {
	switch parent := parent.(type) {
	case *ast.AssignStmt:
		return node.Pos() < parent.TokPos
	case *ast.IncDecStmt:
		return true
	}
	return false
}

func isGuard(node ast.Node) bool {
	guard, ok := node.(*ast.IfStmt)
	return ok && guard.Else == nil && leaves(guard.Body)
}

// isMovable reports whether a statement can stand elsewhere, as it neither declares nor leaves.
func isMovable(node ast.Node) bool {
	stmt, ok := node.(ast.Stmt)
	return ok && !program.Declares(stmt) && !leaves(stmt)
}

func isFormula(node ast.Node) bool {
	const longest = 64
	switch node.(type) {
	case *ast.BinaryExpr, *ast.CallExpr, *ast.IndexExpr, *ast.SliceExpr:
		return node.End()-node.Pos() <= longest
	}
	return false
}

func isLogic(node ast.Node) bool {
	binary, ok := node.(*ast.BinaryExpr)
	return ok && (binary.Op == token.LAND || binary.Op == token.LOR)
}

// isTest reports whether a node is a condition or one of its clauses.
func isTest(node, parent ast.Node) bool {
	switch parent := parent.(type) {
	case *ast.IfStmt:
		return node == parent.Cond
	case *ast.ForStmt:
		return node == parent.Cond
	}
	return isLogic(parent)
}

// borrow writes a donor's source between two positions with names that this view has. Names in
// fixed get the text given there.
func (v *view) borrow(d *donor, from, to token.Pos, fixed map[types.Object]string) []option {
	type binding struct {
		cost    float64
		splices []program.Splice
		taken   []string
	}
	const mostBindings = 4
	file := d.site.File
	bindings := []binding{{cost: v.distance(d.site)}}
	var bound []types.Object
	for _, name := range d.locals {
		object := v.info.Uses[name]
		if name.Pos() < from || name.Pos() >= to || slices.Contains(bound, object) {
			continue
		}
		bound = append(bound, object)
		var next []binding
		for _, stand := range v.standIns(object, fixed) {
			for _, b := range bindings {
				if slices.Contains(b.taken, stand.text) {
					continue
				}
				splices := slices.Clone(b.splices)
				for _, use := range d.locals {
					if v.info.Uses[use] == object {
						splices = append(splices, file.Replace(use, stand.text))
					}
				}
				next = append(next, binding{b.cost + stand.cost, splices, append(slices.Clone(b.taken), stand.text)})
			}
		}
		if len(next) == 0 {
			return nil
		}
		slices.SortStableFunc(next, func(a, b binding) int { return cmp.Compare(a.cost, b.cost) })
		bindings = next[:min(len(next), mostBindings)]
	}
	var options []option
	for _, b := range bindings {
		options = append(options, option{text: file.Spliced(file.Offset(from), file.Offset(to), b.splices), cost: b.cost})
	}
	return options
}

func (v *view) borrowExpression(d *donor) []option {
	options := v.borrow(d, d.node.Pos(), d.node.End(), nil)
	for i := range options {
		options[i].binds = optionOf(d.site.File, d.node.(ast.Expr)).binds
	}
	return options
}

func (v *view) standIns(object types.Object, fixed map[types.Object]string) (options []option) {
	if text, ok := fixed[object]; ok {
		return []option{{text: text}}
	}
	for _, t := range v.fit(object.Type()) {
		switch {
		case t.text == object.Name():
			options = append(options, option{text: t.text})
		case t.root != nil:
			options = append(options, option{text: t.text, cost: 1.2 + t.cost - 0.8*kinship(object.Name(), t.text)})
		}
	}
	return options
}

// distance prices how far a donor lies from the site.
func (p *place) distance(other *program.Site) float64 {
	switch {
	case p.site.Block != nil && other.Block.Func == p.site.Block.Func:
		return 0
	case other.File == p.file:
		return 0.2 + 0.05*math.Log1p(math.Abs(float64(other.ID-p.site.ID)))
	}
	return 0.6
}
