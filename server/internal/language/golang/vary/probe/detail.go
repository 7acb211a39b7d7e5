package probe

import (
	"fmt"
	"reflect"
	"regexp"
	"strings"

	"github.com/patchlane/patchlane/server/internal/language/golang/vary/probe/wire"
)

// describe gives the operands as Go. It must be called before the call, which may change them.
func (c *call) describe() *wire.Detail {
	argument := func(o operand) wire.Argument {
		return wire.Argument{Operand: o.index, Literal: literal(o.value, c.site.Package, 0), Varied: o.varied}
	}
	detail := &wire.Detail{Name: c.name, Receiver: argument(c.receiver)}
	if v := c.receiver.value; detail.Receiver.Literal != "" {
		if _, plain := plainLiteral(v); plain {
			detail.Receiver.Literal = typeName(v.Type(), c.site.Package) + "(" + detail.Receiver.Literal + ")"
		}
	}
	for _, arg := range c.args {
		detail.Args = append(detail.Args, argument(arg))
	}
	return detail
}

// literal writes a value as Go in the package from, or returns nothing if it cannot.
func literal(v reflect.Value, from string, depth int) string {
	if !v.IsValid() || depth > deepestPrint {
		return ""
	}
	if isNil(v) || (v.Kind() == reflect.Slice || v.Kind() == reflect.Map) && v.IsNil() {
		return "nil"
	}
	if text, ok := plainLiteral(concrete(v)); ok {
		of := concrete(v).Type()
		switch {
		case text != steady(text):
			return ""
		case v.Kind() == reflect.Interface && !isDefault(of):
			return typeName(of, from) + "(" + text + ")"
		}
		return text
	}
	var parts []string
	whole := true
	add := func(key string, element reflect.Value) {
		text := literal(element, from, depth+1)
		parts, whole = append(parts, key+text), whole && text != ""
	}
	switch v.Kind() {
	case reflect.Interface:
		return literal(v.Elem(), from, depth+1)
	case reflect.Pointer:
		if text := literal(v.Elem(), from, depth+1); text != "" && v.Elem().Kind() == reflect.Struct {
			return "&" + text
		}
		return ""
	case reflect.Slice, reflect.Array:
		for i := 0; i < v.Len() && whole; i++ {
			add("", v.Index(i))
		}
	case reflect.Map:
		for _, key := range sortedKeys(v) {
			add(literal(key, from, depth+1)+": ", v.MapIndex(key))
		}
	case reflect.Struct:
		eachField(v, func(field reflect.StructField, value reflect.Value) {
			if whole = whole && (value.IsZero() || field.IsExported() || field.PkgPath == from); whole && !value.IsZero() {
				add(field.Name+": ", value)
			}
		})
	default:
		return ""
	}
	if !whole {
		return ""
	}
	return typeName(v.Type(), from) + "{" + strings.Join(parts, ", ") + "}"
}

// isDefault reports whether an untyped constant takes this type.
func isDefault(of reflect.Type) bool {
	return of.PkgPath() == "" && (of.Kind() == reflect.String || of.Kind() == reflect.Int || of.Kind() == reflect.Bool || of.Kind() == reflect.Slice)
}

func typeName(of reflect.Type, from string) string {
	named := of
	for named.Name() == "" && (named.Kind() == reflect.Slice || named.Kind() == reflect.Array || named.Kind() == reflect.Pointer || named.Kind() == reflect.Map) {
		named = named.Elem()
	}
	if named.PkgPath() != from {
		return of.String()
	}
	qualifier, _, _ := strings.Cut(named.String(), ".")
	return regexp.MustCompile(`\b`+qualifier+`\.`).ReplaceAllString(of.String(), "")
}

// addChecks adds what a test could expect of the results, and of the state that changed.
func (c *call) addChecks(detail *wire.Detail, results []reflect.Value, changed []leaf) {
	failed := false
	for _, result := range results {
		kind := "value"
		if result.Type() == errorType {
			kind, failed = "error", failed || !result.IsNil()
		}
		detail.Results = append(detail.Results, kind)
	}
	for i, result := range results {
		if !failed || result.Type() == errorType {
			f := &flattener{from: c.site.Package, seen: map[uintptr]bool{}}
			f.add(result, leaf{}, 0)
			detail.Checks = append(detail.Checks, checks(i, f.leaves)...)
		}
	}
	detail.Checks = append(detail.Checks, checks(-1, changed)...)
}

func checks(result int, leaves []leaf) (all []wire.Check) {
	for _, leaf := range leaves {
		check := wire.Check{Result: result, Path: leaf.path, Want: leaf.text, Printed: leaf.printed, Length: leaf.length}
		switch {
		case leaf.hidden || leaf.text != steady(leaf.text):
			continue
		case leaf.printed && concrete(leaf.value).Type().String() == "*httptest.ResponseRecorder":
			recorder := concrete(leaf.value).Elem()
			all = append(all, wire.Check{Result: result, Path: leaf.path + ".Code", Want: fmt.Sprint(recorder.FieldByName("Code"))})
			check.Path, check.Want = leaf.path+".Body", quote(fmt.Sprint(recorder.FieldByName("Body")))
		case leaf.printed && concrete(leaf.value).Type().String() == "*http.Response":
			check = wire.Check{Result: result, Path: leaf.path + ".StatusCode", Want: fmt.Sprint(concrete(leaf.value).Elem().FieldByName("StatusCode"))}
		case leaf.printed:
			check.Want = quote(fmt.Sprint(leaf.value))
		}
		all = append(all, check)
	}
	return all
}
