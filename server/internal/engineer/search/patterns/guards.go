package patterns

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"
	"strings"

	"github.com/patchlane/patchlane/server/internal/engineer/search/program"
)

func guard(header, exit string) string { return "if " + header + " {\n" + exit + "\n}" }

// guardCalls writes calls of the module's checks that pass their errors on.
func (v *view) guardCalls() (options []option) {
	exits := v.failures("err")
	for _, c := range v.functions() {
		results := c.signature.Results()
		if results.Len() == 0 || !isError(results.At(results.Len()-1).Type()) {
			continue
		}
		receive := strings.Repeat("_, ", results.Len()-1) + "err := "
		for _, call := range v.call(c, -1, option{}) {
			for _, exit := range exits {
				cost := call.cost + exit.cost + c.weight + float64(results.Len()-1)
				options = append(options, option{text: guard(receive+call.text+"; err != nil", exit.text), cost: cost})
			}
		}
	}
	for _, t := range v.terms {
		if isError(t.typ) && t.root != nil && t.variable {
			for _, exit := range v.failures(t.text) {
				options = append(options, option{text: guard(t.text+" != nil", exit.text), cost: t.cost + exit.cost + v.staleness(t)})
			}
		}
	}
	return options
}

// failures writes the ways in which the function can give up with an error: as it does elsewhere,
// or else as functions like it do.
func (v *view) failures(err string) (options []option) {
	fn := v.site.Block.Func
	signature := v.signature(fn)
	if results := signature.Results(); results.Len() > 0 && isError(results.At(results.Len()-1).Type()) {
		return []option{{text: "return " + strings.Join(append(v.failingValues(), err), ", ")}}
	}
	for _, d := range v.stock.guards {
		stmt := d.node.(*ast.IfStmt)
		tested, body := v.testedError(stmt), stmt.Body.List
		if tested == nil || !types.Identical(v.signature(d.site.Block.Func).Results(), signature.Results()) {
			continue
		}
		handler := &donor{d.site, stmt.Body, v.locals(stmt.Body)}
		passes := slices.ContainsFunc(handler.locals, func(name *ast.Ident) bool { return v.info.Uses[name] == tested })
		for _, o := range v.borrow(handler, body[0].Pos(), body[len(body)-1].End(), map[types.Object]string{tested: err}) {
			if !passes {
				o.cost++
			}
			options = append(options, o)
		}
	}
	options = cheapest(options)
	return options[:min(len(options), 3)]
}

// testedError returns the variable of an `if err != nil`.
func (p *place) testedError(stmt *ast.IfStmt) types.Object {
	if test, ok := stmt.Cond.(*ast.BinaryExpr); ok && test.Op == token.NEQ && p.info.Types[test.Y].IsNil() {
		if name, ok := test.X.(*ast.Ident); ok && isError(p.info.TypeOf(name)) {
			return p.info.Uses[name]
		}
	}
	return nil
}

// failingValues writes the results that go with an error, or with false.
func (v *view) failingValues() (values []string) {
	results := v.signature(v.site.Block.Func).Results()
	for i := range results.Len() - 1 {
		values = append(values, v.zero(results.At(i).Type()))
	}
	return values
}

// exits writes the ways to leave when a test fails.
func (v *view) exits() (options []option) {
	fn := v.site.Block.Func
	for _, t := range v.sentinels() {
		for _, exit := range v.failures(t.text) {
			options = append(options, exit.plus(t.cost))
		}
	}
	for _, d := range v.stock.guards {
		if stmt := d.node.(*ast.IfStmt); d.site.Block.Func == fn && v.testedError(stmt) == nil {
			body := stmt.Body.List
			for _, o := range v.borrow(&donor{d.site, stmt.Body, v.locals(stmt.Body)}, body[0].Pos(), body[len(body)-1].End(), nil) {
				options = append(options, o.plus(0.7))
			}
		}
	}
	return cheapest(append(options, v.jumps()...))
}

// sentinels returns the error values that this package and the module's others declare.
func (v *view) sentinels() (options []option) {
	for _, t := range v.fit(types.Universe.Lookup("error").Type()) {
		if t.root == nil && t.variable {
			options = append(options, t.plus(-0.6))
		}
	}
	for _, spec := range v.file.Syntax.Imports {
		name := v.info.PkgNameOf(spec)
		if name == nil || v.program.Package(name.Imported().Path()) == nil {
			continue
		}
		for _, member := range name.Imported().Scope().Names() {
			if object, ok := name.Imported().Scope().Lookup(member).(*types.Var); ok && object.Exported() && isError(object.Type()) {
				options = append(options, option{text: name.Name() + "." + member, cost: 0.8 - v.credit(object)})
			}
		}
	}
	return options
}

