// Package anthropic speaks Anthropic's Messages protocol, with prompt caching.
package anthropic

import (
	"context"
	"encoding/json"
	"errors"
	"strings"
	"time"

	sdk "github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/option"
	"github.com/anthropics/anthropic-sdk-go/v2/packages/param"

	"github.com/patchlane/patchlane/server/internal/engineer/budget"
	"github.com/patchlane/patchlane/server/internal/engineer/model/chat"
)

// Client is a chat.Client.
type Client struct {
	model    string
	messages sdk.MessageService
}

var _ chat.Client = (*Client)(nil)

// New builds the SDK's service alone, since its NewClient reads the vendor's environment variables
// and profile files. The endpoint's URL stops short of /v1.
func New(endpoint chat.Endpoint) *Client {
	options := []option.RequestOption{
		option.WithBaseURL(endpoint.URL), option.WithHTTPClient(endpoint), option.WithMaxRetries(0),
		// Without a timeout of its own the SDK refuses a large max_tokens. The caller's is shorter.
		option.WithRequestTimeout(24 * time.Hour),
	}
	if endpoint.Key != "" {
		options = append(options, option.WithAPIKey(endpoint.Key))
	}
	return &Client{model: endpoint.Model, messages: sdk.NewMessageService(options...)}
}

// Send implements chat.Client. One cache mark covers the tools and the system prompt, which
// incidents share, and another the conversation so far.
func (c *Client) Send(ctx context.Context, request chat.Request) (*chat.Reply, error) {
	params := sdk.MessageNewParams{
		Model:     c.model,
		MaxTokens: request.MaxTokens,
		System:    []sdk.TextBlockParam{{Text: request.System, CacheControl: sdk.NewCacheControlEphemeralParam()}},
		Messages:  messages(request),
	}
	for _, tool := range request.Tools {
		params.Tools = append(params.Tools, sdk.ToolUnionParam{OfTool: &sdk.ToolParam{
			Name: tool.Name, Description: sdk.String(tool.Description), InputSchema: sdk.ToolInputSchemaParam{ExtraFields: tool.Schema},
		}})
	}
	// A request with no tools has no sequel that could read the cache.
	if len(request.Tools) > 0 {
		last := params.Messages[len(params.Messages)-1].OfUser.Content
		*last[len(last)-1].GetCacheControl() = sdk.NewCacheControlEphemeralParam()
	}
	message, err := c.messages.New(ctx, params)
	if err != nil {
		return nil, err
	}
	if message == nil || !message.JSON.Content.Valid() {
		return nil, errors.New("the answer is not a message: it has no content")
	}
	return reply(message), nil
}

func messages(request chat.Request) []sdk.MessageParam {
	all := []sdk.MessageParam{sdk.NewUserMessage(sdk.NewTextBlock(request.Task))}
	for _, turn := range request.Turns {
		var answered []sdk.ContentBlockParamUnion
		for _, call := range turn.Calls {
			answered = append(answered, sdk.NewToolResultBlock(call.ID, call.Result, call.Failed))
		}
		if turn.Remark != "" {
			answered = append(answered, sdk.NewTextBlock(turn.Remark))
		}
		all = append(all, sdk.NewAssistantMessage(said(turn)...), sdk.NewUserMessage(answered...))
	}
	return all
}

// said returns a reply's blocks as they came, or else its text and calls with no thinking. The API
// takes either, but not thinking that was changed, regrouped or put behind another prefix.
func said(turn chat.Turn) (blocks []sdk.ContentBlockParamUnion) {
	if len(turn.Received) > 0 && !turn.PrefixChanged {
		for _, block := range turn.Received {
			blocks = append(blocks, param.Override[sdk.ContentBlockParamUnion](block))
		}
		return blocks
	}
	if strings.TrimSpace(turn.Text) != "" {
		blocks = append(blocks, sdk.NewTextBlock(turn.Text))
	}
	for _, call := range turn.Calls {
		blocks = append(blocks, sdk.NewToolUseBlock(call.ID, json.RawMessage(call.Arguments), call.Name))
	}
	return blocks
}

func reply(message *sdk.Message) *chat.Reply {
	usage := message.Usage
	out := &chat.Reply{Usage: budget.Usage{
		Input: usage.InputTokens, CacheRead: usage.CacheReadInputTokens, CacheWrite: usage.CacheCreationInputTokens, Output: usage.OutputTokens,
	}}
	for _, block := range message.Content {
		switch block.Type {
		case "text":
			out.Text += block.Text
			if strings.TrimSpace(block.Text) == "" {
				continue // The API writes blank blocks, but refuses them.
			}
		case "tool_use":
			out.Calls = append(out.Calls, chat.Call{ID: block.ID, Name: block.Name, Arguments: string(block.Input)})
		}
		out.Received = append(out.Received, json.RawMessage(block.RawJSON()))
	}
	switch message.StopReason {
	case sdk.StopReasonRefusal:
		out.Stop = chat.Declined
	case sdk.StopReasonMaxTokens, sdk.StopReasonModelContextWindowExceeded:
		out.Stop = chat.CutShort
	}
	return out
}
