package server

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/patchlane/patchlane/server/internal/engineer/budget"
	"github.com/patchlane/patchlane/server/internal/engineer/model"
	"github.com/patchlane/patchlane/server/internal/engineer/model/chat"
)

// modelCheckTime leaves a self-hosted server the time to load its model.
const modelCheckTime = 2 * time.Minute

// checkModels asks each configured model once, however many roles it fills.
func checkModels(ctx context.Context, cfg EngineersConfig) (checks []Check) {
	asked := map[chat.Endpoint]bool{}
	ask := func(name string, settings ModelConfig, needsTools bool) {
		if endpoint, _ := settings.endpoint(); !asked[endpoint] {
			asked[endpoint] = true
			detail, err := tryModel(ctx, settings, needsTools)
			checks = append(checks, outcome(name, detail, err, modelRemedy(err)))
		}
	}
	if cfg.Model.chosen() {
		ask("model", cfg.Model, true)
	}
	if cfg.HeldOut != nil {
		ask("held-out model", cfg.HeldOut.or(cfg.Model), true)
	}
	if cfg.Review != nil {
		ask("review model", cfg.Review.or(cfg.Model), false)
	}
	return checks
}

func tryModel(ctx context.Context, settings ModelConfig, needsTools bool) (string, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, modelCheckTime, fmt.Errorf("no answer came in %s", modelCheckTime))
	defer cancel()
	engineer, err := settings.engineer(budget.Ceilings{})
	if err != nil {
		return "", err
	}
	endpoint, _ := settings.endpoint() // engineer has checked it.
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
