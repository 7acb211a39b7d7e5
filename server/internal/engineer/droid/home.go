package droid

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/patchlane/patchlane/server/internal/engineer/model/chat"
)

type object = map[string]any

const (
	customModelName = "Patchlane"
	keyVariable     = "PATCHLANE_MODEL_KEY"
)

// providers is what Droid's settings call each protocol.
var providers = map[chat.Protocol]string{chat.Completions: "generic-chat-completion-api", chat.Responses: "openai", chat.Messages: "anthropic"}

// home is a private folder that holds Droid's home, its temporary files and an empty working folder.
type home string

func (h home) path(elements ...string) string {
	return filepath.Join(append([]string{string(h)}, elements...)...)
}

func (h home) create(config Config) error {
	// Droid obeys the hooks and MCP servers of a .factory folder above its own, on the host.
	for dir := string(h); dir != filepath.Dir(dir); {
		dir = filepath.Dir(dir)
		if _, err := os.Lstat(filepath.Join(dir, ".factory")); err == nil {
			return fmt.Errorf("refusing to start Droid, which would obey %s: remove it, or set TMPDIR to another folder", filepath.Join(dir, ".factory"))
		}
	}
	for _, dir := range []string{"home/.factory", "work", "tmp"} {
		if err := os.MkdirAll(h.path(dir), 0o700); err != nil {
			return err
		}
	}
	settings := object{"cloudSessionSync": false, "hooksDisabled": true, "mcp": object{"callTimeoutMs": time.Hour.Milliseconds()}}
	if config.Endpoint.URL != "" {
		settings["customModels"] = []object{{
			"displayName": customModelName, "model": config.Endpoint.Model, "baseUrl": config.Endpoint.URL, "provider": providers[config.Endpoint.Protocol],
			"apiKey": "${" + keyVariable + "}", "maxOutputTokens": config.MaxOutputTokens,
		}}
	}
	encoded, err := json.Marshal(settings)
	if err != nil {
		return err
	}
	return os.WriteFile(h.path("home/.factory/settings.json"), encoded, 0o600)
}

func (h home) environment(config Config) []string {
	key := keyVariable + "=" + config.Endpoint.Key
	switch {
	case config.Endpoint.URL == "":
		key = "FACTORY_API_KEY=" + config.Endpoint.Key
	case config.Endpoint.Key == "":
		key += "none" // Droid refuses an empty key.
	}
	return append(slices.Clone(config.Env), "HOME="+h.path("home"), "TMPDIR="+h.path("tmp"), "FACTORY_DROID_AUTO_UPDATE_ENABLED=false", key)
}

func modelID(config Config) string {
	if config.Endpoint.URL == "" {
		return config.Endpoint.Model
	}
	return "custom:" + customModelName + "-0"
}
