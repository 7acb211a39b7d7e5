package doctor

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/patchlane/patchlane/server/internal/engineer/model"
	"github.com/patchlane/patchlane/server/internal/engineer/model/chat"
)

// modelCheckTime leaves a self-hosted server the time to load its model.
const modelCheckTime = 2 * time.Minute

// Model has a model call a tool or, if its role needs none, answer.
func Model(ctx context.Context, name string, endpoint chat.Endpoint, needsTools bool, open func() (*model.Engineer, error)) Check {
	detail, err := tryModel(ctx, endpoint, needsTools, open)
	return outcome(name, detail, err, modelRemedy(err))
}

func tryModel(ctx context.Context, endpoint chat.Endpoint, needsTools bool, open func() (*model.Engineer, error)) (string, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, modelCheckTime, fmt.Errorf("no answer came in %s", modelCheckTime))
	defer cancel()
	engineer, err := open()
	if err != nil {
		return "", err
	}
	where := fmt.Sprintf("%s at %s (protocol: %s)", endpoint.Model, endpoint.URL, endpoint.Protocol)
	if !needsTools {
		_, _, err := engineer.Complete(ctx, "Be brief.", "Say OK.")
		return where + " answered", err
	}
	return where + " called a tool", engineer.Check(ctx)
}

func modelRemedy(err error) string {
	status := 0
	if refused, ok := errors.AsType[*chat.Refused](err); ok {
		status = refused.Status
	}
	switch {
	case errors.Is(err, model.ErrNeedsResponses):
		return "Set PATCHLANE_MODEL_PROTOCOL=responses, or protocol in the model's settings."
	case errors.Is(err, model.ErrNoToolCall):
		return "Choose a model that calls tools, turn tool calls on in its server, or raise max_output_tokens."
	case status == http.StatusUnauthorized, status == http.StatusForbidden:
		return "Put a key that may use this model in PATCHLANE_MODEL_KEY, or in the variable that key_env names."
	case status == http.StatusPaymentRequired, status == http.StatusTooManyRequests:
		return "Check the account's credit and rate limits."
	case status >= http.StatusInternalServerError:
		return "The endpoint is failing. Read its log, or try again later."
	}
	return "Check the model's url, name and protocol, and that its server is running; docs/models.md describes them."
}
