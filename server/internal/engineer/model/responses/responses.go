// Package responses speaks OpenAI's Responses protocol, which its reasoning models need in order to
// call tools. Nothing is stored at the endpoint: each request carries the whole conversation.
package responses

import (
	"context"
	"encoding/json"
	"errors"
	"strings"
	"sync/atomic"

	"github.com/openai/openai-go/v3/packages/param"
	sdk "github.com/openai/openai-go/v3/responses"

	"github.com/patchlane/patchlane/server/internal/engineer/budget"
	"github.com/patchlane/patchlane/server/internal/engineer/model/chat"
	"github.com/patchlane/patchlane/server/internal/engineer/model/openai"
)

// leastOutputTokens is the smallest max_output_tokens that OpenAI takes.
const leastOutputTokens = 16

// Client is a chat.Client.
type Client struct {
	model     string
	responses sdk.ResponseService
	// A model that does not reason may refuse to be asked for its reasoning.
	doesNotReason atomic.Bool
}

var _ chat.Client = (*Client)(nil)

// New makes no request.
func New(endpoint chat.Endpoint) *Client {
	return &Client{model: endpoint.Model, responses: sdk.NewResponseService(openai.Options(endpoint)...)}
}

// Send implements chat.Client.
func (c *Client) Send(ctx context.Context, request chat.Request) (*chat.Reply, error) {
	params := sdk.ResponseNewParams{
		Model:           c.model,
		Instructions:    param.NewOpt(request.System),
		Input:           sdk.ResponseNewParamsInputUnion{OfInputItemList: input(request)},
		MaxOutputTokens: param.NewOpt(max(request.MaxTokens, leastOutputTokens)),
		Store:           param.NewOpt(false),
	}
	for _, tool := range request.Tools {
		// A tool is strict unless it says otherwise, and a strict one has no optional argument.
		params.Tools = append(params.Tools, sdk.ToolUnionParam{OfFunction: &sdk.FunctionToolParam{
			Name: tool.Name, Description: param.NewOpt(tool.Description), Parameters: tool.Schema, Strict: param.NewOpt(false),
		}})
	}
	reasons := !c.doesNotReason.Load()
	if reasons {
		params.Include = []sdk.ResponseIncludable{sdk.ResponseIncludableReasoningEncryptedContent}
	}
	response, err := c.responses.New(ctx, params)
	if reasons && chat.Says(err, "encrypted content is not supported") {
		c.doesNotReason.Store(true)
		return c.Send(ctx, request)
	}
	if err != nil {
		return nil, err
	}
	if response == nil || !response.JSON.Output.Valid() {
		return nil, errors.New("the answer is not a response: it has no output")
	}
	return reply(response, params.MaxOutputTokens.Value), nil
}

func input(request chat.Request) sdk.ResponseInputParam {
	all := sdk.ResponseInputParam{sdk.ResponseInputItemParamOfMessage(request.Task, sdk.EasyInputMessageRoleUser)}
	for _, turn := range request.Turns {
		all = append(all, said(turn)...)
		for _, call := range turn.Calls {
			result := sdk.ResponseInputItemParamOfFunctionCallOutput(call.Result)
			result.OfFunctionCallOutput.CallID = param.NewOpt(call.ID)
			all = append(all, result)
		}
		if turn.Remark != "" {
			all = append(all, sdk.ResponseInputItemParamOfMessage(turn.Remark, sdk.EasyInputMessageRoleUser))
		}
	}
	return all
}

// said returns a reply's items as they came. Those of a repaired reply are made anew, with no ids,
// since an id ties an item to the reasoning before it.
func said(turn chat.Turn) (items sdk.ResponseInputParam) {
	for _, item := range turn.Received {
		items = append(items, param.Override[sdk.ResponseInputItemUnionParam](item))
	}
	if len(items) > 0 {
		return items
	}
	if strings.TrimSpace(turn.Text) != "" {
		message := sdk.ResponseInputItemParamOfMessage(turn.Text, sdk.EasyInputMessageRoleAssistant)
		message.OfMessage.Type = sdk.EasyInputMessageTypeMessage // llama.cpp needs it of an assistant.
		items = append(items, message)
	}
	for _, call := range turn.Calls {
		items = append(items, sdk.ResponseInputItemParamOfFunctionCall(call.Arguments, call.ID, call.Name))
	}
	return items
}

func reply(response *sdk.Response, limit int64) *chat.Reply {
	usage, cache := response.Usage, response.Usage.InputTokensDetails
	out := &chat.Reply{Usage: budget.Usage{
		Input: usage.InputTokens - cache.CachedTokens - cache.CacheWriteTokens, CacheRead: cache.CachedTokens, CacheWrite: cache.CacheWriteTokens,
		Output: max(usage.OutputTokens, usage.TotalTokens-usage.InputTokens),
	}}
	switch {
	case response.IncompleteDetails.Reason == "content_filter":
		out.Stop = chat.Declined
	// llama.cpp calls a reply that met the limit completed.
	case response.Status == sdk.ResponseStatusIncomplete || usage.OutputTokens == limit:
		out.Stop = chat.CutShort
	}
	items := response.Output
	// Reasoning that nothing follows is refused when it is sent back.
	for len(items) > 0 && items[len(items)-1].Type == "reasoning" {
		items = items[:len(items)-1]
	}
	for _, item := range items {
		out.Received = append(out.Received, json.RawMessage(item.RawJSON()))
		switch item.Type {
		case "function_call":
			out.Calls = append(out.Calls, chat.Call{ID: item.CallID, Name: item.Name, Arguments: item.Arguments.OfString})
		case "message":
			for _, part := range item.Content {
				out.Text += part.Text + part.Refusal
				if part.Type == "refusal" {
					out.Stop = chat.Declined
				}
			}
		}
	}
	return out
}
