package server

import (
	"cmp"
	"errors"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/patchlane/patchlane/server/internal/engineer/budget"
	"github.com/patchlane/patchlane/server/internal/engineer/model"
	"github.com/patchlane/patchlane/server/internal/engineer/model/anthropic"
	"github.com/patchlane/patchlane/server/internal/engineer/model/chat"
	"github.com/patchlane/patchlane/server/internal/engineer/model/openai"
	"github.com/patchlane/patchlane/server/internal/engineer/model/responses"
)

// ModelConfig names a model and where it is served. There is no default endpoint: source goes only
// where the operator sends it.
type ModelConfig struct {
	URL  string `yaml:"url"`
	Name string `yaml:"name"`
	// Protocol is "responses", "openai" (Chat Completions) or "anthropic". The URL decides by default.
	Protocol string `yaml:"protocol"`
	// Key is never in a file. KeyEnv names a variable to take it from.
	Key    string `yaml:"-"`
	KeyEnv string `yaml:"key_env"`

	Price           *budget.Price `yaml:"price"`
	MaxOutputTokens int64         `yaml:"max_output_tokens"`
	ContextTokens   int64         `yaml:"context_tokens"`
	RequestTimeout  time.Duration `yaml:"request_timeout"`
}

func (m ModelConfig) chosen() bool { return m.URL != "" || m.Name != "" }

func (m ModelConfig) key() string { return strings.TrimSpace(cmp.Or(m.Key, os.Getenv(m.KeyEnv))) }

// or fills in another role's settings from the main model's. A key stays with its URL, and a price with
// its model.
func (m ModelConfig) or(main ModelConfig) ModelConfig {
	if m.URL != "" {
		return m
	}
	m.URL, m.Protocol, m.RequestTimeout = main.URL, main.Protocol, cmp.Or(m.RequestTimeout, main.RequestTimeout)
	if m.KeyEnv == "" {
		m.Key, m.KeyEnv = main.Key, main.KeyEnv
	}
	if m.Name == "" || m.Name == main.Name {
		m.Name, m.Price = main.Name, cmp.Or(m.Price, main.Price)
		m.MaxOutputTokens, m.ContextTokens = cmp.Or(m.MaxOutputTokens, main.MaxOutputTokens), cmp.Or(m.ContextTokens, main.ContextTokens)
	}
	return m
}

func (m ModelConfig) engineer(ceilings budget.Ceilings) (*model.Engineer, error) {
	endpoint, err := m.endpoint()
	if err != nil {
		return nil, err
	}
	if m.MaxOutputTokens < 0 || m.ContextTokens < 0 || m.RequestTimeout < 0 {
		return nil, errors.New("max_output_tokens, context_tokens and request_timeout must be positive")
	}
	var client chat.Client
	switch endpoint.Protocol {
	case chat.Responses:
		client = responses.New(endpoint)
	case chat.Completions:
		client = openai.New(endpoint)
	case chat.Messages:
		client = anthropic.New(endpoint)
	}
	return model.New(model.Config{
		Client: client, Name: m.Name, Price: m.Price, Ceilings: ceilings,
		MaxOutputTokens: m.MaxOutputTokens, ContextTokens: m.ContextTokens, RequestTimeout: m.RequestTimeout,
	}), m.Price.Validate()
}

// endpoint checks the settings. Its errors never quote the URL, which may hold a secret by mistake.
func (m ModelConfig) endpoint() (chat.Endpoint, error) {
	endpoint := chat.Endpoint{Model: strings.TrimSpace(m.Name), Key: m.key()}
	address, err := url.Parse(strings.TrimRight(strings.TrimSpace(m.URL), "/"))
	switch {
	case m.URL == "" || endpoint.Model == "":
		return endpoint, errors.New("a model needs both a url (PATCHLANE_MODEL_URL) and a name (PATCHLANE_MODEL)")
	case err != nil || address.Host == "" || address.Scheme != "http" && address.Scheme != "https":
		return endpoint, errors.New("the url (PATCHLANE_MODEL_URL) must look like http://localhost:8000/v1")
	case address.User != nil || address.RawQuery != "":
		return endpoint, errors.New("the url must hold no password or query; give a key in PATCHLANE_MODEL_KEY")
	case m.KeyEnv != "" && endpoint.Key == "":
		return endpoint, errors.New("the variable that key_env names is not set")
	}

	endpoint.Protocol, endpoint.URL, err = chat.Locate(*address, m.Protocol)
	return endpoint, err
}
