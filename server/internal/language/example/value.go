package example

import "unicode/utf8"

// Text returns a String, or Bytes for what is not UTF-8.
func Text(raw string) Value {
	if utf8.ValidString(raw) {
		return Value{String, raw}
	}
	wide := make([]rune, len(raw))
	for i := range wide {
		wide[i] = rune(raw[i])
	}
	return Value{Bytes, string(wide)}
}

// Raw undoes Text.
func (v Value) Raw() string {
	if v.Kind != Bytes {
		return v.Text
	}
	var narrow []byte
	for _, r := range v.Text {
		narrow = append(narrow, byte(r))
	}
	return string(narrow)
}
