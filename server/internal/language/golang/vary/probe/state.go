package probe

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
)

const (
	mostLeaves  = 200
	mostChanges = 12
)

// leaf is a value with no parts, or a collection's length, somewhere inside an object.
type leaf struct {
	// path is the Go that leads to it, and text what it prints as.
	path, text string
	value      reflect.Value
	// printed is set for a value that speaks for itself, and hidden for one that a test cannot name.
	printed, length, hidden bool
}

func (l leaf) name() string {
	if l.length {
		return "len(" + l.path + ")"
	}
	return l.path
}

// flattener lists the leaves of objects, in a fixed order.
type flattener struct {
	// from is the package of the test.
	from   string
	leaves []leaf
	seen   map[uintptr]bool
}

// state lists what the call could change: whatever its operands point to.
func (c *call) state() []leaf {
	f := &flattener{from: c.site.Package, seen: map[uintptr]bool{}}
	for i, o := range c.operands() {
		if !o.value.IsValid() {
			continue
		}
		switch concrete(o.value).Kind() {
		case reflect.Pointer, reflect.Map, reflect.Slice:
		default:
			if i > 0 {
				continue
			}
		}
		f.add(o.value, leaf{path: strings.TrimPrefix(o.Source, "&")}, 0)
	}
	return f.leaves
}

func (f *flattener) add(v reflect.Value, at leaf, depth int) {
	if len(f.leaves) >= mostLeaves || depth > deepestPrint {
		return
	}
	at.value = v
	var plain bool
	if isNil(v) {
		at.text, plain = "nil", true
	} else if v.Kind() == reflect.Interface {
		// A test reaches what is inside only by printing it.
		if at.text, at.printed = ownWords(v.Elem()); !at.printed {
			at.text, at.printed = plainLiteral(v.Elem())
		}
	} else if at.text, at.printed = ownWords(v); !at.printed {
		at.text, plain = plainLiteral(v)
	}
	if plain || at.printed {
		f.leaves = append(f.leaves, at)
		return
	}
	inside := func(step string) leaf { return leaf{path: at.path + step, hidden: at.hidden} }
	switch v.Kind() {
	case reflect.Interface:
		f.add(v.Elem(), leaf{path: at.path, hidden: true}, depth+1)
	case reflect.Pointer:
		if !f.seen[v.Pointer()] {
			f.seen[v.Pointer()] = true
			f.add(v.Elem(), leaf{path: at.path, hidden: at.hidden || v.Elem().Kind() != reflect.Struct}, depth+1)
		}
	case reflect.Slice, reflect.Array:
		f.addLength(v, at)
		for i := 0; i < v.Len() && len(f.leaves) < mostLeaves; i++ {
			f.add(v.Index(i), inside(fmt.Sprint("[", i, "]")), depth+1)
		}
	case reflect.Map:
		if f.addLength(v, at); v.Len() <= mostLeaves {
			for _, key := range sortedKeys(v) {
				name, _ := show(key, true)
				f.add(v.MapIndex(key), inside("["+name+"]"), depth+1)
			}
		}
	case reflect.Struct:
		if isOurs(v.Type()) {
			eachField(v, func(field reflect.StructField, value reflect.Value) {
				next := inside("." + field.Name)
				next.hidden = next.hidden || !field.IsExported() && field.PkgPath != f.from
				f.add(value, next, depth+1)
			})
		}
	}
}

func (f *flattener) addLength(v reflect.Value, at leaf) {
	at.text, at.length = fmt.Sprint(v.Len()), true
	f.leaves = append(f.leaves, at)
}

func changedState(before, after []leaf) []leaf {
	was := make(map[string]string, len(before))
	for _, leaf := range before {
		was[leaf.name()] = leaf.text
	}
	changed := slices.DeleteFunc(after, func(leaf leaf) bool { return was[leaf.name()] == leaf.text })
	return changed[:min(len(changed), mostChanges)]
}

func printState(changed []leaf) (lines []string) {
	for _, leaf := range changed {
		lines = append(lines, steady(leaf.name()+" = "+leaf.text))
	}
	return lines
}
