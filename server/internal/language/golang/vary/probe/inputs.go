package probe

import (
	"fmt"
	"reflect"
	"strconv"
	"strings"

	"github.com/patchlane/patchlane/server/internal/language/golang/vary/probe/wire"
)

// Bounds on the inputs of one call.
const (
	mostInputs   = 40
	mostElements = 6
	longestList  = 64
	longestText  = 4096
	deepestInput = 5
)

// varyArguments returns the arguments to call with, and keeps them as operands.
func (c *call) varyArguments(args []reflect.Value, variadic bool) []reflect.Value {
	for i, arg := range args {
		given := c.argument(i, arg)
		if !variadic || i < len(args)-1 || c.site.Spread {
			c.vary(&given, strconv.Itoa(i))
			args[i], c.args = given.value, append(c.args, given)
			continue
		}
		// The rest are one list, and each keeps its own source text wherever it moves to.
		order := positions(arg.Len())
		if arg.Len() > 0 && given.Vary >= wire.Plain {
			id := strconv.Itoa(i) + "..."
			if to, ok := c.offer(id, id, given.Label, value{"list", order}, nil); ok {
				order, c.trial.recording = to.Text, true
			}
		}
		rest := reflect.Zero(arg.Type())
		for _, at := range readPositions(order, arg.Len()) {
			element := c.argument(i+at, arg.Index(at))
			c.vary(&element, strconv.Itoa(i+at))
			rest, c.args = reflect.Append(rest, element.value), append(c.args, element)
		}
		args[i] = rest
	}
	return args
}

func (c *call) argument(index int, v reflect.Value) operand {
	if index >= len(c.site.Args) {
		return operand{Operand: wire.Operand{Source: "_", Call: wire.NoSite, From: wire.NoSite}, index: -1, value: v}
	}
	return operand{Operand: c.site.Args[index], index: index, value: v}
}

// vary offers an operand's inputs, and reports whether the trial changed one.
func (c *call) vary(o *operand, id string) bool {
	if o.Vary == wire.Nothing || !c.wanted() {
		return false
	}
	if varied, ok := c.walk(o.value, place{id: id, slot: id, label: o.Label, vary: o.Vary}); ok {
		o.value, o.varied, c.trial.recording = varied, true, true
	}
	return o.varied
}

func (c *call) wanted() bool {
	for _, change := range c.trial.Changes {
		if change.Nth == c.nth && strings.HasPrefix(change.Site, c.site.ID+"#") {
			return true
		}
	}
	return len(c.trial.Changes) == 0
}

// offer records an input, and returns what the trial has for it or else the input itself.
func (c *call) offer(id, slot, label string, is value, choices []string) (to value, changed bool) {
	site := c.site.ID + "#" + id
	if len(c.trial.Changes) == 0 && len(c.inputs) < mostInputs {
		c.inputs = append(c.inputs, object{"site": site, "nth": c.nth, "slot": c.site.Name + "#" + slot, "label": label, "value": is, "choices": choices})
	}
	for _, change := range c.trial.Changes {
		if change.Site == site && change.Nth == c.nth {
			return change.To, true
		}
	}
	return is, false
}

// place is where a value lies in an operand.
type place struct {
	id, slot, label string
	depth           int
	vary            wire.Vary
}

func (p place) inside(id, slot, label string) place {
	return place{p.id + id, p.slot + slot, label, p.depth + 1, p.vary}
}

// walk returns a copy of v with the trial's changes, if there are any. It shares what is unchanged.
func (c *call) walk(v reflect.Value, at place) (reflect.Value, bool) {
	if is, fixed, ok := plainValue(v); ok {
		if at.vary == wire.Text && is.Kind != "string" && is.Kind != "bytes" {
			return v, false
		}
		if to, ok := c.offer(at.id, at.slot, at.label, is, nil); ok {
			return fromValue(v.Type(), to, fixed)
		}
		return v, false
	}
	if v.Kind() == reflect.Interface && !v.IsNil() {
		return c.walk(v.Elem(), at)
	}
	if at.vary != wire.Parts || at.depth > deepestInput {
		return v, false
	}
	switch v.Kind() {
	case reflect.Pointer:
		if !v.IsNil() {
			varied, changed := c.walk(v.Elem(), at.inside("", "", at.label))
			if changed {
				return copyOf(varied).Addr(), true
			}
		}
	case reflect.Struct:
		return c.walkStruct(v, at)
	case reflect.Slice:
		return c.walkSlice(v, at)
	case reflect.Map:
		return c.walkMap(v, at)
	}
	return v, false
}

func (c *call) walkStruct(v reflect.Value, at place) (_ reflect.Value, changed bool) {
	for i := 0; i < v.NumField() && isOurs(v.Type()); i++ {
		field := v.Type().Field(i)
		if !field.IsExported() || isOneSided(v.Type(), field) {
			continue
		}
		if varied, ok := c.walk(v.Field(i), at.inside("."+field.Name, "."+field.Name, field.Name)); ok {
			v, changed = copyOf(v), true
			v.Field(i).Set(varied)
		}
	}
	return v, changed
}

func (c *call) walkSlice(v reflect.Value, at place) (_ reflect.Value, changed bool) {
	if v.Len() == 0 || v.Len() > longestList {
		return v, false
	}
	order, changed := c.offer(at.id, at.slot, at.label, value{"list", positions(v.Len())}, nil)
	copied := reflect.MakeSlice(v.Type(), 0, 0)
	for _, i := range readPositions(order.Text, v.Len()) {
		element, varied := v.Index(i), false
		if i < mostElements {
			element, varied = c.walk(element, at.inside(fmt.Sprint("[", i, "]"), "[]", at.label))
		}
		copied, changed = reflect.Append(copied, element), changed || varied
	}
	return copied.Slice3(0, copied.Len(), copied.Len()), changed
}

func (c *call) walkMap(v reflect.Value, at place) (_ reflect.Value, changed bool) {
	// Printing any other key could run the code under test, which must not happen while mu is held.
	if _, _, plain := plainValue(reflect.Zero(v.Type().Key())); !plain || v.Len() == 0 || v.Len() > longestList {
		return v, false
	}
	keys := sortedKeys(v)
	order, changed := c.offer(at.id, at.slot, at.label, value{"list", positions(len(keys))}, nil)
	copied := reflect.MakeMap(v.Type())
	for _, i := range readPositions(order.Text, len(keys)) {
		key, element, renamed, varied := keys[i], v.MapIndex(keys[i]), false, false
		if !element.IsValid() {
			continue
		}
		if i < mostElements {
			key, renamed = c.walk(key, at.inside(fmt.Sprint("{", i, "}"), "{}", at.label))
			element, varied = c.walk(element, at.inside(fmt.Sprint("[", i, "]"), "[]", at.label))
		}
		copied.SetMapIndex(key, element)
		changed = changed || renamed || varied
	}
	return copied, changed
}

func copyOf(v reflect.Value) reflect.Value {
	copied := reflect.New(v.Type()).Elem()
	copied.Set(v)
	return copied
}
