package server

import (
	"strings"
	"testing"

	"github.com/patchlane/patchlane/server/internal/engineer/engineertest"
)

func TestDoctorMakesAToolCallAndSaysWhatIsWrong(t *testing.T) {
	type answer = engineertest.Answer
	const key = "key-made-up-for-this-test"
	call, ok := engineertest.Use("report_ready", "ready", true), answer{Text: "OK"}
	for _, c := range []struct {
		protocol, name string
		answers        []answer
		healthy        bool
		says           string
	}{
		{"responses", "m", []answer{call, ok}, true, "called a tool"},
		{"openai", "m", []answer{call, ok}, true, "called a tool"},
		{"anthropic", "m", []answer{call, ok}, true, "called a tool"},
		{"openai", engineertest.ResponsesOnly, nil, false, "PATCHLANE_MODEL_PROTOCOL=responses"},
		{"openai", "m", []answer{ok}, false, "calls tools"},
		{"responses", "m", []answer{{Cut: true}}, false, "within its 8192 tokens"},
		{"anthropic", "m", []answer{{Status: 401, Text: "bad key " + key}}, false, "PATCHLANE_MODEL_KEY"},
		{"anthropic", "m", []answer{call, {Status: 400}}, false, "result was not taken"},
		{"gemini", "m", nil, false, "must be responses"},
	} {
		server := engineertest.NewModel(t, engineertest.Steps(c.answers...))
		cfg := EngineersConfig{Model: ModelConfig{URL: server.URL, Name: c.name, Protocol: c.protocol, Key: key}, HeldOut: &ModelConfig{}}
		checks := checkModels(t.Context(), cfg)
		if said := checks[0].Detail + checks[0].Remedy; len(checks) != 1 || checks[0].OK != c.healthy || !strings.Contains(said, c.says) || strings.Contains(said, key) {
			t.Errorf("want %q, got %+v", c.says, checks)
		}
	}
	if checks := checkModels(t.Context(), EngineersConfig{}); len(checks) > 0 {
		t.Errorf("with no model: %+v", checks)
	}
}
