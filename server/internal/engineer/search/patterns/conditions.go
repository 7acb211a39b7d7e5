package patterns

import (
	"go/ast"
	"go/token"
	"go/types"
	"strings"
)

// condition negates a boolean expression, adds a clause to it or replaces it.
func (p *place) condition(expr ast.Expr, parent ast.Node) {
	self := optionOf(p.file, expr)
	if opposite, ok := map[string]string{"true": "false", "false": "true"}[self.text]; ok {
		p.replace("flip a boolean", 1.4, expr, parent, option{text: opposite})
		return
	}
	if _, negated := parent.(*ast.UnaryExpr); negated {
		return
	}
	switch expr.(type) {
	case *ast.UnaryExpr:
	case *ast.BinaryExpr:
		if isLogic(expr) {
			p.replace("negate a condition", 2.6, expr, parent, not(self))
		}
	default:
		p.replace("negate a condition", 1.5, expr, parent, not(self))
	}
	if !p.affords(2.6) {
		return
	}
	var clauses, others []option
	for _, test := range p.viewAt(expr.Pos()).conditions() {
		if strings.Contains(self.text, test.text) {
			continue
		}
		test.cost += 0.6 - 0.9*kinship(test.text, self.text)
		others = append(others, test)
		for _, op := range []token.Token{token.LAND, token.LOR} {
			if outer, chained := parent.(*ast.BinaryExpr); chained && outer.Op == op {
				continue // The whole chain has its turn.
			}
			if protects(test.text) {
				clauses = append(clauses, join(test, op, self))
			} else {
				clauses = append(clauses, join(self, op, test))
			}
		}
	}
	if isLogic(parent) {
		p.replace("add a clause", 3.7, expr, parent, family(clauses)...)
	} else {
		p.replace("add a clause", 2.6, expr, parent, family(clauses)...)
	}
	p.replace("replace a condition", 4.6, expr, parent, family(others)...)
}

// protects reports whether a test is of the kind that must come first, to keep the rest from panicking.
func protects(test string) bool {
	return strings.HasSuffix(test, "nil") || strings.Contains(test, "len(") || test == "ok" || test == "!ok"
}

// conditions returns the tests that can be made here: those that the package makes elsewhere,
// its predicates, and plain tests of the terms.
func (v *view) conditions() []option {
	return v.remember(question{kind: "conditions"}, v.gatherConditions)
}

func (v *view) gatherConditions() (tests []option) {
	for _, d := range v.stock.conditions {
		for _, o := range v.borrowExpression(d) {
			tests = append(tests, o.plus(0.3))
		}
	}
	for _, call := range v.calls(returns(func(typ types.Type) bool { return isBasic(typ, types.IsBoolean) })) {
		tests = append(tests, call.plus(0.3), not(call.plus(0.3)))
	}
	for _, t := range v.terms {
		if t.root != nil && !t.constant {
			t.cost = 0.6*t.cost + v.staleness(t)
			tests = append(append(tests, v.testsOf(t)...), v.comparisonsOf(t)...)
		}
	}
	return cheapest(tests)
}

// staleness prices a test of what the function has already tested or relied on.
func (v *view) staleness(t term) float64 {
	if v.site.Block == nil || t.root == nil || !canBeNil(t.typ) {
		return 0
	}
	if receiver := v.signature(v.site.Block.Func).Recv(); receiver != nil && t.text == receiver.Name() {
		return 1.5
	}
	since := v.file.Source[min(v.file.Offset(t.root.Pos()), v.file.Offset(v.pos)):v.file.Offset(v.pos)]
	assigned := max(strings.LastIndex(since, t.text+" = "), strings.LastIndex(since, t.text+" := "))
	if strings.Contains(since, t.text+".") || strings.LastIndex(since, t.text+" != nil") > assigned {
		return 1.5
	}
	return 0
}

func (v *view) testsOf(t term) (tests []option) {
	against := func(text string, cost float64, ops ...token.Token) {
		for _, op := range ops {
			tests = append(tests, join(t.option, op, option{text: text, cost: cost}))
		}
	}
	switch {
	case isBasic(t.typ, types.IsBoolean):
		tests = append(tests, t.plus(0.2), not(t.plus(0.2)))
	case isBasic(t.typ, types.IsString):
		against(`""`, 0.8, token.EQL, token.NEQ)
	case strings.HasPrefix(t.text, "len("):
		against("0", 0.2, token.EQL, token.GTR)
	case isBasic(t.typ, types.IsNumeric):
		against("0", 0.7, token.LEQ, token.LSS, token.EQL, token.GTR)
		against("0", 1.3, token.GEQ, token.NEQ)
	case is[*types.Slice](t.typ):
		against("nil", 1.8, token.EQL, token.NEQ)
	case canBeNil(t.typ):
		against("nil", 0.5, token.EQL, token.NEQ)
	}
	if table, ok := t.typ.Underlying().(*types.Map); ok && isBasic(table.Elem(), types.IsBoolean) {
		for _, key := range v.akin(t.text, table.Key()) {
			lookup := option{text: t.text + "[" + key.text + "]", cost: t.cost + key.cost}
			tests = append(tests, lookup, not(lookup))
		}
	}
	return tests
}

func (v *view) comparisonsOf(t term) (tests []option) {
	if !types.Comparable(t.typ) || isBasic(t.typ, types.IsBoolean) || isError(t.typ) {
		return nil
	}
	ops := comparisons[:2]
	if isBasic(t.typ, types.IsNumeric) {
		ops = comparisons
	}
	for _, other := range v.akin(t.text, t.typ) {
		// Of two variables, one order is enough.
		if other.text == t.text || other.root != nil && !other.constant && other.text < t.text {
			continue
		}
		for _, op := range ops {
			tests = append(tests, join(t.option, op, other.plus(0.3)))
		}
	}
	return tests
}
