package server

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/patchlane/patchlane/internal/yamlfile"
)

func engineersFrom(t *testing.T, settings string) (EngineersConfig, *engineerSet, error) {
	t.Helper()
	var cfg EngineersConfig
	if err := yamlfile.Decode("settings", []byte(settings), &cfg); err != nil {
		return cfg, nil, err
	}
	set, err := newEngineers(cfg)
	return cfg, set, err
}

func TestAVendorsVariableChoosesNoModel(t *testing.T) {
	var cfg EngineersConfig
	cfg.FromEnv(func(name string) string {
		if strings.HasPrefix(name, "PATCHLANE_") {
			return ""
		}
		return "set"
	})
	set, err := newEngineers(cfg)
	if err != nil || !slices.Equal(set.Default, []string{"history", "search"}) || len(set.ByName) != 3 || set.HeldOut != nil || set.Reviewer != nil {
		t.Errorf("%+v, %v", set, err)
	}
}

func TestOtherRolesInheritTheModelButNeverSendItsKeyElsewhere(t *testing.T) {
	t.Setenv("TEST_MODEL_KEY", "key-made-up-for-this-test\n")
	cfg, set, err := engineersFrom(t, `
model: {url: "http://localhost:8000", name: first, key_env: TEST_MODEL_KEY, price: {input: 3, output: 15}}
held_out: {}
review: {url: "http://localhost:9000", name: second}
ceilings: {time: 5m, dollars: 2}`)
	if err != nil || set.HeldOut.Identity().GetModel() != "first" || set.Default[0] != "model" || cfg.Ceilings.Time != 5*time.Minute {
		t.Fatalf("%+v, %v", set, err)
	}
	heldOut, review := cfg.HeldOut.or(cfg.Model), cfg.Review.or(cfg.Model)
	if heldOut.key() != "key-made-up-for-this-test" || heldOut.Price == nil || review.key() != "" || review.Price != nil || len(set.Secrets) != 1 {
		t.Errorf("held-out has %+v, and review %+v", heldOut, review)
	}
}

func TestModelURLsAsPeopleCopyThem(t *testing.T) {
	for typed, want := range map[string]string{
		"http://localhost:11434":                        "openai http://localhost:11434/v1",
		" http://localhost:8000/v1/\n":                  "openai http://localhost:8000/v1",
		"http://localhost/api/v1/chat/completions":      "openai http://localhost/api/v1",
		"http://localhost/v1/responses":                 "responses http://localhost/v1",
		"https://API.openai.com":                        "responses https://API.openai.com/v1",
		"https://eu.api.openai.com/v1":                  "responses https://eu.api.openai.com/v1",
		"https://api.openai.com.example.com/v1":         "openai https://api.openai.com.example.com/v1",
		"https://shop.openai.azure.com/":                "responses https://shop.openai.azure.com/openai/v1",
		"https://shop.services.ai.azure.com/openai/v1/": "responses https://shop.services.ai.azure.com/openai/v1",
		"https://shop.services.ai.azure.com/anthropic":  "anthropic https://shop.services.ai.azure.com/anthropic",
		"https://api.anthropic.com/v1":                  "anthropic https://api.anthropic.com",
		"http://localhost:4000/gateway/v1/messages":     "anthropic http://localhost:4000/gateway",
	} {
		endpoint, err := ModelConfig{URL: typed, Name: "m"}.endpoint()
		if got := string(endpoint.Protocol) + " " + endpoint.URL; err != nil || got != want {
			t.Errorf("%q became %q, %v", typed, got, err)
		}
	}
}

func TestBadEngineerSettingsAreNamed(t *testing.T) {
	const model = `model: {url: "http://localhost", name: m, `
	for settings, want := range map[string]string{
		`model: {name: m}`:                                     "PATCHLANE_MODEL_URL",
		`model: {url: "localhost:8000", name: m}`:              "must look like",
		`model: {url: "http://me:SECRET@localhost", name: m}`:  "no password",
		`model: {url: "http://localhost?key=SECRET", name: m}`: "query",
		model + `key: SECRET}`:                                 "unknown field",
		model + `key_env: SECRET}`:                             "not set",
		model + `protocol: gemini}`:                            "openai or anthropic",
		model + `price: {input: 3}}`:                           "both input and output",
		`review: {}`:                                           "engineers.review",
		`default: [model]`:                                     "not configured",
		`ceilings: {turns: -1}`:                                "positive",
		`droid: {factory_model: m}`:                            "factory_key_env",
	} {
		if _, _, err := engineersFrom(t, settings); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "SECRET") {
			t.Errorf("%s gave %v", settings, err)
		}
	}
}
