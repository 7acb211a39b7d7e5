package patterns

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"
)

// expression offers the edits of one expression, leaving its operands to their own turns.
func (p *place) expression(expr ast.Expr, parent ast.Node) {
	value, known := p.info.Types[expr]
	if !known || value.IsType() || value.IsBuiltin() && !isCallee(expr, parent) {
		return
	}
	switch expr := expr.(type) {
	case *ast.BinaryExpr:
		p.binary(expr, parent)
	case *ast.UnaryExpr:
		p.unary(expr, parent)
	case *ast.BasicLit:
		p.literal(expr, parent)
	case *ast.CallExpr:
		p.invocation(expr, parent)
	case *ast.SliceExpr:
		p.bounds(expr, parent)
	case *ast.CompositeLit:
		p.composite(expr)
	case *ast.ParenExpr:
		if _, grouped := parent.(*ast.BinaryExpr); grouped {
			p.replace("regroup an expression", 3, expr, parent, option{text: p.file.Text(expr.X)})
		}
		return
	}
	if isCallee(expr, parent) {
		p.callee(expr, parent)
		return
	}
	if _, alone := parent.(*ast.ExprStmt); alone || !value.IsValue() || is[*types.Tuple](value.Type) {
		return
	}
	p.substitute(expr, parent, value)
	if isAssigned(expr, parent) || isSelected(parent) {
		return
	}
	if isBasic(value.Type, types.IsBoolean) {
		p.condition(expr, parent)
		return
	}
	p.surround(expr, parent, types.Default(value.Type))
	if value.Value == nil {
		p.extend(expr, parent, value.Type)
	}
}

func isCallee(expr ast.Expr, parent ast.Node) bool {
	call, ok := parent.(*ast.CallExpr)
	return ok && call.Fun == expr
}

func isSelected(parent ast.Node) bool {
	_, ok := parent.(*ast.SelectorExpr)
	return ok
}

// role returns the name and the type, where known, that an expression's place asks for.
func (p *place) role(expr ast.Expr, parent ast.Node) (string, types.Type) {
	switch parent := parent.(type) {
	case *ast.CallExpr:
		signature, ok := p.info.TypeOf(parent.Fun).(*types.Signature)
		if i := slices.Index(parent.Args, expr); ok && i >= 0 && i < signature.Params().Len() && !signature.Variadic() {
			return signature.Params().At(i).Name(), signature.Params().At(i).Type()
		}
	case *ast.KeyValueExpr:
		if expr == parent.Value {
			return p.file.Text(parent.Key), nil
		}
	case *ast.AssignStmt:
		if i := slices.Index(parent.Rhs, expr); i >= 0 {
			return lastName(p.file.Text(parent.Lhs[i])), p.info.TypeOf(parent.Lhs[i])
		}
		return lastName(p.file.Text(parent.Rhs[0])), nil
	case *ast.BinaryExpr:
		if expr == parent.X {
			return lastName(p.file.Text(parent.Y)), nil
		}
		return lastName(p.file.Text(parent.X)), nil
	case *ast.ReturnStmt:
		if results := p.signature(p.site.Block.Func).Results(); results.Len() == len(parent.Results) {
			result := results.At(slices.Index(parent.Results, expr))
			return result.Name(), result.Type()
		}
	}
	return "", nil
}

// substitute puts another value of the same type in an expression's place.
func (p *place) substitute(expr ast.Expr, parent ast.Node, value types.TypeAndValue) {
	old, typ := p.file.Text(expr), value.Type
	name, wanted := p.role(expr, parent)
	if value.IsNil() || wanted != nil && is[*types.Interface](wanted) && !isAny(wanted) {
		typ = wanted
	}
	if typ == nil {
		return
	}
	cost := 2.0
	switch expr.(type) {
	case *ast.Ident, *ast.SelectorExpr:
	case *ast.BasicLit:
		cost = 3
	default:
		cost = 4.5 // It throws away a computation.
	}
	if isBasic(typ, types.IsBoolean) && value.Value != nil {
		cost = 3
	}
	v := p.viewAt(expr.Pos())
	var options []option
	for _, t := range slices.Concat(v.fit(types.Default(typ)), p.siblings(expr, typ), v.ofOtherTypes(expr, parent)) {
		if isAssigned(expr, parent) && !t.variable || t.text == old || p.repeats(t.text, parent) {
			continue
		}
		if t.constant && value.Value != nil || t.root == nil && p.isGlobal(expr) {
			t.cost -= 0.8
		} else if t.constant {
			t.cost += 0.8
		}
		options = append(options, t.plus(0.7*(kinship(name, old)-p.kin.affinity(name, t.text))+0.2-0.6*kinship(old, t.text)))
	}
	p.replace("use another value", cost, expr, parent, family(options)...)
	if !isAssigned(expr, parent) && !isSelected(parent) && value.Value == nil && !isBasic(typ, types.IsBoolean) {
		p.replace("use a zero value", cost+2, expr, parent, option{text: p.zero(typ)})
	}
}

