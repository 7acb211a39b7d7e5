package patterns

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"
	"strings"
)

// extend adds what a value may lack: a term, a sign, a copy or a pass through some function.
func (p *place) extend(expr ast.Expr, parent ast.Node, typ types.Type) {
	self, v := optionOf(p.file, expr), p.viewAt(expr.Pos())
	if outer, ok := parent.(*ast.BinaryExpr); ok && (outer.Op == token.ADD || outer.Op == token.SUB) {
		self.cost = 1 // The sum as a whole has its turn too.
	}
	if !p.affords(2.6) {
		return
	}
	var terms []option
	if isBasic(typ, types.IsNumeric) {
		one := option{text: "1"}
		if isBasic(typ, types.IsInteger) {
			p.replace("adjust by one", 2.6, expr, parent, join(self, token.ADD, one), join(self, token.SUB, one))
		}
		p.replace("negate a number", 3.6, expr, parent, option{text: "-" + self.within(token.UnaryPrec)})
		for _, t := range v.akin(self.text, typ) {
			if t.text != self.text && p.affords(3+self.cost+t.cost) {
				terms = append(terms, join(self, token.ADD, t.option), join(self, token.SUB, t.option), join(self, token.MUL, t.plus(0.8)),
					join(self, token.QUO, t.plus(1)), join(self, token.REM, t.plus(1.2)), join(t.plus(1.2), token.SUB, self),
					option{text: "min(" + self.text + ", " + t.text + ")", cost: self.cost + t.cost + 1.5},
					option{text: "max(" + self.text + ", " + t.text + ")", cost: self.cost + t.cost + 1.5})
			}
		}
	}
	if isBasic(typ, types.IsString) {
		for _, t := range v.akin(self.text, typ) {
			terms = append(terms, join(self, token.ADD, t.plus(0.5)), join(t.plus(0.5), token.ADD, self))
		}
	}
	p.replace("add a missing term", 3, expr, parent, family(terms)...)
	if is[*types.Slice](typ) || isBasic(typ, types.IsString) {
		whole := self.within(token.UnaryPrec)
		parts := []option{{text: whole + "[1:]", cost: 0.5}, {text: whole + "[:len(" + whole + ")-1]", cost: 1}}
		for _, t := range v.fit(types.Typ[types.Int]) {
			if t.root != nil && t.text != "len("+whole+")" {
				parts = append(parts, option{text: whole + "[:" + t.text + "]", cost: t.cost}, option{text: whole + "[" + t.text + ":]", cost: t.cost})
			}
		}
		p.replace("add a bound", 3.8, expr, parent, family(parts)...)
	}
	if is[*types.Slice](typ) {
		if spelled, ok := p.program.Spell(p.file, expr.Pos(), typ); ok {
			p.replace("copy a slice", 4, expr, parent, option{text: "append(" + spelled + "(nil), " + self.text + "...)"})
		}
	}
	p.replace("pass a value through an existing function", 3.5, expr, parent, family(v.filters(self, typ))...)
}

// filters writes the calls that take a value and give back another of its type.
func (v *view) filters(value option, typ types.Type) []option {
	return v.remember(question{"filters", value.text, typ}, func() []option { return v.gatherFilters(option{text: value.text}, typ) })
}

func (v *view) gatherFilters(value option, typ types.Type) (options []option) {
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
	return cheapest(options)
}

// surround puts an expression inside a larger one that the file has elsewhere, or makes it the
// index of something in view.
func (p *place) surround(expr ast.Expr, parent ast.Node, typ types.Type) {
	v, self := p.viewAt(expr.Pos()), p.file.Text(expr)
	formulas := v.remember(question{kind: "formulas", typ: typ}, func() (formulas []option) {
		for _, d := range p.stock.formulas {
			if d.site.File == p.file && types.Identical(p.info.TypeOf(d.node.(ast.Expr)), typ) {
				formulas = append(formulas, v.borrowExpression(d)...)
			}
		}
		return cheapest(formulas)
	})
	var options []option
	for _, formula := range formulas {
		if strings.Contains(formula.text, self) && slices.Contains(tokenize(formula.text), tokenize(self)[0]) {
			options = append(options, formula)
		}
	}
	for _, t := range v.terms {
		if key, element := indexing(t.typ); t.root != nil && key != nil && types.Identical(key, typ) && types.AssignableTo(element, typ) {
			options = append(options, option{text: t.text + "[" + self + "]", cost: t.cost})
		}
	}
	p.replace("complete an expression", 3.4, expr, parent, family(options)...)
}

func indexing(typ types.Type) (key, element types.Type) {
	switch container := typ.Underlying().(type) {
	case *types.Slice:
		return types.Typ[types.Int], container.Elem()
	case *types.Map:
		return container.Key(), container.Elem()
	}
	return nil, nil
}
