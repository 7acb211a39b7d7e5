package model

import (
	"context"
	"errors"
	"fmt"

	"github.com/patchlane/patchlane/internal/text"
	"github.com/patchlane/patchlane/server/internal/engineer/model/chat"
)

// ErrNoToolCall is a model that answers, but does not call the tool that it is asked to.
var ErrNoToolCall = errors.New("the model made no tool call")

var checkTool = chat.Tool{
	Name: "report_ready", Description: "Reports that you can call tools.",
	Schema: map[string]any{"type": "object", "properties": map[string]any{"ready": map[string]any{"type": "boolean"}}, "required": []string{"ready"}},
}

// Check has the model call one tool, and sends the result back, since some endpoints refuse only
// that second request. It sends nothing of any repository, and does not retry.
func (e *Engineer) Check(ctx context.Context) error {
	request := chat.Request{
		System: "You are checking that your tools work.", Task: "Call the tool " + checkTool.Name + " once, then say OK.",
		Tools: []chat.Tool{checkTool}, MaxTokens: e.config.MaxOutputTokens,
	}
	reply, err := e.sendOnce(ctx, request)
	switch {
	case err != nil:
		return err
	case reply.Stop == chat.CutShort:
		return fmt.Errorf("%w within its %d tokens of output", ErrNoToolCall, request.MaxTokens)
	case len(reply.Calls) == 0 || reply.Calls[0].Name != checkTool.Name || !isObject(reply.Calls[0].Arguments):
		return fmt.Errorf("%w that can be used; it said %q", ErrNoToolCall, text.Line(reply.Text, 100))
	}
	turn := reply.Turn
	for i := range turn.Calls {
		turn.Calls[i].Result = "Noted."
	}
	request.Turns = []chat.Turn{repaired(turn, 0)}
	if _, err := e.sendOnce(ctx, request); err != nil {
		return fmt.Errorf("the tool's result was not taken: %w", err)
	}
	return nil
}
