package model

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/patchlane/patchlane/internal/text"
	"github.com/patchlane/patchlane/server/internal/engineer"
	"github.com/patchlane/patchlane/server/internal/engineer/model/chat"
	"github.com/patchlane/patchlane/server/internal/engineer/prompt"
	"github.com/patchlane/patchlane/server/internal/engineer/tools"
)

// patience is how many turns in a row may do nothing new.
const patience = 5

// stall is a way of doing nothing new: what the model is told, and what the person is if it goes on.
type stall struct{ remark, reason string }

var (
	noCall = stall{
		"You called no tool. Go on with the tools, and finish by calling the one that submits, or give_up.",
		"gave empty replies, or replies with no tool call"}
	cutShort = stall{
		"Your reply was cut at its limit, so nothing in it was run. Do less in one reply.",
		"passed its limit on one reply's length"}
	malformed = stall{"", "made malformed tool calls"}
	repeating = stall{"", "repeated the same tool calls"}
)

// loop lets the model work until its session ends or it has to be stopped.
func (c *conversation) loop(ctx context.Context, session *tools.Session) error {
	made := map[string]bool{}
	for stalls := 0; !session.Ended(); {
		reply, err := c.ask(ctx)
		if err != nil {
			return err
		}
		if said := strings.TrimSpace(reply.Text); said != "" && c.role != prompt.HeldOut {
			c.note(said)
		}
		if reply.Stop == chat.Declined {
			return &engineer.GaveUp{Reason: "the model declined the task"}
		}

		turn := reply.Turn
		turn.Text = text.Clip(turn.Text, 16<<10)
		var stalled *stall
		switch {
		case reply.Stop == chat.CutShort:
			turn.Calls, turn.Received, stalled = nil, nil, &cutShort
		case len(turn.Calls) == 0:
			stalled = &noCall
		default:
			stalled = c.runCalls(ctx, session, turn.Calls, made)
		}
		if stalled == nil {
			stalls = 0
		} else {
			stalls++
			turn.Remark = stalled.remark
		}
		// Running a test again is ordinary, so only a run of repeats is remarked on.
		if stalled == &repeating && stalls > 1 {
			turn.Calls[len(turn.Calls)-1].Result += "\n[You have made this call before. Try something else, submit, or call give_up.]"
		}
		c.add(repaired(turn, len(c.transcript)))
		if stalls == patience && !session.Ended() {
			return &engineer.GaveUp{Reason: fmt.Sprintf("the model got nowhere in %d turns: it %s", patience, stalled.reason)}
		}
	}
	return nil
}

// runCalls fills in the calls' results, and returns nil if any call was well formed and new.
func (c *conversation) runCalls(ctx context.Context, session *tools.Session, calls []chat.Call, made map[string]bool) *stall {
	stalled := &malformed
	for i := range calls {
		call := &calls[i]
		result := session.Call(ctx, call.Name, []byte(call.Arguments))
		call.Result, call.Failed = result.Text, result.Failed
		if key := call.Name + call.Arguments; !result.Malformed && !made[key] {
			made[key], stalled = true, nil
		} else if !result.Malformed && stalled != nil {
			stalled = &repeating
		}

	}
	return stalled
}

// repaired mends what endpoints write but refuse to be sent: an empty message, and a call that has
// no name, no id, or arguments that are not an object.
func repaired(turn chat.Turn, number int) chat.Turn {
	if len(turn.Calls) == 0 && strings.TrimSpace(turn.Text) == "" {
		turn.Text, turn.Received = "(no reply)", nil
	}
	for i := range turn.Calls {
		call := &turn.Calls[i]
		if !isObject(call.Arguments) {
			call.Arguments, turn.Received = "{}", nil
		}
		if call.Name == "" {
			call.Name, turn.Received = "unnamed", nil
		}
		if call.ID == "" {
			call.ID, turn.Received = fmt.Sprintf("call_%d_%d", number, i), nil
		}
	}
	return turn
}

func isObject(arguments string) bool {
	var object map[string]any
	return json.Unmarshal([]byte(arguments), &object) == nil && object != nil
}
