package server

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/patchlane/patchlane/server/internal/engineer/budget"
	"github.com/patchlane/patchlane/server/internal/engineer/model"
	"github.com/patchlane/patchlane/server/internal/engineer/model/anthropic"
	"github.com/patchlane/patchlane/server/internal/engineer/model/chat"
	"github.com/patchlane/patchlane/server/internal/engineer/model/openai"
)

// ModelConfig names a model and where it is served. There is no default endpoint: source goes only
// where the operator sends it.
type ModelConfig struct {
	URL  string `yaml:"url"`
	Name string `yaml:"name"`
	// Protocol is "openai", or "anthropic", which is the default for Anthropic's own host and for a
	// URL that ends in /messages.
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

// or fills in a seat's settings from the main model's. A key stays with its URL, and a price with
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
	endpoint, isAnthropic, err := m.endpoint()
	if err != nil {
		return nil, err
	}
	if m.MaxOutputTokens < 0 || m.ContextTokens < 0 || m.RequestTimeout < 0 {
		return nil, errors.New("max_output_tokens, context_tokens and request_timeout must be positive")
	}
	var client chat.Client = openai.New(endpoint)
	if isAnthropic {
		client = anthropic.New(endpoint)
	}
	return model.New(model.Config{
		Client: client, Name: m.Name, Price: m.Price, Ceilings: ceilings,
		MaxOutputTokens: m.MaxOutputTokens, ContextTokens: m.ContextTokens, RequestTimeout: m.RequestTimeout,
	}), m.Price.Validate()
}

// endpoint takes a URL as people copy it: a bare host, a base, or the whole address of the call.
// Its errors never quote the URL, which may hold a secret by mistake.
func (m ModelConfig) endpoint() (_ chat.Endpoint, isAnthropic bool, _ error) {
	endpoint := chat.Endpoint{Model: strings.TrimSpace(m.Name), Key: m.key()}
	address, err := url.Parse(strings.TrimRight(strings.TrimSpace(m.URL), "/"))
	switch {
	case m.URL == "" || endpoint.Model == "":
		return endpoint, false, errors.New("a model needs both a url (PATCHLANE_MODEL_URL) and a name (PATCHLANE_MODEL)")
	case err != nil || address.Host == "" || address.Scheme != "http" && address.Scheme != "https":
		return endpoint, false, errors.New("the url (PATCHLANE_MODEL_URL) must look like http://localhost:8000/v1")
	case address.User != nil || address.RawQuery != "":
		return endpoint, false, errors.New("the url must hold no password or query; give a key in PATCHLANE_MODEL_KEY")
	case m.KeyEnv != "" && endpoint.Key == "":
		return endpoint, false, errors.New("the variable that key_env names is not set")
	}

	protocol := strings.ToLower(m.Protocol)
	switch {
	case protocol == "anthropic", protocol == "" && (address.Hostname() == "api.anthropic.com" || strings.HasSuffix(address.Path, "/messages")):
		isAnthropic = true
		address.Path = strings.TrimSuffix(strings.TrimSuffix(address.Path, "/messages"), "/v1")
	case protocol == "openai", protocol == "":
		address.Path = strings.TrimSuffix(cmp.Or(address.Path, "/v1"), "/chat/completions")
	default:
		return endpoint, false, fmt.Errorf("the protocol is %q, but must be openai or anthropic", m.Protocol)
	}
	endpoint.URL = address.String()
	return endpoint, isAnthropic, nil
}
