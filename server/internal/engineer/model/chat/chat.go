// Package chat is a conversation with a model, in terms that both protocols share. The packages
// beside it turn it into each vendor's SDK calls.
package chat

import (
	"context"
	"fmt"
	"net/http"

	"github.com/patchlane/patchlane/server/internal/engineer/budget"
)

// Client asks one model. It does not retry.
type Client interface {
	// Send returns a *Refused when the endpoint answers with an error status.
	Send(ctx context.Context, request Request) (*Reply, error)
}

// Request is a whole conversation so far.
type Request struct {
	System string
	// Task is the first message, from the user.
	Task      string
	Turns     []Turn
	Tools     []Tool
	MaxTokens int64
}

// Tool is a function that the model may call.
type Tool struct {
	Name        string
	Description string
	// Schema is a JSON Schema of the arguments.
	Schema map[string]any
}

// Turn is one reply and Patchlane's answer to it.
type Turn struct {
	Text  string `json:"text,omitempty"`
	Calls []Call `json:"calls,omitempty"`
	// Remark follows the calls' results, from the user.
	Remark string `json:"remark,omitempty"`
	// Reasoning is what an endpoint wants back unchanged. Only the Client that set it reads it.
	Reasoning any `json:"-"`
}

// Call is a tool call with its result.
type Call struct {
	ID   string `json:"id"`
	Name string `json:"name"`
	// Arguments is whatever the model wrote in a Reply, and a JSON object in a Request.
	Arguments string `json:"arguments"`
	Result    string `json:"result"`
	Failed    bool   `json:"failed,omitempty"`
	// Reasoning is as in Turn.
	Reasoning any `json:"-"`
}

// Reply is what the model said.
type Reply struct {
	Turn
	Stop  Stop
	Usage budget.Usage
}

// Stop is why a reply ended.
type Stop int

// The ways that a reply ends.
const (
	Finished Stop = iota
	// CutShort replies ran out of tokens, so their last call may be incomplete.
	CutShort
	Declined
)

// Refused is an endpoint's answer with an error status.
type Refused struct {
	Status int
	Header http.Header
	Body   string
}

func (r *Refused) Error() string {
	return fmt.Sprintf("%d %s: %s", r.Status, http.StatusText(r.Status), r.Body)
}
