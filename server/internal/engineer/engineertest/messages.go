package engineertest

import (
	"encoding/json"
	"fmt"
	"net/http"

	"github.com/tidwall/gjson"
)

func readMessages(sent gjson.Result) (Request, error) {
	h := newHistory(sent.Get("tools.#.name"))
	for at, message := range sent.Get("messages").Array() {
		if message.Get("role").Str == "assistant" {
			h.Turn++
		}
		content := message.Get("content")
		h.require(len(content.Array()) > 0 && (content.IsArray() || !isBlank(content)), "a message is empty")
		if content.Get(`#(type=="thinking")`).Exists() {
			h.Thoughts++
		}
		for _, block := range content.Array() {
			switch block.Get("type").Str {
			case "text":
				h.require(!isBlank(block.Get("text")), "a text block is blank")
			case "tool_use":
				h.call(block.Get("id").Str, block.Get("name").Str, block.Get("input").Raw)
			case "tool_result":
				h.result(block.Get("tool_use_id").Str, block.Get("content"))
			case "thinking":
				h.require(block.Get("signature").Str == signThinking(sent, at, content),
					"message %d: its thinking was changed or regrouped, or is bound to a different conversation", at)
			}
		}
	}
	return h.end()
}

// signThinking binds a reply's thinking to its place among the blocks, and to all that came before.
func signThinking(sent gjson.Result, at int, content gjson.Result) string {
	before, _ := sent.Get("messages").Value().([]any)
	return sign(sent.Get("system").Value(), sent.Get("tools").Value(), before[:at], content.Get("#.type").Value(), content.Get("#.thinking").Value())
}

// writeMessage thinks before every block, as Claude may.
func writeMessage(w http.ResponseWriter, sent gjson.Result, number int, answer Answer) {
	content := []object{}
	var thoughts []object
	add := func(block object) {
		if !answer.NoReasoning {
			thought := object{"type": "thinking", "thinking": fmt.Sprint("Thought ", len(content))}
			content, thoughts = append(content, thought), append(thoughts, thought)
		}
		content = append(content, block)
	}
	if answer.Text != "" {
		add(object{"type": "text", "text": answer.Text})
	}
	for i, call := range answer.Calls {
		var input any = call.Arguments
		_ = json.Unmarshal([]byte(call.Arguments), &input)
		add(object{"type": "tool_use", "id": fmt.Sprintf("toolu_%d_%d", number, i), "name": call.Name, "input": input})
	}
	encoded, _ := json.Marshal(content)
	for _, thought := range thoughts {
		thought["signature"] = signThinking(sent, len(sent.Get("messages").Array()), gjson.ParseBytes(encoded))
	}
	message := object{
		"id": fmt.Sprint("msg_", number), "type": "message", "role": "assistant", "model": "scripted", "content": content,
		"stop_reason": answer.stopReason("end_turn", "tool_use", "max_tokens", "refusal"),
	}
	if !answer.NoUsage {
		message["usage"] = object{
			"input_tokens": FreshTokens, "cache_read_input_tokens": CachedTokens, "cache_creation_input_tokens": CacheWriteTokens, "output_tokens": OutputTokens,
		}
	}
	if sent.Get("stream").Bool() {
		streamMessage(w, message, content)
	} else {
		writeJSON(w, message)
	}
}

// streamMessage streams text and calls, but no thinking.
func streamMessage(w http.ResponseWriter, message object, content []object) {
	message["content"] = []object{}
	writeEvent(w, "message_start", object{"message": message})
	for i, part := range content {
		delta := object{"type": "text_delta", "text": part["text"]}
		part["text"] = ""
		if part["type"] == "tool_use" {
			input, _ := json.Marshal(part["input"])
			delta, part["input"] = object{"type": "input_json_delta", "partial_json": string(input)}, object{}
		}
		writeEvent(w, "content_block_start", object{"index": i, "content_block": part})
		writeEvent(w, "content_block_delta", object{"index": i, "delta": delta})
		writeEvent(w, "content_block_stop", object{"index": i})
	}
	writeEvent(w, "message_delta", object{"delta": object{"stop_reason": message["stop_reason"]}, "usage": message["usage"]})
	writeEvent(w, "message_stop", object{})
}
