package engineertest

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"

	"github.com/tidwall/gjson"
)

type object = map[string]any

// protocols holds, by path, how each protocol's request is checked and its answer written.
var protocols = map[string]struct {
	read  func(sent gjson.Result) (Request, error)
	write func(w http.ResponseWriter, sent gjson.Result, number int, answer Answer)
}{
	"/v1/chat/completions": {readCompletions, writeCompletion},
	"/v1/messages":         {readMessages, writeMessage},
	"/v1/responses":        {readResponses, writeResponse},
}

// history checks what every protocol asks of a conversation, and keeps its first fault.
type history struct {
	Request
	answered map[string]bool
	fault    error
}

func newHistory(toolNames gjson.Result) *history {
	h := &history{answered: map[string]bool{}}
	for _, name := range toolNames.Array() {
		h.Tools = append(h.Tools, name.Str)
	}
	return h
}

func (h *history) require(holds bool, format string, values ...any) {
	if !holds && h.fault == nil {
		h.fault = fmt.Errorf(format, values...)
	}
}

func (h *history) call(id, name, arguments string) {
	_, used := h.answered[id]
	isObject := json.Unmarshal([]byte(arguments), &object{}) == nil && gjson.Parse(arguments).IsObject()
	h.require(!used && id != "" && name != "" && isObject, "tool call %q needs an id of its own, a name and an object of arguments", id)
	h.answered[id] = false
}

func (h *history) result(id string, content gjson.Result) {
	done, asked := h.answered[id]
	h.require(asked && !done && content.Exists(), "result %q answers no open call", id)
	h.answered[id] = true
	h.Results = append(h.Results, textOf(content))
}

func (h *history) end() (Request, error) {
	h.require(len(h.Results) == len(h.answered), "a tool call has no result")
	return h.Request, h.fault
}

// textOf reads content, which is a string or a list of blocks.
func textOf(content gjson.Result) string {
	text := content.Str
	for _, part := range content.Get("#.text").Array() {
		text += part.Str
	}
	return text
}

func isBlank(content gjson.Result) bool { return strings.TrimSpace(textOf(content)) == "" }

// sign stands for a provider's signature. It covers the values, however they are spelt as JSON, but
// not their cache marks.
func sign(values ...any) string {
	encoded, _ := json.Marshal(values)
	var plain any
	_ = json.Unmarshal(encoded, &plain)
	dropCacheMarks(plain)
	encoded, _ = json.Marshal(plain)
	return fmt.Sprintf("%.8x", sha256.Sum256(encoded))
}

func dropCacheMarks(value any) {
	switch value := value.(type) {
	case object:
		delete(value, "cache_control")
		for _, inner := range value {
			dropCacheMarks(inner)
		}
	case []any:
		for _, inner := range value {
			dropCacheMarks(inner)
		}
	}
}

func (a Answer) stopReason(finished, called, cut, declined string) string {
	switch {
	case a.Decline:
		return declined
	case a.Cut:
		return cut
	case len(a.Calls) > 0:
		return called
	}
	return finished
}

func writeJSON(w http.ResponseWriter, value any) {
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(value)
}

func writeEvent(w http.ResponseWriter, kind string, event object) {
	w.Header().Set("Content-Type", "text/event-stream")
	event["type"] = kind
	encoded, _ := json.Marshal(event)
	fmt.Fprintf(w, "event: %s\ndata: %s\n\n", kind, encoded)
}
