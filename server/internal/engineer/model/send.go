package model

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"strconv"
	"time"

	"github.com/patchlane/patchlane/internal/wait"
	"github.com/patchlane/patchlane/server/internal/engineer/budget"
	"github.com/patchlane/patchlane/server/internal/engineer/model/chat"
)

// How many times a request is sent. A rate limit passes by itself, so it is worth more patience.
const (
	triesWhenFailing = 4
	triesWhenLimited = 10
	longestBackoff   = time.Minute
	longestWait      = 10 * time.Minute
)

// ErrNeedsResponses is a model that takes no tools over Chat Completions.
var ErrNeedsResponses = errors.New(`this model needs "protocol: responses" (PATCHLANE_MODEL_PROTOCOL)`)

// send asks the model, and asks again after a failure that may pass. An endpoint that stays down is
// a harness fault, even if the incident's time ran out while waiting for it.
func (e *Engineer) send(ctx context.Context, request chat.Request, note func(string)) (*chat.Reply, error) {
	var failure error
	for try := 1; ; try++ {
		reply, err := e.sendOnce(ctx, request)
		switch {
		case err == nil:
			return reply, nil
		case errors.Is(ctx.Err(), context.DeadlineExceeded) && failure != nil:
			return nil, failure
		case ctx.Err() != nil:
			return nil, context.Cause(ctx)
		}
		failure = fmt.Errorf("the model's endpoint failed: %w", err)
		pause, again := e.nextTry(err, try)
		if !again {
			return nil, failure
		}
		note(fmt.Sprintf("Asking again in %s, since %v", pause.Round(time.Millisecond), failure))
		wait.For(ctx, pause)
	}
}

func (e *Engineer) sendOnce(ctx context.Context, request chat.Request) (*chat.Reply, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, e.config.RequestTimeout, fmt.Errorf("no answer came in %s", e.config.RequestTimeout))
	defer cancel()
	reply, err := e.config.Client.Send(ctx, request)
	if chat.Says(err, "use /v1/responses") {
		return nil, fmt.Errorf("%w: %w", ErrNeedsResponses, err)
	}
	if err != nil {
		return nil, budget.Cause(ctx, err)
	}
	// Some servers report no usage, and the ceilings must hold for them too.
	if reply.Usage.Input <= 0 && reply.Usage.CacheRead <= 0 && reply.Usage.CacheWrite <= 0 {
		reply.Usage.Input = requestTokens(request)
	}
	if reply.Usage.Output <= 0 {
		reply.Usage.Output = estimateTokens(reply.Turn)
	}
	return reply, nil
}

// estimateTokens errs on the high side, at three bytes to a token.
func estimateTokens(value any) int64 {
	encoded, _ := json.Marshal(value)
	return int64(len(encoded) / 3)
}

// requestTokens counts the reasoning that goes back, too.
func requestTokens(request chat.Request) int64 {
	var reasoning int64
	for _, turn := range request.Turns {
		// What was received holds the text and the calls again, but not their results.
		said := estimateTokens(turn.Text)
		for _, call := range turn.Calls {
			said += estimateTokens(call.Arguments)
		}
		reasoning += estimateTokens(turn.Reasoning) + max(estimateTokens(turn.Received)-said, 0)
	}
	return estimateTokens(request) + reasoning
}

func (e *Engineer) nextTry(err error, try int) (pause time.Duration, again bool) {
	pause = min(e.config.Backoff<<(try-1), longestBackoff)
	pause -= rand.N(pause/4 + 1)
	refused, ok := errors.AsType[*chat.Refused](err)
	if !ok {
		return pause, try < triesWhenFailing
	}
	pause = max(pause, retryAfter(refused.Header))
	const overloaded = 529 // Anthropic's own status.
	switch status := refused.Status; {
	case pause > longestWait || contextIsFull(err) || overRateLimit(err) || chat.Says(err, "insufficient quota"):
		return 0, false
	case status == http.StatusTooManyRequests || status == overloaded:
		return pause, try < triesWhenLimited
	default:
		return pause, try < triesWhenFailing && (status == http.StatusRequestTimeout || status >= http.StatusInternalServerError)
	}
}

func retryAfter(header http.Header) time.Duration {
	value := header.Get("Retry-After")
	if seconds, err := strconv.ParseFloat(value, 64); err == nil {
		return time.Duration(min(seconds, 1e6) * float64(time.Second))
	}
	if at, err := http.ParseTime(value); err == nil {
		return time.Until(at)
	}
	return 0
}

// overRateLimit is one request that is larger than the account may send in a whole minute, so no
// wait will let it through.
func overRateLimit(err error) bool { return chat.Says(err, "request too large") }

func contextIsFull(err error) bool {
	refused, ok := errors.AsType[*chat.Refused](err)
	if !ok || refused.Status == http.StatusTooManyRequests {
		return false
	}
	return refused.Status == http.StatusRequestEntityTooLarge || chat.Says(err,
		"context length", "context window", "context size", "context limit", "prompt is too long", "input is too long",
		"maximum prompt length", "maximum model length", "maximum number of tokens")
}
