package server

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/patchlane/patchlane/server/internal/engineer"
	"github.com/patchlane/patchlane/server/internal/engineer/budget"
	"github.com/patchlane/patchlane/server/internal/engineer/droid"
	"github.com/patchlane/patchlane/server/internal/engineer/external"
	"github.com/patchlane/patchlane/server/internal/engineer/history"
	"github.com/patchlane/patchlane/server/internal/engineer/model"
	"github.com/patchlane/patchlane/server/internal/engineer/model/chat"
	"github.com/patchlane/patchlane/server/internal/engineer/search"
)

// EngineersConfig chooses the models, and bounds what they may spend on one incident.
type EngineersConfig struct {
	// Default is the order for a target that names none.
	Default []string    `yaml:"default"`
	Model   ModelConfig `yaml:"model"`
	// HeldOut and Review turn on those roles. They use Model where they name no other.
	HeldOut  *ModelConfig    `yaml:"held_out"`
	Review   *ModelConfig    `yaml:"review"`
	Droid    DroidConfig     `yaml:"droid"`
	Ceilings budget.Ceilings `yaml:"ceilings"`
}

// DroidConfig sets up Factory's Droid CLI. It uses EngineersConfig.Model unless FactoryModel is set.
type DroidConfig struct {
	Program string `yaml:"program"`
	// FactoryModel is a model that Factory hosts, with the variable that holds the key, and its price.
	FactoryModel  string        `yaml:"factory_model"`
	FactoryKeyEnv string        `yaml:"factory_key_env"`
	FactoryPrice  *budget.Price `yaml:"factory_price"`
	HelperTools   []string      `yaml:"helper_tools"`
	// PassEnv names the variables that Droid may inherit.
	PassEnv []string `yaml:"pass_env"`
}

// FromEnv lays the PATCHLANE_MODEL variables over the settings.
func (c *EngineersConfig) FromEnv(getenv func(string) string) {
	c.Model.URL = cmp.Or(getenv("PATCHLANE_MODEL_URL"), c.Model.URL)
	c.Model.Name = cmp.Or(getenv("PATCHLANE_MODEL"), c.Model.Name)
	c.Model.Key = cmp.Or(getenv("PATCHLANE_MODEL_KEY"), c.Model.Key)
	c.Model.Protocol = cmp.Or(getenv("PATCHLANE_MODEL_PROTOCOL"), c.Model.Protocol)
}

// keys leaves out any so short that it is a placeholder, and could occur in source by chance.
func (c EngineersConfig) keys() []string {
	keys := []string{strings.TrimSpace(os.Getenv(c.Droid.FactoryKeyEnv))}
	for _, settings := range []*ModelConfig{&c.Model, c.HeldOut, c.Review} {
		if settings != nil {
			keys = append(keys, settings.key())
		}
	}
	return slices.DeleteFunc(keys, func(key string) bool { return len(key) < chat.ShortestKey })
}

// engineerSet is everyone who can fill a role. A role that is not configured is nil.
type engineerSet struct {
	ByName   map[string]engineer.Engineer
	Default  []string
	HeldOut  engineer.HeldOutAuthor
	Reviewer engineer.Reviewer
	Hub      *external.Hub
	Model    *model.Engineer
	// Secrets are the keys in use.
	Secrets []string
}

func newEngineers(cfg EngineersConfig) (*engineerSet, error) {
	if err := cfg.Ceilings.Validate(); err != nil {
		return nil, fmt.Errorf("engineers.ceilings: %w", err)
	}
	set := &engineerSet{Hub: external.NewHub(cfg.Ceilings), Default: []string{"history", "search"}, Secrets: cfg.keys()}
	set.ByName = map[string]engineer.Engineer{"history": history.New(), "search": search.New(search.Options{}), "external": set.Hub}

	var err error
	if cfg.Model.chosen() {
		if set.Model, err = cfg.Model.engineer(cfg.Ceilings); err != nil {
			return nil, fmt.Errorf("engineers.model: %w", err)
		}
		set.ByName["model"], set.Default = set.Model, []string{"model"}
	}
	if cfg.HeldOut != nil {
		if set.HeldOut, err = cfg.HeldOut.or(cfg.Model).engineer(cfg.Ceilings); err != nil {
			return nil, fmt.Errorf("engineers.held_out: %w", err)
		}
	}
	if cfg.Review != nil {
		if set.Reviewer, err = cfg.Review.or(cfg.Model).engineer(cfg.Ceilings); err != nil {
			return nil, fmt.Errorf("engineers.review: %w", err)
		}
	}
	if cfg.Model.chosen() || cfg.Droid.FactoryModel != "" {
		if set.ByName["droid"], err = newDroid(cfg); err != nil {
			return nil, fmt.Errorf("engineers.droid: %w", err)
		}
	}
	for _, name := range cfg.Default {
		if set.ByName[name] == nil {
			return nil, fmt.Errorf("engineers.default: %q is not an engineer, or needs a model that is not configured", name)
		}
	}
	if len(cfg.Default) > 0 {
		set.Default = cfg.Default
	}
	return set, nil
}

func newDroid(cfg EngineersConfig) (*droid.Engineer, error) {
	settings := droid.Config{Program: cfg.Droid.Program, HelperTools: cfg.Droid.HelperTools, Ceilings: cfg.Ceilings}
	for _, name := range cfg.Droid.PassEnv {
		if value, ok := os.LookupEnv(name); ok {
			settings.Env = append(settings.Env, name+"="+value)
		}
	}
	if cfg.Droid.FactoryModel == "" {
		var err error
		settings.Endpoint, err = cfg.Model.endpoint()
		settings.Price, settings.MaxOutputTokens = cfg.Model.Price, cfg.Model.MaxOutputTokens
		return droid.New(settings), err
	}
	settings.Endpoint = chat.Endpoint{Model: cfg.Droid.FactoryModel, Key: os.Getenv(cfg.Droid.FactoryKeyEnv)}
	if settings.Endpoint.Key == "" {
		return nil, errors.New("factory_model needs factory_key_env, naming a variable that holds the key")
	}
	settings.Price = cfg.Droid.FactoryPrice
	return droid.New(settings), settings.Price.Validate()
}
