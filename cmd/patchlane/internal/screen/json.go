package screen

import (
	"bytes"
	"encoding/json"
	"fmt"
	"unicode"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
)

// JSON writes a value indented. A message of the contract takes the contract's JSON form.
func (s *Screen) JSON(value any) error {
	return s.writeJSON(value, func(to *bytes.Buffer, from []byte) error { return json.Indent(to, from, "", "  ") })
}

// JSONLine writes a value as one line of a stream.
func (s *Screen) JSONLine(value any) error { return s.writeJSON(value, json.Compact) }

func (s *Screen) writeJSON(value any, layOut func(*bytes.Buffer, []byte) error) error {
	var encoded []byte
	var err error
	if message, ok := value.(proto.Message); ok {
		encoded, err = protojson.Marshal(message)
	} else {
		encoded, err = json.Marshal(value)
	}
	if err != nil {
		return err
	}
	var laidOut, safe bytes.Buffer
	if err := layOut(&laidOut, encoded); err != nil {
		return err
	}
	// JSON lets these stand in a string unescaped. Escaped, they read back the same.
	for _, r := range laidOut.String() {
		if r > '~' && (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)) {
			fmt.Fprintf(&safe, `\u%04x`, r)
		} else {
			safe.WriteRune(r)
		}
	}
	safe.WriteByte('\n')
	_, err = safe.WriteTo(s.w)
	return err
}
