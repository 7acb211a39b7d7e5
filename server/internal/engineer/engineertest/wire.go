package engineertest

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
)

type object = map[string]any

// conversation is a request in either protocol.
type conversation struct {
	Stream bool
	Tools  []struct {
		Name     string
		Function struct{ Name string }
	}
	Messages []struct {
		Role       string
		Content    json.RawMessage
		ToolCallID string `json:"tool_call_id"`
		ToolCalls  []struct {
			ID       string
			Function struct{ Arguments string }
		} `json:"tool_calls"`
	}
}

type block struct {
	Type, ID, Text string
	Input          json.RawMessage
	ToolUseID      string `json:"tool_use_id"`
	Content        json.RawMessage
}

// parts reads content, which is a string or a list of blocks.
func parts(content json.RawMessage) (plain string, blocks []block) {
	if json.Unmarshal(content, &plain) != nil {
		_ = json.Unmarshal(content, &blocks)
	}
	for _, b := range blocks {
		plain += b.Text
	}
	return plain, blocks
}

func (c conversation) read() (Request, error) {
	var request Request
	for _, tool := range c.Tools {
		request.Tools = append(request.Tools, tool.Name+tool.Function.Name)
	}
	answered := map[string]bool{}
	for _, message := range c.Messages {
		if message.Role == "assistant" {
			request.Turn++
		}
		plain, blocks := parts(message.Content)
		for _, call := range message.ToolCalls {
			blocks = append(blocks, block{Type: "tool_use", ID: call.ID, Input: json.RawMessage(call.Function.Arguments)})
		}
		if message.Role == "tool" {
			blocks = []block{{Type: "tool_result", ToolUseID: message.ToolCallID, Content: message.Content}}
		}
		if len(blocks) == 0 && strings.TrimSpace(plain) == "" {
			return request, errors.New("a message is empty")
		}
		for _, b := range blocks {
			switch b.Type {
			case "tool_use":
				if _, used := answered[b.ID]; used || b.ID == "" || json.Unmarshal(b.Input, &object{}) != nil {
					return request, fmt.Errorf("tool call %q needs an id of its own and an object of arguments", b.ID)
				}
				answered[b.ID] = false
			case "tool_result":
				if done, asked := answered[b.ToolUseID]; done || !asked || len(b.Content) == 0 {
					return request, fmt.Errorf("result %q answers no open call", b.ToolUseID)
				}
				answered[b.ToolUseID] = true
				result, _ := parts(b.Content)
				request.Results = append(request.Results, result)
			}
		}
	}
	if len(request.Results) != len(answered) {
		return request, errors.New("a tool call has no result")
	}
	return request, nil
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

func writeCompletion(w http.ResponseWriter, number int, answer Answer, stream bool) {
	var calls []object
	for i, call := range answer.Calls {
		calls = append(calls, object{
			"index": i, "id": fmt.Sprintf("call_%d_%d", number, i), "type": "function",
			"function": object{"name": call.Name, "arguments": call.Arguments},
		})
	}
	message := object{"role": "assistant", "content": answer.Text, "tool_calls": calls}
	choice := object{"index": 0, "finish_reason": answer.stopReason("stop", "tool_calls", "length", "content_filter")}
	completion := object{"id": fmt.Sprint("completion_", number), "model": "scripted", "choices": []object{choice}}
	if !answer.NoUsage {
		completion["usage"] = object{
			"prompt_tokens": FreshTokens + CachedTokens, "completion_tokens": OutputTokens,
			"prompt_tokens_details": object{"cached_tokens": CachedTokens},
		}
	}
	if !stream {
		completion["object"], choice["message"] = "chat.completion", message
		writeJSON(w, completion)
		return
	}
	completion["object"], choice["delta"] = "chat.completion.chunk", message
	chunk, _ := json.Marshal(completion)
	w.Header().Set("Content-Type", "text/event-stream")
	fmt.Fprintf(w, "data: %s\n\ndata: [DONE]\n\n", chunk)
}

func writeMessage(w http.ResponseWriter, number int, answer Answer, stream bool) {
	content := []object{}
	if answer.Text != "" {
		content = append(content, object{"type": "text", "text": answer.Text})
	}
	for i, call := range answer.Calls {
		var input any = call.Arguments
		_ = json.Unmarshal([]byte(call.Arguments), &input)
		content = append(content, object{"type": "tool_use", "id": fmt.Sprintf("toolu_%d_%d", number, i), "name": call.Name, "input": input})
	}
	message := object{
		"id": fmt.Sprint("msg_", number), "type": "message", "role": "assistant", "model": "scripted", "content": content,
		"stop_reason": answer.stopReason("end_turn", "tool_use", "max_tokens", "refusal"),
	}
	if !answer.NoUsage {
		message["usage"] = object{"input_tokens": FreshTokens, "cache_read_input_tokens": CachedTokens, "output_tokens": OutputTokens}
	}
	if stream {
		streamMessage(w, message, content)
	} else {
		writeJSON(w, message)
	}
}

func streamMessage(w http.ResponseWriter, message object, content []object) {
	w.Header().Set("Content-Type", "text/event-stream")
	send := func(kind string, event object) {
		event["type"] = kind
		encoded, _ := json.Marshal(event)
		fmt.Fprintf(w, "event: %s\ndata: %s\n\n", kind, encoded)
	}
	message["content"] = []object{}
	send("message_start", object{"message": message})
	for i, part := range content {
		delta := object{"type": "text_delta", "text": part["text"]}
		part["text"] = ""
		if part["type"] == "tool_use" {
			input, _ := json.Marshal(part["input"])
			delta, part["input"] = object{"type": "input_json_delta", "partial_json": string(input)}, object{}
		}
		send("content_block_start", object{"index": i, "content_block": part})
		send("content_block_delta", object{"index": i, "delta": delta})
		send("content_block_stop", object{"index": i})
	}
	send("message_delta", object{"delta": object{"stop_reason": message["stop_reason"]}, "usage": message["usage"]})
	send("message_stop", object{})
}

func writeJSON(w http.ResponseWriter, value object) {
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(value)
}
