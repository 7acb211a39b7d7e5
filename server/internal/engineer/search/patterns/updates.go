package patterns

import (
	"go/token"
	"go/types"
	"slices"
	"strings"
)

// effects writes calls that are made for what they do.
func (v *view) effects() (options []option) {
	for _, call := range v.calls(func(results *types.Tuple) bool { return results.Len() == 0 }) {
		options = append(options, call, option{text: "defer " + call.text, cost: call.cost + 1.5})
	}
	for _, call := range v.calls(func(results *types.Tuple) bool { return results.Len() > 0 }) {
		if strings.HasSuffix(call.text, ".Close()") {
			options = append(options, option{text: "defer " + call.text, cost: call.cost - 0.5})
		}
		options = append(options, call.plus(1.5))
	}
	return options
}

// updates writes assignments to what is in view.
func (v *view) updates() (options []option) {
	for _, t := range v.terms {
		if !t.variable || t.root == nil && (isError(t.typ) || !v.stock.written[v.file.Package.Types.Scope().Lookup(t.text)]) {
			continue // A package-level variable that nothing assigns to is meant as a constant.
		}
		t.cost = v.mutability(t)
		add := func(text string, cost float64) { options = append(options, option{text: text, cost: t.cost + cost}) }
		// usual is the credit for changing it in a way that the module does elsewhere, or the reverse.
		usual := func(ops ...token.Token) float64 {
			if slices.ContainsFunc(ops, func(op token.Token) bool { return v.kin.updates[update{lastName(t.text), op}] }) {
				return 0.8
			}
			return 0
		}
		sums := usual(token.ADD_ASSIGN, token.SUB_ASSIGN)
		for _, value := range v.values(t.text, t.typ) {
			if value.text == t.text {
				continue
			}
			add(t.text+" = "+value.text, value.cost+0.2)
			if isBasic(t.typ, types.IsNumeric) {
				add(t.text+" += "+value.text, value.cost+0.4-sums)
				add(t.text+" -= "+value.text, value.cost+0.6-sums)
			}
		}
		add(t.text+" = "+v.zero(t.typ), 0.8)
		if isBasic(t.typ, types.IsInteger) {
			add(t.text+"++", 0.2-usual(token.INC))
			add(t.text+"--", 0.5-usual(token.INC))
		}
		for _, call := range v.filters(option{text: t.text}, t.typ) {
			add(t.text+" = "+call.text, call.cost+0.6)
		}
		switch container := t.typ.Underlying().(type) {
		case *types.Slice:
			for _, element := range v.fit(container.Elem()) {
				add(t.text+" = append("+t.text+", "+element.text+")", element.cost)
			}
			add(t.text+" = "+t.text+"[1:]", 1.2)
			add(t.text+" = "+t.text+"[:0]", 1.4)
			add(t.text+" = "+t.text+"[:len("+t.text+")-1]", 1.4)
		case *types.Map:
			v.mapUpdates(t, container, add)
		}
	}
	return options
}

func (v *view) mapUpdates(t term, table *types.Map, add func(string, float64)) {
	for _, key := range v.akin(t.text, table.Key()) {
		entry := t.text + "[" + key.text + "]"
		add("delete("+t.text+", "+key.text+")", key.cost)
		for _, value := range v.values(t.text, table.Elem()) {
			add(entry+" = "+value.text, key.cost+value.cost-0.4)
			if isBasic(table.Elem(), types.IsNumeric) {
				add(entry+" += "+value.text, key.cost+value.cost-0.2)
				add(entry+" -= "+value.text, key.cost+value.cost)
			}
		}
		if isBasic(table.Elem(), types.IsInteger) {
			add(entry+"++", key.cost+0.2)
		} else if is[*types.Struct](table.Elem()) {
			add(entry+" = "+v.zero(table.Elem()), key.cost+0.6)
		}
	}
}

// mutability prices a term as the target of a missing update. The likeliest is a field that
// nothing assigns to any more, and the least likely a parameter.
func (v *view) mutability(t term) float64 {
	if t.root == nil {
		return 0.6
	}
	for _, field := range v.fields(t.root.Type()) {
		if t.text == t.root.Name()+"."+field.Name() {
			if v.isOurs(field) && !v.stock.written[field] && isBasic(t.typ, types.IsNumeric|types.IsBoolean) {
				return -0.4
			}
			return 0.1
		}
	}
	if t.text == t.root.Name() && t.root.Pos() < v.site.Block.Func.Body.Pos() && !v.stock.written[t.root] && !is[*types.Map](t.typ) {
		return 1
	}
	return max(t.cost, 0)
}

// locks writes the taking of a lock for the rest of the function.
func (v *view) locks() (options []option) {
	for _, c := range v.functions() {
		for lock, unlock := range map[string]string{".Lock": ".Unlock", ".RLock": ".RUnlock"} {
			if holder, ok := strings.CutSuffix(c.text, lock); ok && !inLoop(v.site.Block) {
				options = append(options, option{text: c.text + "()\ndefer " + holder + unlock + "()", cost: float64(len(lock) - len(".Lock"))})
			}
		}
	}
	return options
}
