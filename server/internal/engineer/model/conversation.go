package model

import (
	"context"
	"encoding/json"
	"slices"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/internal/text"
	"github.com/patchlane/patchlane/server/internal/engineer"
	"github.com/patchlane/patchlane/server/internal/engineer/model/chat"
	"github.com/patchlane/patchlane/server/internal/engineer/prompt"
	"github.com/patchlane/patchlane/server/internal/engineer/tools"
)

// The least that a conversation is cut down to before the model's context counts as too small.
const (
	leastTaskBytes   = 2 << 10
	leastResultBytes = 200
	leastReplyTokens = 1024
)

// conversation is one role's exchange with its model. It only grows, which keeps an endpoint's
// cache valid, until the context is full.
type conversation struct {
	engineer *Engineer
	log      engineer.Log
	role     prompt.Role
	// describe writes the task in about size bytes.
	describe func(size int) string
	taskSize int
	request  chat.Request
	// firstTask and transcript are never cut down.
	firstTask  string
	transcript []chat.Turn
}

func (e *Engineer) converse(log engineer.Log, role prompt.Role, describe func(size int) string) *conversation {
	task := describe(prompt.DefaultSize)
	return &conversation{
		engineer: e, log: log, role: role, describe: describe, taskSize: prompt.DefaultSize, firstTask: task,
		request: chat.Request{System: prompt.System(role), Task: task, MaxTokens: e.config.MaxOutputTokens},
	}
}

// ask gets the next reply within the incident's ceilings, and pays for it.
func (c *conversation) ask(ctx context.Context) (*chat.Reply, error) {
	config := c.engineer.config
	// The books are kept whatever becomes of ctx.
	books := context.WithoutCancel(ctx)
	total, err := c.log.Spend(books, nil)
	if err != nil {
		return nil, err
	}
	if err := config.Ceilings.AllowTurn(total); err != nil {
		return nil, err
	}
	// The turn is counted first, so that a crash or a cancel cannot make it free.
	if _, err := c.log.Spend(books, &pb.Spend{Turns: 1}); err != nil {
		return nil, err
	}
	for {
		request := c.request
		request.MaxTokens = min(request.MaxTokens, config.Ceilings.TokensLeft(total))
		var tooLong error = &engineer.GaveUp{Reason: "the model's context is too small for the task"}
		if config.ContextTokens == 0 || requestTokens(request)+request.MaxTokens <= config.ContextTokens {
			reply, err := c.engineer.send(ctx, request, c.note)
			if err == nil {
				_, err = c.log.Spend(books, config.Price.Spend(reply.Usage))
			}
			if overRateLimit(err) {
				tooLong = err // The account's limit is at fault, and not the model.
			} else if !contextIsFull(err) {
				return reply, err
			}
		}
		if !c.shrink() {
			return nil, tooLong
		}
		for i := range c.request.Turns {
			c.request.Turns[i].PrefixChanged = true
		}
		c.note("The conversation was too long for the model's endpoint, so it was shortened")
	}
}

// shrink gives up what the model can best do without, and reports whether there was anything.
func (c *conversation) shrink() bool {
	turns := c.request.Turns
	older, latest := turns[:max(len(turns)-1, 0)], turns[max(len(turns)-1, 0):]
	switch {
	case halveResults(older, leastResultBytes):
	case len(older) > 2:
		c.request.Turns = turns[len(turns)/2:]
	default:
		// The task, the latest results and the room for a reply all matter, so they shrink together.
		shorter := halveResults(latest, leastTaskBytes)
		if c.request.MaxTokens > leastReplyTokens {
			c.request.MaxTokens, shorter = max(c.request.MaxTokens/2, leastReplyTokens), true
		}
		if size := min(c.taskSize, len(c.request.Task)) / 2; size >= leastTaskBytes {
			c.taskSize, c.request.Task, shorter = size, c.describe(size), true
		}
		if !shorter && len(older) > 0 {
			c.request.Turns, shorter = latest, true
		}
		return shorter
	}
	return true
}

// halveResults cuts every result to at most half of the longest, unless that is below least.
func halveResults(turns []chat.Turn, least int) bool {
	longest := 0
	for _, turn := range turns {
		for _, call := range turn.Calls {
			longest = max(longest, len(call.Result))
		}
	}
	if longest/2 < least {
		return false
	}
	for _, turn := range turns {
		for i, call := range turn.Calls {
			turn.Calls[i].Result = text.Clip(call.Result, longest/2)
		}
	}
	return true
}

func (c *conversation) add(turn chat.Turn) {
	c.transcript = append(c.transcript, turn)
	turn.Calls = slices.Clone(turn.Calls)
	c.request.Turns = append(c.request.Turns, turn)
}

func (c *conversation) note(message string) { tools.Note(c.log, message) }

// keep stores the conversation for the evidence. The held-out author's turns hold its tests, which
// travel only when they are asked for.
func (c *conversation) keep(ctx context.Context) error {
	record := struct {
		Model  string      `json:"model"`
		System string      `json:"system"`
		Task   string      `json:"task"`
		Turns  []chat.Turn `json:"turns,omitempty"`
	}{Model: c.engineer.config.Name, System: c.request.System, Task: c.firstTask}
	if c.role != prompt.HeldOut {
		record.Turns = c.transcript
	}
	encoded, err := json.MarshalIndent(record, "", "  ")
	if err != nil {
		return err
	}
	return c.log.Keep(context.WithoutCancel(ctx), "model-"+string(c.role)+".json", encoded)
}
