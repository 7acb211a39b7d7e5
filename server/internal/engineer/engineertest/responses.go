package engineertest

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"strings"

	"github.com/tidwall/gjson"
)

// reasoned ends the id of an item that must follow its reasoning, whose id is "rs_" and the same.
const reasoned = "_reasoned"

func readResponses(sent gjson.Result) (Request, error) {
	h := newHistory(sent.Get("tools.#.name"))
	limit := sent.Get("max_output_tokens")
	h.require(!limit.Exists() || limit.Int() >= 16, "max_output_tokens is below the minimum of 16")
	h.require(sent.Get("store").Type == gjson.False, "the source would be stored at the endpoint")
	for _, tool := range sent.Get("tools").Array() {
		allRequired := len(tool.Get("parameters.required").Array()) == len(tool.Get("parameters.properties").Map())
		h.require(allRequired || !tool.Get("strict").Bool(), "the strict tool %s has an optional argument", tool.Get("name"))
	}
	var previous gjson.Result
	for _, item := range sent.Get("input").Array() {
		id := item.Get("id").Str
		if isModels(item) && !isModels(previous) {
			h.Turn++
			if item.Get("type").Str == "reasoning" {
				h.Thoughts++
			}
		}
		switch cmp.Or(item.Get("type").Str, "message") {
		case "message":
			h.require(!isBlank(item.Get("content")), "a message is empty")
		case "function_call":
			h.call(item.Get("call_id").Str, item.Get("name").Str, item.Get("arguments").Str)
		case "function_call_output":
			h.result(item.Get("call_id").Str, item.Get("output"))
		case "reasoning":
			h.require(item.Get("encrypted_content").Str == sign(id), "item %q is not stored, and lacks its encrypted content", id)
			h.require(item.Get("summary").IsArray(), "item %q lacks its summary", id)
		}
		paired := previous.Get("id").Str == "rs_"+id
		h.require(paired || previous.Get("type").Str != "reasoning", "reasoning was provided without its following item")
		needsReasoning := strings.HasSuffix(id, reasoned) && item.Get("type").Str != "reasoning"
		h.require(paired || !needsReasoning, "item %q was provided without its reasoning", id)
		previous = item
	}
	h.require(previous.Get("type").Str != "reasoning", "reasoning was provided without its following item")
	return h.end()
}

func isModels(item gjson.Result) bool {
	kind := item.Get("type").Str
	return kind == "reasoning" || kind == "function_call" || item.Get("role").Str == "assistant"
}

// writeResponse reasons before every item, and hands that reasoning out only when it is asked to.
func writeResponse(w http.ResponseWriter, sent gjson.Result, number int, answer Answer) {
	output := []object{}
	add := func(prefix string, item object) {
		id := fmt.Sprintf("%s_%d_%d", prefix, number, len(output))
		if !answer.NoReasoning {
			id += reasoned
			thought := object{"type": "reasoning", "id": "rs_" + id, "summary": []object{}}
			if strings.Contains(sent.Get("include").Raw, "reasoning.encrypted_content") {
				thought["encrypted_content"] = sign("rs_" + id)
			}
			output = append(output, thought)
		}
		item["id"], item["status"] = id, "completed"
		output = append(output, item)
	}
	switch {
	case answer.Decline:
		add("msg", object{"type": "message", "role": "assistant", "content": []object{{"type": "refusal", "refusal": "No."}}})
	case answer.Text != "":
		add("msg", object{"type": "message", "role": "assistant", "content": []object{{"type": "output_text", "text": answer.Text, "annotations": []object{}}}})
	}
	for i, call := range answer.Calls {
		add("fc", object{"type": "function_call", "call_id": fmt.Sprintf("call_%d_%d", number, i), "name": call.Name, "arguments": call.Arguments})
	}
	response := object{"id": fmt.Sprint("resp_", number), "object": "response", "model": "scripted", "status": "completed", "error": nil, "output": output}
	if answer.Cut {
		response["status"], response["incomplete_details"] = "incomplete", object{"reason": "max_output_tokens"}
	}
	if !answer.NoUsage {
		response["usage"] = object{
			"input_tokens": inputTokens, "output_tokens": OutputTokens, "total_tokens": inputTokens + OutputTokens,
			"input_tokens_details":  object{"cached_tokens": CachedTokens, "cache_write_tokens": CacheWriteTokens},
			"output_tokens_details": object{"reasoning_tokens": reasoningTokens},
		}
	}
	if sent.Get("stream").Bool() {
		streamResponse(w, response, output)
	} else {
		writeJSON(w, response)
	}
}

func streamResponse(w http.ResponseWriter, response object, output []object) {
	writeEvent(w, "response.created", object{"response": object{"id": response["id"], "status": "in_progress", "output": []object{}}})
	for i, item := range output {
		begun := maps.Clone(item)
		switch item["type"] {
		case "function_call":
			begun["arguments"] = ""
			writeEvent(w, "response.output_item.added", object{"output_index": i, "item": begun})
			writeEvent(w, "response.function_call_arguments.delta", object{"output_index": i, "item_id": item["id"], "delta": item["arguments"]})
			writeEvent(w, "response.function_call_arguments.done", object{"output_index": i, "item_id": item["id"], "arguments": item["arguments"]})
		case "message":
			begun["content"] = []object{}
			writeEvent(w, "response.output_item.added", object{"output_index": i, "item": begun})
			text := item["content"].([]object)[0]["text"]
			writeEvent(w, "response.output_text.delta", object{"output_index": i, "item_id": item["id"], "content_index": 0, "delta": text})
		}
		writeEvent(w, "response.output_item.done", object{"output_index": i, "item": item})
	}
	writeEvent(w, fmt.Sprint("response.", response["status"]), object{"response": response})
}
