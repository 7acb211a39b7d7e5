package probe

import (
	"bytes"
	"fmt"
	"io"
	"reflect"
	"regexp"
	"slices"
	"strings"
)

// ownWords is what a value says of itself, or for an HTTP answer its status and body.
func ownWords(v reflect.Value) (text string, ok bool) {
	defer func() { _ = recover() }()
	if v.Kind() == reflect.Struct && v.CanAddr() {
		v = v.Addr()
	}
	switch v.Type().String() {
	case "*httptest.ResponseRecorder":
		return answer(v.Elem().FieldByName("Code"), v.Elem().FieldByName("HeaderMap"), fmt.Sprint(v.Elem().FieldByName("Body"))), true
	case "*http.Response":
		return answer(v.Elem().FieldByName("StatusCode"), v.Elem().FieldByName("Header"), peekBody(v.Elem())), true
	}
	if strings.HasPrefix(v.Type().String(), "*context.") {
		return "", false
	}
	switch it := v.Interface().(type) {
	case error:
		return "error: " + oneLine(it.Error()), true
	case fmt.Stringer:
		return oneLine(it.String()), true
	}
	return "", false
}

// routineHeaders say nothing that the body does not.
var routineHeaders = []string{"Content-Length", "Content-Type", "Date", "X-Content-Type-Options"}

func answer(status, header reflect.Value, body string) string {
	words := []string{fmt.Sprint(status)}
	for _, name := range sortedKeys(header) {
		if !slices.Contains(routineHeaders, name.String()) {
			words = append(words, fmt.Sprint(name, ": ", header.MapIndex(name)))
		}
	}
	if body = strings.TrimSpace(body); body != "" {
		words = append(words, oneLine(body))
	}
	return strings.Join(words, " ")
}

// peekBody reads a body and puts it back. One of unknown length may never end.
func peekBody(response reflect.Value) string {
	field := response.FieldByName("Body")
	if length := response.FieldByName("ContentLength").Int(); length <= 0 || length > longestText || field.IsNil() {
		return ""
	}
	body := field.Interface().(io.ReadCloser)
	data, _ := io.ReadAll(body)
	field.Set(reflect.ValueOf(struct {
		io.Reader
		io.Closer
	}{bytes.NewReader(data), body}))
	return string(data)
}

func oneLine(text string) string {
	if text == "" || len(text) > longestText || strings.ContainsAny(text, "\n\r\t") || strings.TrimSpace(text) != text {
		return quote(text)
	}
	return text
}

// accident matches a test server's address, "http://127.0.0.1:41233", and a temporary file or
// folder, "/tmp/TestSave2291734/001".
var accident = regexp.MustCompile(`(https?://)?127\.0\.0\.1:\d{5}|/tmp/[\w.#-]*\d{5,}[\w.-]*(/\d{3})?`)

func mayHoldAccident(text string) bool {
	return strings.Contains(text, "127.0.0.1:") || strings.Contains(text, "/tmp/")
}

func accidentalStart(text string) string {
	if mayHoldAccident(text) {
		if at := accident.FindStringIndex(text); at != nil && at[0] == 0 {
			return text[:at[1]]
		}
	}
	return ""
}

// steady takes out what differs from run to run by accident.
func steady(text string) string {
	if !mayHoldAccident(text) {
		return text
	}
	return accident.ReplaceAllString(text, "…")
}
