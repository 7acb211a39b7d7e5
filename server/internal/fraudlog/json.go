package fraudlog

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/patchlane/patchlane/server/internal/input"
)

// maxColumnDepth bounds how deep a column such as request.user.id may lie.
const maxColumnDepth = 4

var (
	errNotJSON = errors.New("the line is not a whole JSON object")
)

func deliverJSON(line int, object string, r *row, s *schema, each rowFunc) error {
	if !strings.HasPrefix(object, "{") || !gjson.Valid(object) {
		return each(line, nil, errNotJSON)
	}
	r.reset()
	fillFromJSON(r, s, "", gjson.Parse(object), 1)
	return deliver(line, r, s, each)
}

func fillFromJSON(r *row, s *schema, prefix string, object gjson.Result, depth int) {
	object.ForEach(func(key, value gjson.Result) bool {
		name := prefix + key.Str
		switch value.Type {
		case gjson.String:
			r.set(s.match(name), name, value.Str, false)
		case gjson.Null:
			r.set(s.match(name), name, "", false)
		case gjson.JSON:
			if value.IsObject() && depth < maxColumnDepth {
				fillFromJSON(r, s, name+".", value, depth+1)
			}
		default:
			r.set(s.match(name), name, value.Raw, value.Type == gjson.Number)
		}
		return true
	})
}

// jsonDocumentStart finds the records of a file that is JSON but not JSON Lines: a list, a list
// inside an object such as {"accounts": [...]}, or objects spread over several lines each.
func jsonDocumentStart(head []byte, s *schema) (offset int, ok bool) {
	body := bytes.TrimLeft(head, " \t\r\n")
	offset = len(head) - len(body)
	if input.ListOfObjects.Match(body) {
		return offset, true
	}
	if !bytes.HasPrefix(body, []byte("{")) {
		return 0, false
	}
	holdsRecord := func(object gjson.Result) bool {
		r := s.newRow()
		fillFromJSON(r, s, "", object, 1)
		found, missing := s.required(r)
		return found > len(missing)
	}
	if outer := gjson.ParseBytes(body); !holdsRecord(outer) {
		for _, value := range outer.ForEach {
			if value.IsArray() && holdsRecord(value.Get("0")) {
				return offset + value.Index, true
			}
		}
	}
	firstLine, _, _ := bytes.Cut(body, []byte("\n"))
	return offset, len(bytes.TrimSpace(firstLine)) == 1
}

// readJSONDocument streams the records that begin at an offset.
func readJSONDocument(in *bufio.Reader, start int, s *schema, each rowFunc) error {
	head, err := in.Peek(start + 1)
	if err != nil {
		return err
	}
	wrapped := len(bytes.TrimSpace(head[:start])) > 0
	source := &lineCounter{in: in, line: 1 + bytes.Count(head[:start], []byte("\n"))}
	isList := head[start] == '['
	if _, err := in.Discard(start); err != nil {
		return err
	}
	decoder := json.NewDecoder(source)
	fault := func(err error) error {
		if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			err = errors.New("the file ends in the middle of its JSON")
		}
		return &input.LineError{Line: source.lineAt(decoder.InputOffset()), Cause: err}
	}
	r := s.newRow()
	records := func() error {
		var object json.RawMessage
		for decoder.More() {
			if err := decoder.Decode(&object); err != nil {
				return fault(err)
			}
			line := source.lineAt(decoder.InputOffset() - int64(len(object)))
			if err := deliverJSON(line, string(object), r, s, each); err != nil {
				return err
			}
		}
		return nil
	}
	for more := true; more; more = isList && !wrapped && decoder.More() {
		if isList {
			if token, err := decoder.Token(); err != nil || token != json.Delim('[') {
				return fault(errors.New("something other than a list follows the list"))
			}
		}
		if err := records(); err != nil {
			return err
		}
		if isList {
			if _, err := decoder.Token(); err != nil {
				return fault(err)
			}
		}
	}
	rest, err := io.ReadAll(io.MultiReader(decoder.Buffered(), source))
	if err != nil {
		return fault(err)
	}
	if wrapped && !gjson.Valid(`{"":0`+string(rest)) || !wrapped && len(bytes.Trim(rest, " \t\r\n\x1a")) > 0 {
		return fault(errors.New("something that is not part of the JSON follows the records"))
	}
	for name, value := range gjson.Parse(`{"":0` + string(rest)).ForEach {
		r.reset()
		fillFromJSON(r, s, "", value.Get("0"), 1)
		if _, missing := s.required(r); wrapped && len(missing) == 0 {
			return fault(fmt.Errorf("a second list of records, %q, follows the first: join them", name.Str))
		}
	}
	return nil
}

// lineCounter turns a decoder's offsets into lines, and stops it from buffering an endless value.
type lineCounter struct {
	in      io.Reader
	line    int
	counted int64
	pending []byte
}

func (c *lineCounter) Read(p []byte) (int, error) {
	if len(c.pending) > 2*MaxRowBytes {
		return 0, errRowTooLong
	}
	n, err := c.in.Read(p)
	c.pending = append(c.pending, p[:n]...)
	return n, err
}

// lineAt takes offsets in rising order.
func (c *lineCounter) lineAt(offset int64) int {
	passed := c.pending[:offset-c.counted]
	c.line += bytes.Count(passed, []byte("\n"))
	c.counted, c.pending = offset, c.pending[len(passed):]
	return c.line
}