// ofOtherTypes returns the variables that would do where the type hardly matters: in a comparison
// with nil, or as an argument of any type.
func (v *view) ofOtherTypes(expr ast.Expr, parent ast.Node) (terms []term) {
	accept := func(types.Type) bool { return false }
	switch parent := parent.(type) {
	case *ast.BinaryExpr:
		if expr == parent.X && v.info.Types[parent.Y].IsNil() {
			accept = canBeNil
		}
	case *ast.CallExpr:
		if signature, ok := v.info.TypeOf(parent.Fun).(*types.Signature); ok && signature.Params().Len() > 0 {
			wanted := signature.Params().At(min(slices.Index(parent.Args, expr), signature.Params().Len()-1)).Type()
			if rest, variadic := wanted.(*types.Slice); variadic {
				wanted = rest.Elem()
			}
			accept = func(types.Type) bool { return isAny(wanted) }
		}
	}
	for _, t := range v.terms {
		if t.root != nil && t.variable && accept(t.typ) {
			t.cost += 0.7
			terms = append(terms, t)
		}
	}
	return terms
}

// repeats reports whether a value would meet itself, as in x == x or x = x.
func (p *place) repeats(text string, parent ast.Node) bool {
	switch parent := parent.(type) {
	case *ast.BinaryExpr:
		return parent.Op != token.MUL && (text == p.file.Text(parent.X) || text == p.file.Text(parent.Y))
	case *ast.AssignStmt:
		return len(parent.Lhs) == 1 && (text == p.file.Text(parent.Lhs[0]) || text == p.file.Text(parent.Rhs[0]))
	}
	return false
}

func (p *place) isGlobal(expr ast.Expr) bool {
	if selector, ok := expr.(*ast.SelectorExpr); ok {
		expr = selector.Sel
	}
	name, _ := expr.(*ast.Ident)
	object := p.info.Uses[name]
	return object != nil && object.Pkg() != nil && object.Parent() == object.Pkg().Scope()
}

// siblings returns the other fields of x.f, or the other values of the package in pkg.V.
func (p *place) siblings(expr ast.Expr, typ types.Type) (terms []term) {
	selector, ok := expr.(*ast.SelectorExpr)
	if !ok {
		return nil
	}
	for _, member := range p.members(selector) {
		_, constant := member.(*types.Const)
		if _, variable := member.(*types.Var); (variable || constant) && fits(member.Type(), types.Default(typ)) {
			text := p.file.Text(selector.X) + "." + member.Name()
			terms = append(terms, term{option: option{text: text, cost: 0.2 - p.credit(member)/2}, typ: member.Type(), variable: variable, constant: constant})
		}
	}
	return terms
}

// members returns whatever else could follow a selector's dot.
func (p *place) members(selector *ast.SelectorExpr) (members []types.Object) {
	name, _ := selector.X.(*ast.Ident)
	if imported, ok := p.info.Uses[name].(*types.PkgName); ok {
		scope := imported.Imported().Scope()
		for _, member := range scope.Names() {
			members = append(members, scope.Lookup(member))
		}
	} else if typ := p.info.TypeOf(selector.X); typ != nil {
		for _, field := range p.fields(typ) {
			members = append(members, field)
		}
		for _, method := range p.methods(typ) {
			members = append(members, method)
		}
	}
	return slices.DeleteFunc(members, func(member types.Object) bool { return !p.mayName(member) })
}