// jumps writes the plain ways out of the block.
func (v *view) jumps() (options []option) {
	results := v.signature(v.site.Block.Func).Results()
	if results.Len() == 0 {
		options = append(options, option{text: "return", cost: 0.6})
	} else {
		last, before := results.At(results.Len()-1).Type(), v.failingValues()
		values := append(v.values("", last), option{text: v.zero(last), cost: 0.2})
		for _, value := range values {
			options = append(options, option{text: "return " + strings.Join(append(slices.Clone(before), value.text), ", "), cost: 0.6 + max(value.cost, 0)})
		}
	}
	if inLoop(v.site.Block) {
		options = append(options, option{text: "continue", cost: 0.4}, option{text: "break", cost: 0.7})
	}
	return options
}

func inLoop(block *program.Block) bool {
	for ; block.Parent != nil; block = block.Parent.Block {
		switch block.Parent.Node.(type) {
		case *ast.ForStmt, *ast.RangeStmt, *ast.LabeledStmt:
			return true
		}
	}
	return false
}

// newGuards pairs the tests that can be made here with the ways to leave.
func (v *view) newGuards() (options []option) {
	const mostExits = 8
	exits := v.exits()
	tests := slices.Clone(v.conditions())
	for _, t := range v.terms {
		if table, ok := t.typ.Underlying().(*types.Map); ok {
			for _, key := range v.akin(t.text, table.Key()) {
				lookup, cost := "_, ok := "+t.text+"["+key.text+"]; ", 0.3+t.cost+key.cost
				tests = append(tests, option{text: lookup + "ok", cost: cost}, option{text: lookup + "!ok", cost: cost})
			}
		}
	}
	for _, exit := range exits[:min(len(exits), mostExits)] {
		reason := strings.TrimPrefix(lastName(exit.text[strings.LastIndexByte(exit.text, ' ')+1:]), "Err")
		for _, test := range tests {
			options = append(options, option{text: guard(test.text, exit.text), cost: test.cost + exit.cost - 0.8*kinship(reason, test.text)})
		}
	}
	return options
}

// borrowedGuards writes the guards of functions with other results, leaving as this one must.
func (v *view) borrowedGuards() (options []option) {
	for _, d := range v.stock.guards {
		stmt := d.node.(*ast.IfStmt)
		exit, ok := stmt.Body.List[0].(*ast.ReturnStmt)
		if !ok || len(exit.Results) == 0 || v.testedError(stmt) != nil {
			continue
		}
		err := exit.Results[len(exit.Results)-1]
		if !isError(v.info.TypeOf(err)) {
			continue
		}
		for _, header := range v.borrow(d, stmt.If+token.Pos(len("if ")), stmt.Cond.End(), nil) {
			for _, value := range v.borrow(d, err.Pos(), err.End(), nil) {
				for _, failure := range v.failures(value.text) {
					options = append(options, option{text: guard(header.text, failure.text), cost: header.cost + value.cost/2 + failure.cost})
				}
			}
		}
	}
	return options
}

// droppedError checks an error that a statement throws away.
func (p *place) droppedError() {
	const pattern = "check a dropped error"
	v := p.viewAt(p.site.Pos())
	switch stmt := p.site.Node.(type) {
	case *ast.ExprStmt:
		if isError(p.info.TypeOf(stmt.X)) {
			for _, exit := range v.failures("err") {
				p.emit(pattern, 1.5+exit.cost, p.file.Replace(stmt, guard("err := "+p.file.Text(stmt)+"; err != nil", exit.text)))
			}
		}
	case *ast.AssignStmt:
		last, typ := stmt.Lhs[len(stmt.Lhs)-1], p.info.TypeOf(stmt.Rhs[0])
		if tuple, ok := typ.(*types.Tuple); ok {
			typ = tuple.At(tuple.Len() - 1).Type()
		}
		if p.file.Text(last) != "_" || typ == nil {
			return
		}
		after := func(header string, exit option) program.Splice {
			return p.file.Insertion(p.site.Block, p.site.Index+1, guard(header, exit.text))
		}
		switch {
		case isError(typ) && len(stmt.Lhs) == 1:
			for _, exit := range v.failures("err") {
				p.emit(pattern, 1+exit.cost, p.file.Replace(stmt, guard("err := "+p.file.Text(stmt.Rhs[0])+"; err != nil", exit.text)))
			}
		case isError(typ):
			for _, exit := range v.failures("err") {
				p.emit(pattern, 1+exit.cost, p.file.Replace(last, "err"), after("err != nil", exit))
			}
		case isBasic(typ, types.IsBoolean):
			for _, exit := range family(v.exits()) {
				p.emit("check a dropped result", 1.8+exit.cost, p.file.Replace(last, "ok"), after("!ok", exit))
			}
		}
	}
}
