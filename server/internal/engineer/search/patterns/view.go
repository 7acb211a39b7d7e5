package patterns

import (
	"cmp"
	"go/ast"
	"go/token"
	"go/types"
	"slices"
	"strings"

	"github.com/patchlane/patchlane/server/internal/engineer/search/program"
)

// term is a value that code can name at some point.
type term struct {
	option
	typ types.Type
	// root is the variable that it is reached from, if it is a local one.
	root types.Object
	// variable terms can be assigned to.
	variable, constant bool
}

// view is what can be named at some point. Points of a block that see the same names share one,
// and with it whatever has been worked out from it.
type view struct {
	// place is the first site to have this view.
	*place
	scope     *types.Scope
	pos       token.Pos
	terms     []term
	callables []callable
	fitting   map[types.Type][]term
	known     map[question][]option
}

type viewpoint struct {
	block  *program.Block
	file   *program.File
	newest types.Object
}

// question names a list of options that a view has made.
type question struct {
	kind, text string
	typ        types.Type
}

// remember makes a list once. Its callers must not change it.
func (v *view) remember(q question, answer func() []option) []option {
	options, known := v.known[q]
	if !known {
		options = answer()
		v.known[q] = options
	}
	return options
}

// viewAt returns the view from an expression of the site.
func (p *place) viewAt(pos token.Pos) *view {
	return p.viewFrom(p.file.Package.Types.Scope().Innermost(pos), pos)
}

func (p *place) viewFrom(scope *types.Scope, pos token.Pos) *view {
	key := viewpoint{block: p.site.Block, file: p.file}
	for s := scope; s != nil && s != p.info.Scopes[p.file.Syntax] && key.newest == nil; s = s.Parent() {
		for _, name := range s.Names() {
			if owner, object := s.LookupParent(name, pos); owner == s && (key.newest == nil || object.Pos() > key.newest.Pos()) {
				key.newest = object
			}
		}
	}
	if p.views[key] == nil {
		p.views[key] = p.look(scope, pos)
	}
	return p.views[key]
}

func (p *place) look(scope *types.Scope, pos token.Pos) *view {
	v := &view{place: p, scope: scope, pos: pos, fitting: map[types.Type][]term{}, known: map[question][]option{}}
	body := ""
	if p.site.Block != nil {
		body = p.file.Text(p.site.Block.Func.Body)
	}
	seen := map[string]bool{}
	add := func(t term) {
		if !seen[t.text] && t.typ != nil {
			seen[t.text] = true
			if t.cost > 0 && strings.Contains(body, t.text) {
				t.cost = max(0.2, t.cost-0.6)
			}
			v.terms = append(v.terms, t)
		}
	}
	top := p.file.Package.Types.Scope()
	for s := scope; s != nil && s != types.Universe; s = s.Parent() {
		for _, name := range s.Names() {
			object := s.Lookup(name)
			_, isVariable := object.(*types.Var)
			_, isConstant := object.(*types.Const)
			if !isVariable && !isConstant || !v.sees(object) {
				continue
			}
			t := term{option: option{text: name}, typ: object.Type(), root: object, variable: isVariable, constant: isConstant}
			if s == top {
				t.cost, t.root = 1.2-p.credit(object), nil
			} else if p.stock.uses[object] == 0 {
				t.cost = -0.7 // A parameter that nothing uses.
			}
			add(t)
		}
	}
	for _, t := range v.terms {
		if t.root != nil {
			for _, field := range p.fields(t.typ) {
				add(term{option: option{text: t.text + "." + field.Name(), cost: 0.9 - p.credit(field)}, typ: field.Type(), root: t.root, variable: true})
			}
		}
	}
	for _, t := range v.terms {
		if t.root != nil && hasLength(t.typ) {
			add(term{option: option{text: "len(" + t.text + ")", cost: max(t.cost, 0) + 1}, typ: types.Typ[types.Int], root: t.root})
		}
	}
	if p.site.Block != nil {
		for _, t := range v.written() {
			add(t)
		}
	}
	return v
}

func (v *view) sees(object types.Object) bool {
	if v.scope == nil {
		return false
	}
	_, found := v.scope.LookupParent(object.Name(), v.pos)
	return found == object
}

