package patterns

import (
	"go/ast"
	"go/token"
	"go/types"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

var numberInProse = regexp.MustCompile(`\b\d+(?:\.\d+)?\b`)

func (p *place) literal(lit *ast.BasicLit, parent ast.Node) {
	var options []option
	if n, err := strconv.ParseInt(lit.Value, 0, 64); err == nil && lit.Kind == token.INT {
		write := func(n int64, cost float64) option {
			if strings.HasPrefix(lit.Value, "0x") && n >= 0 {
				return option{text: "0x" + strconv.FormatInt(n, 16), cost: cost}
			}
			return option{text: strconv.FormatInt(n, 10), cost: cost}
		}
		p.replace("change a constant", 1.9, lit, parent, write(n+1, 0), write(n-1, 0))
		options = append(options, write(0, -0.3), write(1, -0.3), write(2, 0.3), write(-n, 0.5), write(n*2, 0.7), write(n*10, 0.5), write(n*100, 1))
		for small := range int64(11) {
			options = append(options, write(small, 1.8))
		}
		for _, divisor := range []int64{2, 10, 100} {
			if n%divisor == 0 {
				options = append(options, write(n/divisor, 0.6))
			}
		}
	}
	options = append(options, p.nearbyLiterals(lit)...)
	if lit.Kind == token.STRING {
		options = append(options, option{text: `""`, cost: 1})
	}
	p.replace("change a constant", 2.6, lit, parent, family(options)...)
}

// nearbyLiterals returns the file's other literals of the kind, and the numbers that the
// declaration's comments give.
func (p *place) nearbyLiterals(lit *ast.BasicLit) (options []option) {
	for _, site := range p.file.Sites {
		site.Walk(func(node, _ ast.Node) {
			if other, ok := node.(*ast.BasicLit); ok && (other.Kind == token.STRING) == (lit.Kind == token.STRING) && len(other.Value) <= 80 {
				cost := 1.0
				if site.Owner() == p.site.Owner() {
					cost = 0.3
				}
				if strings.Contains(other.Value, " ") != strings.Contains(lit.Value, " ") || len(other.Value) > 24 {
					cost += 0.8 // Prose is seldom mistaken for a key, or for other prose.
				}
				if other.Kind != lit.Kind {
					cost += 0.8
				}
				options = append(options, option{text: other.Value, cost: cost})
			}
		})
	}
	if lit.Kind != token.INT && lit.Kind != token.FLOAT {
		return options
	}
	from := p.site.Pos()
	if p.site.Block != nil {
		from = p.site.Block.Func.Decl.Pos()
	}
	line := func(pos token.Pos) int { return p.file.Line(p.file.Offset(pos)) }
	for _, comment := range p.file.Syntax.Comments {
		if line(comment.End()) >= line(from)-1 && line(comment.Pos()) <= line(lit.Pos()) {
			for _, number := range numberInProse.FindAllString(comment.Text(), -1) {
				options = append(options, option{text: number, cost: -1})
			}
		}
	}
	return options
}

// callee calls another function of the same signature.
func (p *place) callee(expr ast.Expr, parent ast.Node) {
	old, typ := p.file.Text(expr), p.info.TypeOf(expr)
	if opposite, ok := map[string]string{"min": "max", "max": "min", "len": "cap", "cap": "len"}[old]; ok {
		p.replace("call another function", 2.2, expr, parent, option{text: opposite})
	}
	var options []option
	offer := func(text string, other types.Type) {
		if is[*types.Signature](other) && types.Identical(other, typ) {
			options = append(options, option{text: text, cost: 0.8 - kinship(lastName(old), lastName(text)) - p.habits.credit(lastName(text))/2})
		}
	}
	if selector, ok := expr.(*ast.SelectorExpr); ok {
		for _, member := range p.members(selector) {
			offer(p.file.Text(selector.X)+"."+member.Name(), member.Type())
		}
		for _, c := range p.viewAt(expr.Pos()).functions() {
			if strings.HasSuffix(c.text, "."+selector.Sel.Name) {
				options = append(options, option{text: c.text, cost: 0.3 + c.cost})
			}
		}
	} else {
		for _, c := range p.viewAt(expr.Pos()).functions() {
			offer(c.text, c.signature)
		}
	}
	p.replace("call another function", 2, expr, parent, family(options)...)
}

func (p *place) invocation(call *ast.CallExpr, parent ast.Node) {
	p.swapPairs("swap arguments", call.Args)
	typ := p.info.TypeOf(call)
	if _, alone := parent.(*ast.ExprStmt); alone || typ == nil {
		return
	}
	for _, argument := range call.Args {
		if value := p.info.Types[argument]; value.Type != nil && value.Value == nil && types.Identical(value.Type, typ) {
			p.replace("drop a call", 4.5, call, parent, optionOf(p.file, argument))
		}
	}
	same := func(other types.Type) bool { return types.Identical(other, typ) }
	if v := p.viewAt(call.Pos()); p.affords(4.6) {
		calls := v.remember(question{kind: "calls", typ: typ}, func() []option { return family(v.calls(returns(same))) })
		p.replace("reuse an existing function", 4.6, call, parent, calls...)
	}
}

// swapPairs exchanges any two of the expressions that have one type.
func (p *place) swapPairs(pattern string, exprs []ast.Expr) {
	const longestList = 8
	if len(exprs) > longestList {
		return
	}
	for i, a := range exprs {
		for _, b := range exprs[i+1:] {
			first, second := p.info.TypeOf(a), p.info.TypeOf(b)
			if first == nil || second == nil || p.file.Text(a) == p.file.Text(b) {
				continue
			}
			cost := 1.8
			if !types.Identical(first, second) {
				cost = 3.5 // Both may be passed as interfaces.
			}
			p.emit(pattern, cost, p.file.Replace(a, p.file.Text(b)), p.file.Replace(b, p.file.Text(a)))
		}
	}
}

func (p *place) bounds(slice *ast.SliceExpr, parent ast.Node) {
	if slice.Slice3 {
		return
	}
	text := func(bound ast.Expr) string {
		if bound == nil {
			return ""
		}
		return p.file.Text(bound)
	}
	write := func(low, high string, cost float64) option {
		return option{text: p.file.Text(slice.X) + "[" + low + ":" + high + "]", cost: cost}
	}
	low, high := text(slice.Low), text(slice.High)
	options := []option{write(high, low, 0), write(low, "", 1), write("", high, 1), {text: p.file.Text(slice.X), cost: 1.5}}
	for _, t := range append(slices.Clone(p.viewAt(slice.Pos()).fit(types.Typ[types.Int])), term{option: option{text: "1"}}) {
		if low == "" {
			options = append(options, write(t.text, high, t.cost+0.5))
		}
		if high == "" {
			options = append(options, write(low, t.text, t.cost+0.5))
		}
	}
	p.replace("change a bound", 2.8, slice, parent, family(options)...)
}

// composite sets a field that a struct literal leaves out, or exchanges two of its values.
func (p *place) composite(lit *ast.CompositeLit) {
	var values []ast.Expr
	given := map[string]bool{}
	for _, element := range lit.Elts {
		if pair, ok := element.(*ast.KeyValueExpr); ok {
			given[p.file.Text(pair.Key)], element = true, pair.Value
		}
		values = append(values, element)
	}
	p.swapPairs("swap values", values)
	if len(given) != len(lit.Elts) {
		return
	}
	at, before := lit.Lbrace+1, ""
	if len(lit.Elts) > 0 {
		at, before = lit.Elts[len(lit.Elts)-1].End(), ", "
		if strings.Contains(p.file.Source[p.file.Offset(at):p.file.Offset(lit.Rbrace)], "\n") {
			before = ",\n"
		}
	}
	var options []option
	for _, field := range p.fields(p.info.TypeOf(lit)) {
		if !given[field.Name()] {
			for _, value := range p.viewAt(lit.Pos()).values(field.Name(), field.Type()) {
				options = append(options, option{text: before + field.Name() + ": " + value.text, cost: value.cost})
			}
		}
	}
	for _, o := range family(options) {
		p.emit("set a missing field", 3+o.cost, p.addAt(at, o.text))
	}
}

// values returns what something of that name and type might be set to.
func (v *view) values(name string, typ types.Type) (options []option) {
	for _, t := range v.akin(name, typ) {
		options = append(options, t.plus(-0.2))
	}
	switch {
	case isBasic(typ, types.IsBoolean):
		options = append(options, option{text: "true"})
	case is[*types.Map](typ):
		if spelled, ok := v.program.Spell(v.file, v.pos, typ); ok {
			options = append(options, option{text: spelled + "{}", cost: 0.5})
		}
	}
	return options
}
