// Package openai speaks the Chat Completions protocol, which most self-hosted servers offer too.
// Those endpoints cache a repeated prefix by themselves.
package openai

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"sync/atomic"

	sdk "github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
	"github.com/openai/openai-go/v3/packages/respjson"

	"github.com/patchlane/patchlane/server/internal/engineer/budget"
	"github.com/patchlane/patchlane/server/internal/engineer/model/chat"
)

// Client is a chat.Client.
type Client struct {
	model       string
	completions sdk.ChatCompletionService
	// OpenAI's newer models refuse max_tokens, and many other servers know only that name.
	wantsCompletionTokens atomic.Bool
}

var _ chat.Client = (*Client)(nil)

// New makes no request.
func New(endpoint chat.Endpoint) *Client {
	return &Client{model: endpoint.Model, completions: sdk.NewChatCompletionService(Options(endpoint)...)}
}

// Options are for building one of the SDK's services alone, since its NewClient reads the vendor's environment variables.
func Options(endpoint chat.Endpoint) []option.RequestOption {
	options := []option.RequestOption{option.WithBaseURL(endpoint.URL), option.WithHTTPClient(endpoint), option.WithMaxRetries(0)}
	if endpoint.Key != "" {
		options = append(options, option.WithAPIKey(endpoint.Key))
	}
	return options
}

// Send implements chat.Client.
func (c *Client) Send(ctx context.Context, request chat.Request) (*chat.Reply, error) {
	params := sdk.ChatCompletionNewParams{Model: c.model, Messages: messages(request)}
	for _, tool := range request.Tools {
		params.Tools = append(params.Tools, sdk.ChatCompletionFunctionTool(sdk.FunctionDefinitionParam{
			Name: tool.Name, Description: sdk.String(tool.Description), Parameters: tool.Schema,
		}))
	}
	renamed := c.wantsCompletionTokens.Load()
	if renamed {
		params.MaxCompletionTokens = sdk.Int(request.MaxTokens)
	} else {
		params.MaxTokens = sdk.Int(request.MaxTokens)
	}
	completion, err := c.completions.New(ctx, params)
	if !renamed && chat.Says(err, "use 'max completion tokens'") {
		c.wantsCompletionTokens.Store(true)
		return c.Send(ctx, request)
	}
	if err != nil {
		return nil, err
	}
	if completion == nil || len(completion.Choices) == 0 {
		return nil, errors.New("the answer is not a chat completion: it has no choices")
	}
	return reply(completion), nil
}

func messages(request chat.Request) []sdk.ChatCompletionMessageParamUnion {
	all := []sdk.ChatCompletionMessageParamUnion{sdk.SystemMessage(request.System), sdk.UserMessage(request.Task)}
	for _, turn := range request.Turns {
		said := &sdk.ChatCompletionAssistantMessageParam{}
		said.Content.OfString = sdk.String(turn.Text)
		if !turn.PrefixChanged || !signedByClaude(turn.Reasoning) {
			said.SetExtraFields(turn.Reasoning)
		}
		all = append(all, sdk.ChatCompletionMessageParamUnion{OfAssistant: said})
		for _, call := range turn.Calls {
			made := &sdk.ChatCompletionMessageFunctionToolCallParam{ID: call.ID}
			made.Function.Name, made.Function.Arguments = call.Name, call.Arguments
			made.SetExtraFields(call.Reasoning)
			said.ToolCalls = append(said.ToolCalls, sdk.ChatCompletionMessageToolCallUnionParam{OfFunction: made})
			all = append(all, sdk.ToolMessage(call.Result, call.ID))
		}
		if turn.Remark != "" {
			all = append(all, sdk.UserMessage(turn.Remark))
		}
	}
	return all
}

func reply(completion *sdk.ChatCompletion) *chat.Reply {
	choice, usage := completion.Choices[0], completion.Usage
	cache := usage.PromptTokensDetails
	out := &chat.Reply{
		Turn: chat.Turn{
			Text:      choice.Message.Content + choice.Message.Refusal,
			Reasoning: pick(choice.Message.JSON.ExtraFields, "reasoning", "reasoning_content", "reasoning_details", "thinking_blocks", "extra_content"),
		},
		Usage: budget.Usage{
			Input: usage.PromptTokens - cache.CachedTokens - cache.CacheWriteTokens, CacheRead: cache.CachedTokens, CacheWrite: cache.CacheWriteTokens,
			// Gemini counts its thinking only in the total.
			Output: max(usage.CompletionTokens, usage.TotalTokens-usage.PromptTokens),
		},
	}
	for _, call := range choice.Message.ToolCalls {
		out.Calls = append(out.Calls, chat.Call{
			ID: call.ID, Name: call.Function.Name, Arguments: call.Function.Arguments,
			Reasoning: pick(call.AsFunction().JSON.ExtraFields, "extra_content"),
		})
	}
	switch {
	case choice.FinishReason == "content_filter" || choice.Message.Refusal != "":
		out.Stop = chat.Declined
	case choice.FinishReason == "length":
		out.Stop = chat.CutShort
	}
	return out
}

// signedByClaude recognises Claude's thinking as LiteLLM and OpenRouter pass it on. Other models'
// reasoning outlasts a changed prefix, and DeepSeek and Gemini refuse a call without it.
func signedByClaude(reasoning map[string]any) bool {
	details, _ := reasoning["reasoning_details"].(json.RawMessage)
	return reasoning["thinking_blocks"] != nil || bytes.Contains(details, []byte(`"anthropic-claude`))
}

// pick returns the fields, outside OpenAI's own protocol, in which a server keeps a model's
// reasoning between tool calls.
func pick(extra map[string]respjson.Field, names ...string) map[string]any {
	fields := map[string]any{}
	for _, name := range names {
		if raw := extra[name].Raw(); raw != "" && raw != "null" {
			fields[name] = json.RawMessage(raw)
		}
	}
	return fields
}
