package patterns

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"
	"strings"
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
	} else if value.Value == nil {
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
	if value.IsNil() || wanted != nil && isError(wanted) {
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
	for _, t := range slices.Concat(v.fit(types.Default(typ)), p.siblings(expr, typ)) {
		if isAssigned(expr, parent) && !t.variable || t.text == old || p.repeats(t.text, parent) {
			continue
		}
		if t.constant && value.Value != nil || t.root == nil && p.isGlobal(expr) {
			t.cost -= 0.8
		} else if t.constant {
			t.cost += 0.8
		}
		options = append(options, t.plus(0.8*(kinship(name, old)-kinship(name, t.text))-0.6*kinship(old, t.text)))
	}
	p.replace("use another value", cost, expr, parent, family(options)...)
	if !isAssigned(expr, parent) && !isSelected(parent) && value.Value == nil && !isBasic(typ, types.IsBoolean) {
		p.replace("use a zero value", cost+2, expr, parent, option{text: p.zero(typ)})
	}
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

// extend adds what a value may lack: a term, a sign, a copy or a pass through some function.
func (p *place) extend(expr ast.Expr, parent ast.Node, typ types.Type) {
	self, v := optionOf(p.file, expr), p.viewAt(expr.Pos())
	if outer, ok := parent.(*ast.BinaryExpr); ok && (outer.Op == token.ADD || outer.Op == token.SUB) {
		self.cost = 1 // The sum as a whole has its turn too.
	}
	var terms []option
	if isBasic(typ, types.IsNumeric) {
		one := option{text: "1"}
		if isBasic(typ, types.IsInteger) {
			p.replace("adjust by one", 2.6, expr, parent, join(self, token.ADD, one), join(self, token.SUB, one))
		}
		p.replace("negate a number", 3.6, expr, parent, option{text: "-" + self.within(token.UnaryPrec)})
		for _, t := range v.fit(typ) {
			if t.text != self.text {
				terms = append(terms, join(self, token.ADD, t.option), join(self, token.SUB, t.option), join(self, token.MUL, t.plus(0.8)),
					join(self, token.QUO, t.plus(1)), join(self, token.REM, t.plus(1.2)), join(t.plus(1.2), token.SUB, self),
					option{text: "min(" + self.text + ", " + t.text + ")", cost: self.cost + t.cost + 1.5},
					option{text: "max(" + self.text + ", " + t.text + ")", cost: self.cost + t.cost + 1.5})
			}
		}
	}
	if isBasic(typ, types.IsString) {
		for _, t := range v.fit(typ) {
			terms = append(terms, join(self, token.ADD, t.plus(0.5)), join(t.plus(0.5), token.ADD, self))
		}
	}
	p.replace("add a missing term", 3.4, expr, parent, family(terms)...)
	if is[*types.Slice](typ) || isBasic(typ, types.IsString) {
		p.replace("add a bound", 4.4, expr, parent, option{text: self.within(token.UnaryPrec) + "[1:]"})
	}
	if is[*types.Slice](typ) {
		if spelled, ok := p.program.Spell(p.file, expr.Pos(), typ); ok {
			p.replace("copy a slice", 4, expr, parent, option{text: "append(" + spelled + "(nil), " + self.text + "...)"})
		}
	}
	p.replace("pass a value through an existing function", 3.2, expr, parent, family(v.filters(self, typ))...)
}

// filters writes the calls that take a value and give back another of its type.
func (v *view) filters(value option, typ types.Type) (options []option) {
	same := func(other types.Type) bool { return types.Identical(other, typ) }
	for _, c := range v.functions() {
		if !returns(same)(c.signature.Results()) {
			continue
		}
		if strings.HasPrefix(c.text, value.text+".") {
			options = append(options, v.call(c, -1, option{})...)
		}
		for i := range c.signature.Params().Len() {
			if same(c.signature.Params().At(i).Type()) {
				options = append(options, v.call(c, i, value)...)
			}
		}
	}
	return options
}
