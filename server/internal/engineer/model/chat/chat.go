// Package chat is a conversation with a model, in terms that the protocols share. The packages
// beside it turn it into each vendor's SDK calls.
package chat

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/patchlane/patchlane/server/internal/engineer/budget"
)

// Client asks one model. It does not retry.
type Client interface {
	// Send returns a *Refused when the endpoint answers with an error.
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
	// Received is the reply's parts as they came, for a protocol that wants them back whole and in
	// order. It is nil once Text or Calls have been repaired.
	Received []json.RawMessage `json:"-"`
	// Reasoning is the fields in which another protocol keeps a reply's reasoning. They go back unchanged.
	Reasoning map[string]any `json:"-"`
	// PrefixChanged says that the conversation was shortened after this reply. Claude signs its
	// reasoning together with all that came before, and then refuses it.
	PrefixChanged bool `json:"-"`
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
	Reasoning map[string]any `json:"-"`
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

// Refused is an endpoint's answer that reports an error.
type Refused struct {
	Status int
	Header http.Header
	Body   string
}

func (r *Refused) Error() string {
	return fmt.Sprintf("%d %s: %s", r.Status, http.StatusText(r.Status), r.Body)
}

// Says reports whether err is a refusal that holds one of the phrases, which are in lower case and
// have spaces for underscores. Servers share no statuses or codes, so wording is all there is.
func Says(err error, phrases ...string) bool {
	refused, ok := errors.AsType[*Refused](err)
	if !ok {
		return false
	}
	body := strings.ReplaceAll(strings.ToLower(refused.Body), "_", " ")
	return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(body, phrase) })
}
