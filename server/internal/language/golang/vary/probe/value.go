package probe

import (
	"math"
	"reflect"
	"strconv"
	"strings"
	"unicode/utf8"
)

func positions(length int) string {
	all := make([]string, length)
	for i := range all {
		all[i] = strconv.Itoa(i)
	}
	return strings.Join(all, ",")
}

func readPositions(list string, length int) (all []int) {
	for _, position := range strings.Split(list, ",") {
		if i, err := strconv.Atoi(position); err == nil && i >= 0 && i < length {
			all = append(all, i)
		}
	}
	return all
}

// plainValue reads a value that has no parts. A string may start with a test server's address or a
// temporary folder, which is fixed and no part of the input.
func plainValue(v reflect.Value) (is value, fixed string, ok bool) {
	switch {
	case v.Kind() == reflect.Bool:
		return value{"bool", strconv.FormatBool(v.Bool())}, "", true
	case v.CanInt():
		return value{"int", strconv.FormatInt(v.Int(), 10)}, "", true
	case v.CanUint():
		return value{"int", strconv.FormatUint(v.Uint(), 10)}, "", true
	case v.CanFloat():
		return value{"float", strconv.FormatFloat(v.Float(), 'g', -1, v.Type().Bits())}, "", !math.IsNaN(v.Float()) && !math.IsInf(v.Float(), 0)
	case v.Kind() == reflect.String && v.Len() <= longestText:
		fixed = accidentalStart(v.String())
		return textValue(v.String()[len(fixed):]), fixed, true
	case isBytes(v) && v.Len() <= longestText:
		return textValue(string(v.Bytes())), "", true
	}
	return value{}, "", false
}

func isBytes(v reflect.Value) bool {
	return v.Kind() == reflect.Slice && v.Type().Elem().Kind() == reflect.Uint8
}

func textValue(text string) value {
	if utf8.ValidString(text) {
		return value{"string", text}
	}
	wide := make([]rune, len(text))
	for i := range wide {
		wide[i] = rune(text[i])
	}
	return value{"bytes", string(wide)}
}

// fromValue reports false for a value that does not fit the type.
func fromValue(of reflect.Type, to value, fixed string) (reflect.Value, bool) {
	v, text := reflect.New(of).Elem(), to.Text
	if to.Kind == "bytes" {
		var narrow []byte
		for _, r := range text {
			narrow = append(narrow, byte(r))
		}
		text = string(narrow)
	}
	switch {
	case v.Kind() == reflect.Bool:
		v.SetBool(text == "true")
	case v.CanInt():
		n, err := strconv.ParseInt(text, 10, of.Bits())
		v.SetInt(n)
		return v, err == nil
	case v.CanUint():
		n, err := strconv.ParseUint(text, 10, of.Bits())
		v.SetUint(n)
		return v, err == nil
	case v.CanFloat():
		n, err := strconv.ParseFloat(text, of.Bits())
		v.SetFloat(n)
		return v, err == nil
	case v.Kind() == reflect.String:
		v.SetString(fixed + text)
	default:
		v.SetBytes([]byte(text)[:len(text):len(text)])
	}
	return v, true
}