// written returns the short expressions of the function that mean the same here.
func (v *view) written() (terms []term) {
	for node := range ast.Preorder(v.site.Block.Func.Body) {
		cost := 1.0
		switch node.(type) {
		case *ast.SelectorExpr, *ast.IndexExpr, *ast.StarExpr:
		case *ast.CallExpr, *ast.SliceExpr:
			cost = 1.8
		default:
			continue
		}
		expr := node.(ast.Expr)
		value := v.info.Types[expr]
		if !value.IsValue() || expr.End()-expr.Pos() > 48 || is[*types.Tuple](value.Type) || is[*types.Signature](value.Type) {
			continue
		}
		locals := v.locals(expr)
		if slices.ContainsFunc(locals, func(name *ast.Ident) bool { return !v.sees(v.info.Uses[name]) }) {
			continue
		}
		t := term{option: option{text: v.file.Text(expr), cost: cost}, typ: value.Type, variable: value.Assignable(), constant: value.Value != nil}
		if len(locals) > 0 {
			t.root = v.info.Uses[locals[0]]
		}
		terms = append(terms, t)
	}
	return terms
}

// locals returns the uses within a node of local names that are declared outside it.
func (g *Generator) locals(node ast.Node) (names []*ast.Ident) {
	for inner := range ast.Preorder(node) {
		name, ok := inner.(*ast.Ident)
		if !ok {
			continue
		}
		switch object := g.program.Info.Uses[name].(type) {
		case *types.Var, *types.Const:
			isLocal := object.Parent() != nil && object.Pkg() != nil && object.Parent() != object.Pkg().Scope()
			if isLocal && (object.Pos() < node.Pos() || object.Pos() >= node.End()) {
				names = append(names, name)
			}
		}
	}
	return names
}

// fit returns the terms that can stand for a value of a type.
func (v *view) fit(want types.Type) []term {
	const most = 40
	terms, known := v.fitting[want]
	if !known {
		for _, t := range v.terms {
			if fits(t.typ, want) {
				if !types.Identical(types.Default(t.typ), want) {
					t.cost += 0.5
				}
				terms = append(terms, t)
			}
		}
		slices.SortStableFunc(terms, func(a, b term) int { return cmp.Compare(a.cost, b.cost) })
		terms = terms[:min(len(terms), most)]
		v.fitting[want] = terms
	}
	return terms
}

// akin returns the terms that fit, priced by how well they go with some other code.
func (v *view) akin(code string, want types.Type) []term {
	terms := slices.Clone(v.fit(want))
	for i, t := range terms {
		terms[i].cost = 0.6*t.cost + 1.3*(1-v.kin.affinity(code, t.text))
		if t.cost < 0 {
			terms[i].cost = min(terms[i].cost, t.cost) // What nothing uses can have no ties.
		} else if len(terms) <= 2 {
			terms[i].cost = min(terms[i].cost, 0.3) // The type has chosen.
		}
	}
	return terms
}

func fits(have, want types.Type) bool {
	if isAny(want) {
		return types.Identical(have, want)
	}
	return types.AssignableTo(have, want)
}

func isAny(typ types.Type) bool {
	open, ok := typ.Underlying().(*types.Interface)
	return ok && open.Empty()
}

// fields returns those of a struct, or of the one pointed to, that this package may name.
func (p *place) fields(typ types.Type) (fields []*types.Var) {
	if pointer, ok := typ.Underlying().(*types.Pointer); ok {
		typ = pointer.Elem()
	}
	if record, ok := typ.Underlying().(*types.Struct); ok {
		for field := range record.Fields() {
			if p.mayName(field) {
				fields = append(fields, field)
			}
		}
	}
	return fields
}

// credit is for using something of the module's that nothing uses.
func (p *place) credit(object types.Object) float64 {
	if !p.isOurs(object) {
		return 0
	}
	if field, ok := object.(*types.Var); ok && field.IsField() {
		if field.Pkg() == p.file.Package.Types && p.stock.uses[field] == 0 {
			return 1
		}
		return 0
	}
	return p.habits.credit(object.Name())
}

func (p *place) mayName(object types.Object) bool {
	return object.Name() != "_" && (object.Exported() || object.Pkg() == p.file.Package.Types)
}
