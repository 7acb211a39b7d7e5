package external

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"time"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/patchlane/patchlane/server/internal/engineer"
	"github.com/patchlane/patchlane/server/internal/engineer/prompt"
	"github.com/patchlane/patchlane/server/internal/engineer/tools"
)

const (
	getTask      = "get_task"
	getResult    = "get_result"
	instructions = "Call get_task first. It says whether this incident needs a reproducer or a patch, and why any earlier attempt " +
		"was rejected. Work only through this server's sandbox_ tools: files on your own machine are not part of the patch. " +
		"After you submit, call get_task again to learn what came of it."
	// longestWait is for a task. It is below longcall.Limit, so that no ticket is given for that wait alone.
	longestWait = 45 * time.Second
	stateCheck  = 200 * time.Millisecond
)

func (h *Hub) newHandler() http.Handler {
	define := func(name, description string, options ...mcp.ToolOption) tools.Tool {
		return tools.Tool{Tool: mcp.NewTool(name, append(options, mcp.WithDescription(description),
			mcp.WithReadOnlyHintAnnotation(true), mcp.WithDestructiveHintAnnotation(false), mcp.WithOpenWorldHintAnnotation(false))...)}
	}
	all := append(tools.For(prompt.Patch, prompt.Reproducer),
		define(getTask, "Returns what this incident needs from you now, with the finding and any feedback, or how it ended. It waits a while if there is nothing yet."),
		define(getResult, "Waits for the result of a call that answered with a ticket.", mcp.WithString("ticket", mcp.Required())))
	return tools.Server{Tools: all, Instructions: instructions, Call: h.call, Offered: h.offered}.Handler()
}

// offered names the tools that the incident can take now, or will once it is ready.
func (h *Hub) offered(ctx context.Context) []string {
	current, _ := h.lookUp(incidentOf(ctx))
	status := h.status(ctx)
	role := prompt.Patch
	switch {
	case current != nil:
		role = current.role
	case status.Outcome != "":
		return []string{getTask}
	case status.NeedsReproducer:
		role = prompt.Reproducer
	}
	names := []string{getTask, getResult}
	for _, tool := range tools.For(role) {
		names = append(names, tool.Name)
	}
	return names
}

// status takes an incident that cannot be read for one that is still at work.
func (h *Hub) status(ctx context.Context) engineer.Status {
	h.mu.Lock()
	statuses := h.statuses
	h.mu.Unlock()
	status, _ := statuses(ctx, incidentOf(ctx))
	return status
}

func (h *Hub) call(ctx context.Context, name string, arguments []byte) tools.Result {
	h.clients.called(incidentOf(ctx))
	result := h.answer(ctx, name, arguments)
	h.clients.answered(incidentOf(ctx), result.Final || name == tools.GiveUp && !result.Failed)
	return result
}

func (h *Hub) answer(ctx context.Context, name string, arguments []byte) tools.Result {
	switch name {
	case getTask:
		return h.task(ctx)
	case getResult:
		var parsed struct{ Ticket string }
		_ = json.Unmarshal(arguments, &parsed) // Without a ticket, none is found.
		return h.result(ctx, parsed.Ticket)
	}
	return h.result(ctx, h.running.Start(ctx, func(ctx context.Context) tools.Result {
		current, without := h.assignment(ctx)
		if current == nil {
			without.Failed = true
			return without
		}
		return current.session.Call(ctx, name, arguments)
	}))
}

func (h *Hub) task(ctx context.Context) tools.Result {
	current, without := h.assignment(ctx)
	if current == nil {
		return without
	}
	result := current.session.Answer(getTask, current.brief)
	if h.status(ctx).NeedsChanged {
		result.ToolsChanged = true
		result.Text += "\nThis server's tools change with the task. If you lack the one that submits, list them again or reconnect."
	}
	return result
}

func (h *Hub) result(ctx context.Context, ticket string) tools.Result {
	result, done, err := h.running.Wait(ctx, ticket, h.callLimit)
	switch {
	case err != nil:
		return tools.Result{Text: err.Error(), Failed: true}
	case !done:
		return tools.Result{Text: fmt.Sprintf("It is still running. Call %s with the ticket %s for its result.", getResult, ticket)}
	}
	return result
}

// assignment waits a while for the incident to need a client. Without one, it says why not.
func (h *Hub) assignment(ctx context.Context) (*assignment, tools.Result) {
	ctx, cancel := context.WithTimeout(ctx, longestWait)
	defer cancel()
	for {
		current, arrival := h.lookUp(incidentOf(ctx))
		if current != nil {
			return current, tools.Result{}
		}
		if outcome := h.status(ctx).Outcome; outcome != "" {
			return nil, tools.Result{Text: outcome, Final: true}
		}
		select {
		case <-arrival:
		case <-time.After(stateCheck):
		case <-ctx.Done():
			return nil, tools.Result{Text: "Nothing is needed from you yet: the incident is being prepared or verified. Call get_task again."}
		}
	}
}
