package droid

import (
	"cmp"
	"context"
	"encoding/json"
	"strings"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/server/internal/engineer/budget"
	"github.com/patchlane/patchlane/server/internal/engineer/tools"
)

const sessionNotification = "droid.session_notification"

type toolUse struct {
	ID, Name string
	Input    json.RawMessage
}

// notification has the fields of every kind that matters here.
type notification struct {
	Type      string
	ToolUse   toolUse
	ToolUseID string
	Content   json.RawMessage
	// Message is an object in create_message and a string in error.
	Message    json.RawMessage
	Reason     string
	TokenUsage struct{ InputTokens, OutputTokens, CacheCreationTokens, CacheReadTokens int64 }
}

// observe keeps the books, and returns a *engineer.GaveUp once a ceiling is reached.
func (r *run) observe(ctx context.Context, params json.RawMessage) error {
	var envelope struct{ Notification notification }
	_ = json.Unmarshal(params, &envelope) // Other kinds reuse these names for other things.
	ctx = context.WithoutCancel(ctx)
	switch n := envelope.Notification; n.Type {
	case "tool_call":
		r.calls[n.ToolUse.ID] = n.ToolUse // It repeats as the arguments arrive.
	case "tool_result":
		// A call that Droid refuses never reaches the session, which records the others itself.
		if call, ok := r.calls[n.ToolUseID]; ok && !r.allows(call.Name) {
			r.session.Blocked(call.Name, call.Input, plain(n.Content))
		}
		delete(r.calls, n.ToolUseID)
		return r.checkCeilings(ctx)
	case "create_message":
		return r.countReply(ctx, n.Message)
	case "session_token_usage_changed":
		total := budget.Usage{
			Input: n.TokenUsage.InputTokens, Output: n.TokenUsage.OutputTokens,
			CacheRead: n.TokenUsage.CacheReadTokens, CacheWrite: n.TokenUsage.CacheCreationTokens,
		}
		_, err := r.log.Spend(ctx, r.config.Price.Spend(total.Since(r.paid)))
		r.paid = total
		return err
	case "error":
		r.complaint = plain(n.Message)
	case "agent_turn_completed":
		r.ending = cmp.Or(n.Reason, "no reason")
	}
	return nil
}

func (r *run) countReply(ctx context.Context, raw json.RawMessage) error {
	var reply struct {
		Role    string
		Content []struct{ Text string }
	}
	if _ = json.Unmarshal(raw, &reply); reply.Role != "assistant" {
		return nil
	}
	r.said = ""
	for _, block := range reply.Content {
		r.said += block.Text
	}
	if said := strings.TrimSpace(r.said); said != "" {
		tools.Note(r.log, said)
	}
	_, err := r.log.Spend(ctx, &pb.Spend{Turns: 1, CostUnknown: r.config.Price == nil})
	return err
}

func (r *run) checkCeilings(ctx context.Context) error {
	total, err := r.log.Spend(ctx, nil)
	if err != nil {
		return err
	}
	return r.config.Ceilings.AllowTurn(total)
}

// plain returns a JSON string's text, and any other value as it is.
func plain(raw json.RawMessage) string {
	text := string(raw)
	_ = json.Unmarshal(raw, &text)
	return text
}
