package patterns

import (
	"cmp"
	"go/ast"
	"go/types"
	"slices"
	"strings"

	"golang.org/x/tools/go/types/typeutil"

	"github.com/patchlane/patchlane/server/internal/engineer/search/program"
)

// callable is a function, or a method of some term, that a view can call.
type callable struct {
	option
	signature *types.Signature
	weight    float64
}

// standardHelpers are the standard functions whose absence is a well-known bug.
var standardHelpers = map[string][]string{
	"strings":       {"TrimSpace", "ToLower", "ToUpper"},
	"html":          {"EscapeString"},
	"net/url":       {"PathEscape", "QueryEscape"},
	"path":          {"Clean", "Base"},
	"path/filepath": {"Clean", "Base", "IsLocal"},
	"math":          {"Abs", "Round", "Floor", "Ceil", "IsNaN"},
}

func (v *view) functions() []callable {
	if v.callables != nil {
		return v.callables
	}
	v.callables = []callable{}
	add := func(prefix string, object types.Object, cost float64) {
		function, ok := object.(*types.Func)
		if !ok || !v.mayName(function) || v.site.Block != nil && function == v.info.Defs[declaredName(v.site.Block.Func)] {
			return
		}
		if name := function.Name(); prefix != "" || name != "main" && name != "init" {
			v.callables = append(v.callables, callable{option{text: prefix + name, cost: cost - v.credit(function)}, function.Signature(), v.conduct.weight(function)})
		}
	}
	top := v.file.Package.Types.Scope()
	for _, name := range top.Names() {
		add("", top.Lookup(name), 0)
	}
	for _, t := range v.terms {
		if t.root == nil && !t.variable {
			continue
		}
		for _, method := range v.methods(t.typ) {
			cost := max(t.cost, 0) * 0.7
			if !v.isOurs(method) {
				cost += 0.8 + float64(method.Signature().Params().Len())
				if t.root == nil || method.Signature().Params().Len() > 1 {
					continue
				}
			}
			add(t.text+".", method, cost)
		}
	}
	imports := v.info.Scopes[v.file.Syntax]
	for _, name := range imports.Names() {
		imported, ok := imports.Lookup(name).(*types.PkgName)
		if !ok {
			continue
		}
		scope := imported.Imported().Scope()
		members, cost := standardHelpers[imported.Imported().Path()], 1.0
		if v.program.Package(imported.Imported().Path()) != nil {
			members, cost = scope.Names(), 0.3
		}
		if !imported.Pos().IsValid() {
			cost += 0.7 // The file does not import it yet.
		}
		for _, member := range members {
			add(name+".", scope.Lookup(member), cost)
		}
	}
	const most = 250
	slices.SortStableFunc(v.callables, func(a, b callable) int { return cmp.Compare(a.cost, b.cost) })
	v.callables = v.callables[:min(len(v.callables), most)]
	return v.callables
}

func (p *place) isOurs(object types.Object) bool {
	return object.Pkg() != nil && p.program.Package(object.Pkg().Path()) != nil
}

func (p *place) methods(typ types.Type) []*types.Func {
	methods, known := p.stock.members[typ]
	if !known {
		for _, selection := range typeutil.IntuitiveMethodSet(typ, nil) {
			methods = append(methods, selection.Obj().(*types.Func))
		}
		p.stock.members[typ] = methods
	}
	return methods
}

// calls writes the likeliest calls of the functions whose results are as wanted.
func (v *view) calls(wanted func(results *types.Tuple) bool) (options []option) {
	for _, c := range v.functions() {
		if wanted(c.signature.Results()) {
			options = append(options, v.call(c, -1, option{})...)
		}
	}
	return options
}

// call fills in a function's arguments. The one at index given, if any, is argument.
func (v *view) call(c callable, given int, argument option) (options []option) {
	type partial struct {
		cost      float64
		arguments []string
	}
	const mostCalls = 8
	partials := []partial{{cost: c.cost}}
	parameters := c.signature.Params()
	for i := range parameters.Len() {
		if c.signature.Variadic() && i == parameters.Len()-1 {
			break
		}
		choices := []option{argument}
		if i != given {
			parameter := parameters.At(i)
			choices = v.remember(question{"arguments", parameter.Name(), parameter.Type()}, func() []option { return v.arguments(parameter) })
		}
		var next []partial
		for _, choice := range choices {
			for _, p := range partials {
				if !slices.Contains(p.arguments, choice.text) {
					next = append(next, partial{p.cost + choice.cost, append(slices.Clip(p.arguments), choice.text)})
				}
			}
		}
		slices.SortStableFunc(next, func(a, b partial) int { return cmp.Compare(a.cost, b.cost) })
		partials = next[:min(len(next), mostCalls)]
	}
	for _, p := range partials {
		options = append(options, option{text: c.text + "(" + strings.Join(p.arguments, ", ") + ")", cost: p.cost})
	}
	return options
}

func (v *view) arguments(parameter *types.Var) (options []option) {
	price := func(t term) float64 { return 0.9 + 0.5*t.cost - 0.9*v.kin.affinity(parameter.Name(), t.text) }
	for _, t := range v.fit(parameter.Type()) {
		options = append(options, option{text: t.text, cost: price(t)})
	}
	for _, t := range v.terms {
		if pointer, ok := parameter.Type().(*types.Pointer); ok && t.variable && types.Identical(pointer.Elem(), t.typ) {
			options = append(options, option{text: "&" + t.text, cost: 0.3 + price(t)})
		}
		if pointer, ok := t.typ.(*types.Pointer); ok && types.Identical(pointer.Elem(), parameter.Type()) {
			options = append(options, option{text: "*" + t.text, cost: 0.3 + price(t)})
		}
	}
	// An argument that has no rival is no guess.
	if len(options) == 1 {
		options[0].cost = min(options[0].cost, 0.1)
	}
	const most = 6
	options = cheapest(options)
	return options[:min(len(options), most)]
}

func returns(accept func(types.Type) bool) func(*types.Tuple) bool {
	return func(results *types.Tuple) bool { return results.Len() == 1 && accept(results.At(0).Type()) }
}

// signature returns that of the function that the site is in.
func (p *place) signature(fn *program.Func) *types.Signature {
	typ := p.info.TypeOf(fn.Type)
	if name := declaredName(fn); name != nil && p.info.Defs[name] != nil {
		typ = p.info.Defs[name].Type()
	}
	if signature, ok := typ.(*types.Signature); ok {
		return signature
	}
	return types.NewSignatureType(nil, nil, nil, nil, nil, false)
}

// declaredName returns nil for a function literal.
func declaredName(fn *program.Func) *ast.Ident {
	if decl, ok := fn.Decl.(*ast.FuncDecl); ok && decl.Type == fn.Type {
		return decl.Name
	}
	return nil
}
