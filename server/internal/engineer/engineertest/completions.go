package engineertest

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/tidwall/gjson"
)

// ResponsesOnly names a model that, like OpenAI's current ones, takes no tools over Chat Completions.
const ResponsesOnly = "scripted-reasoner"

var errNeedsResponses = errors.New("this model takes no function tools in /v1/chat/completions: use /v1/responses")

func readCompletions(sent gjson.Result) (Request, error) {
	h := newHistory(sent.Get("tools.#.function.name"))
	if sent.Get("model").Str == ResponsesOnly && len(h.Tools) > 0 {
		return Request{}, errNeedsResponses
	}
	for _, message := range sent.Get("messages").Array() {
		calls := message.Get("tool_calls").Array()
		switch message.Get("role").Str {
		case "tool":
			h.result(message.Get("tool_call_id").Str, message.Get("content"))
			continue
		case "assistant":
			h.Turn++
		}
		h.require(len(calls) > 0 || !isBlank(message.Get("content")), "a message is empty")
		if strings.HasPrefix(message.Get("reasoning").Str, "Thought ") {
			h.Thoughts++
		}
		for _, call := range calls {
			id := call.Get("id").Str
			h.call(id, call.Get("function.name").Str, call.Get("function.arguments").Str)
			signature := call.Get("extra_content.google.thought_signature").Str
			h.require(!strings.HasPrefix(id, "signed_") || signature == sign(id), "the call %q lacks its thought_signature", id)
		}
	}
	return h.end()
}

// writeCompletion reasons as vLLM does, and signs its calls and counts its tokens as Gemini does.
func writeCompletion(w http.ResponseWriter, sent gjson.Result, number int, answer Answer) {
	var calls []object
	for i, call := range answer.Calls {
		id := fmt.Sprintf("call_%d_%d", number, i)
		made := object{"index": i, "id": id, "type": "function", "function": object{"name": call.Name, "arguments": call.Arguments}}
		if !answer.NoReasoning {
			id = "signed_" + id
			made["id"], made["extra_content"] = id, object{"google": object{"thought_signature": sign(id)}}
		}
		calls = append(calls, made)
	}
	message := object{"role": "assistant", "content": answer.Text, "tool_calls": calls}
	if !answer.NoReasoning {
		message["reasoning"] = fmt.Sprint("Thought ", number)
	}
	choice := object{"index": 0, "finish_reason": answer.stopReason("stop", "tool_calls", "length", "content_filter")}
	completion := object{"id": fmt.Sprint("completion_", number), "model": "scripted", "choices": []object{choice}}
	if !answer.NoUsage {
		completion["usage"] = object{
			"prompt_tokens": inputTokens, "completion_tokens": OutputTokens - reasoningTokens, "total_tokens": inputTokens + OutputTokens,
			"prompt_tokens_details": object{"cached_tokens": CachedTokens, "cache_write_tokens": CacheWriteTokens},
		}
	}
	if !sent.Get("stream").Bool() {
		completion["object"], choice["message"] = "chat.completion", message
		writeJSON(w, completion)
		return
	}
	completion["object"], choice["delta"] = "chat.completion.chunk", message
	chunk, _ := json.Marshal(completion)
	w.Header().Set("Content-Type", "text/event-stream")
	fmt.Fprintf(w, "data: %s\n\ndata: [DONE]\n\n", chunk)
}
