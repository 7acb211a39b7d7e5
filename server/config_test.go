package server_test

import (
	"log/slog"
	"path/filepath"
	"strings"
	"testing"

	"github.com/patchlane/patchlane/server"
	"github.com/patchlane/patchlane/server/servertest"
)

func loadConfig(t *testing.T, content string) (cfg server.Config, dir string, err error) {
	dir = servertest.Folder(t, "-- server.yaml --\n"+content)
	cfg, err = server.LoadConfig(filepath.Join(dir, "server.yaml"))
	return cfg, dir, err
}

func TestPathsInAConfigurationAreRelativeToIt(t *testing.T) {
	cfg, dir, err := loadConfig(t, `
log_level: WARN
targets:
  near: {path: near, deliver: {remote: near.git, github: {token_file: token}}}
  far: {path: /far, deliver: {remote: "git@example.com:far.git"}}
benchmark: {case_sets: {ours: cases}}
monitors: [{log: transfers.csv}]
webhooks: [{secret_file: secret}]
`)
	if err != nil {
		t.Fatal(err)
	}
	near, far := cfg.Targets["near"], cfg.Targets["far"]
	got := strings.Join([]string{
		near.Path, near.Deliver.Remote, near.Deliver.Forges["github"].TokenFile, far.Path, far.Deliver.Remote,
		cfg.Benchmark.CaseSets["ours"], cfg.Monitors[0].Log, cfg.Webhooks[0].SecretFile,
	}, " ")
	want := "./near ./near.git ./token /far git@example.com:far.git ./cases ./transfers.csv ./secret"
	if strings.ReplaceAll(got, dir, ".") != want || slog.Level(cfg.LogLevel) != slog.LevelWarn {
		t.Errorf("got %s at level %v", got, cfg.LogLevel)
	}
}

func TestABadSettingIsNamed(t *testing.T) {
	for content, want := range map[string]string{
		"log_level: loud": "log_level is \"loud\", but must be debug, info, warn or error",
		"targets:\n  a:\n    deliver:\n      gitlub: {}":               `server.yaml:4: unknown field "gitlub"`,
		"targets:\n  a:\n    deliver:\n      github:\n        tokn: x": `server.yaml:5: unknown field "tokn"`,
		"workers: -1":                 "workers must be",
		"limits: {streams: 0}":        "limits",
		"targets: {a b: {path: .}}":   `"a b"`,
		"targets: {empty: {ref: v1}}": "targets.empty needs",
		"targets: {" + strings.Repeat("a", 65) + ": {path: .}}": "up to 64",
	} {
		if _, _, err := loadConfig(t, content); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", content, err, want)
		}
	}
}
