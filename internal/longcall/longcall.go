// Package longcall lets an MCP tool run for longer than its client will wait. Common clients give up
// after a minute, and only some of them start that minute again when they hear of progress. So a call
// both reports progress and, near the limit, answers with a ticket for its result.
package longcall

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"github.com/patchlane/patchlane/internal/wait"
)

// Limit is how long a call may keep a client waiting.
const Limit = 50 * time.Second

const (
	progressInterval = 5 * time.Second
	// resultLife is how long a result waits to be collected.
	resultLife = time.Hour
)

// ErrUnknownTicket is a ticket that was never given, or whose result has been collected or has expired.
var ErrUnknownTicket = errors.New("no call has that ticket, or its result was already returned")

// ReportProgress tells a client that asked for progress what status returns, now and every few seconds.
// ctx is the tool handler's, which must call stop before it returns.
func ReportProgress(ctx context.Context, request mcp.CallToolRequest, status func() string) (stop func()) {
	if request.Params.Meta == nil || request.Params.Meta.ProgressToken == nil {
		return func() {}
	}
	report := func(step int) {
		// A client that has left hears nothing, and the call finds that out for itself.
		_ = server.ServerFromContext(ctx).SendNotificationToClient(ctx, "notifications/progress",
			map[string]any{"progressToken": request.Params.Meta.ProgressToken, "progress": step, "message": status()})
	}
	report(1)
	reporting, cancel := context.WithCancel(ctx)
	var reporter sync.WaitGroup
	reporter.Go(func() {
		for step := 2; wait.For(reporting, progressInterval); step++ {
			report(step)
		}
	})
	return func() {
		cancel()
		reporter.Wait()
	}
}

// Calls holds the calls that have outlasted their requests. The zero value is ready.
type Calls[T any] struct{ byTicket sync.Map }

type call[T any] struct {
	result   T
	panicked error
	done     chan struct{}
	cancel   context.CancelFunc
}

// Start runs work, and returns the ticket to Wait for. The work keeps ctx's values but outlasts it.
func (c *Calls[T]) Start(ctx context.Context, work func(context.Context) T) (ticket string) {
	ticket = rand.Text()
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	running := &call[T]{done: make(chan struct{}), cancel: cancel}
	c.byTicket.Store(ticket, running)
	go func() {
		defer func() {
			// The MCP server's own recovery does not reach this goroutine.
			if cause := recover(); cause != nil {
				running.panicked = fmt.Errorf("the call panicked: %v", cause)
			}
			cancel()
			close(running.done)
			time.AfterFunc(resultLife, func() { c.byTicket.Delete(ticket) })
		}()
		running.result = work(ctx)
	}()
	return ticket
}

// Wait returns a call's result, or done false if it still runs after limit. If ctx ends first, the
// client has cancelled, and so the work is cancelled.
func (c *Calls[T]) Wait(ctx context.Context, ticket string, limit time.Duration) (result T, done bool, err error) {
	stored, ok := c.byTicket.Load(ticket)
	if !ok {
		return result, false, ErrUnknownTicket
	}
	running := stored.(*call[T])
	select {
	case <-running.done:
		c.byTicket.Delete(ticket)
		return running.result, true, running.panicked
	case <-time.After(limit):
		return result, false, nil
	case <-ctx.Done():
		running.cancel()
		return result, false, context.Cause(ctx)
	}
}
