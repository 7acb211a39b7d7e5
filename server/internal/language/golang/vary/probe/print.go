package probe

import (
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"unsafe"
)

const (
	longestPrint  = 2000
	deepestPrint  = 8
	longestInline = 160
)

// printer writes a value much as Go source would, in few words and with no addresses.
type printer struct {
	strings.Builder
	// structural prints exported fields, and calls no String method.
	structural bool
}

// show returns false for a value that has nothing to show, such as a function or a library's object.
func show(v reflect.Value, structural bool) (string, bool) {
	p := &printer{structural: structural}
	ok := p.print(v, 0)
	return steady(p.String()), ok
}

func (p *printer) print(v reflect.Value, depth int) bool {
	if p.Len() > longestPrint || depth > deepestPrint {
		p.WriteString("…")
		return true
	}
	if isNil(v) {
		p.WriteString("nil")
		return true
	}
	if v.Kind() == reflect.Interface {
		return p.print(v.Elem(), depth)
	}
	if !p.structural {
		if text, ok := ownWords(v); ok {
			p.WriteString(text)
			return true
		}
	}
	if text, ok := plainLiteral(v); ok {
		p.WriteString(text)
		return true
	}
	switch v.Kind() {
	case reflect.Pointer:
		return p.print(v.Elem(), depth+1)
	case reflect.Slice, reflect.Array:
		p.list("[", "]", v.Len(), func(i int) { p.element(v.Index(i), depth) })
	case reflect.Map:
		keys := sortedKeys(v)
		p.list("{", "}", len(keys), func(i int) {
			p.element(keys[i], depth)
			p.WriteString(": ")
			p.element(v.MapIndex(keys[i]), depth)
		})
	case reflect.Struct:
		if !isOurs(v.Type()) {
			return false
		}
		p.fields(v, depth)
	default:
		return false
	}
	return true
}

func (p *printer) element(v reflect.Value, depth int) {
	if !p.print(v, depth+1) {
		p.WriteString("_")
	}
}

func (p *printer) list(opening, closing string, length int, item func(int)) {
	p.WriteString(opening)
	for i := 0; i < length && p.Len() <= longestPrint; i++ {
		if i > 0 {
			p.WriteString(", ")
		}
		item(i)
	}
	p.WriteString(closing)
}

func (p *printer) fields(v reflect.Value, depth int) {
	var shown []string
	room := longestPrint - p.Len()
	eachField(v, func(field reflect.StructField, value reflect.Value) {
		inner := &printer{structural: p.structural}
		if room > 0 && !value.IsZero() && (field.IsExported() || !p.structural) && inner.print(value, depth+1) {
			shown, room = append(shown, field.Name+": "+inner.String()), room-inner.Len()
		}
	})
	name, _, _ := strings.Cut(v.Type().Name(), "[")
	p.WriteString(name + "{" + strings.Join(shown, ", ") + "}")
}

// eachField visits the fields that both sides declare, and makes unexported ones readable.
func eachField(v reflect.Value, visit func(reflect.StructField, reflect.Value)) {
	if !v.CanAddr() {
		v = copyOf(v)
	}
	for i := 0; i < v.NumField(); i++ {
		if field := v.Type().Field(i); !isOneSided(v.Type(), field) {
			visit(field, reflect.NewAt(field.Type, unsafe.Pointer(v.Field(i).UnsafeAddr())).Elem())
		}
	}
}

func isOneSided(of reflect.Type, field reflect.StructField) bool {
	name, _, _ := strings.Cut(of.Name(), "[")
	return plan.OneSided[name+"."+field.Name]
}

func isOurs(of reflect.Type) bool {
	owner := strings.TrimSuffix(of.PkgPath(), "_test")
	return owner == "" || owner == plan.Module || strings.HasPrefix(owner, plan.Module+"/")
}

func isNil(v reflect.Value) bool {
	return !v.IsValid() || (v.Kind() == reflect.Pointer || v.Kind() == reflect.Interface || v.Kind() == reflect.Func) && v.IsNil()
}

func sortedKeys(v reflect.Value) []reflect.Value {
	keys, texts := v.MapKeys(), map[reflect.Value]string{}
	for _, key := range keys {
		texts[key], _ = show(key, true)
	}
	slices.SortFunc(keys, func(a, b reflect.Value) int { return strings.Compare(texts[a], texts[b]) })
	return keys
}

func plainLiteral(v reflect.Value) (string, bool) {
	switch {
	case v.Kind() == reflect.String:
		return quote(v.String()), true
	case isBytes(v):
		return "[]byte(" + quote(string(v.Bytes())) + ")", true
	case v.CanFloat():
		return strconv.FormatFloat(v.Float(), 'g', -1, v.Type().Bits()), true
	case v.Kind() == reflect.Uintptr:
		// An address differs between two builds, and is hidden in this form.
		return fmt.Sprintf("%#012x", v.Uint()), true
	case v.CanComplex():
		return fmt.Sprint(v.Complex()), true
	}
	is, _, ok := plainValue(v)
	return is.Text, ok
}

func quote(text string) string {
	if len(text) > longestText {
		text = text[:longestText] + "…"
	}
	if strings.Contains(text, `"`) && strconv.CanBackquote(text) {
		return "`" + text + "`"
	}
	return strconv.Quote(text)
}
