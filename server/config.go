package server

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strconv"
	"time"

	"github.com/patchlane/patchlane/internal/yamlfile"
	"github.com/patchlane/patchlane/server/internal/auth"
	"github.com/patchlane/patchlane/server/internal/fraudlog"
	"github.com/patchlane/patchlane/server/internal/input"
	"github.com/patchlane/patchlane/server/internal/retention"
	"github.com/patchlane/patchlane/server/internal/source"
	"github.com/patchlane/patchlane/server/internal/store"
	"github.com/patchlane/patchlane/server/internal/target/config"
	"github.com/patchlane/patchlane/server/internal/verify"
	"github.com/patchlane/patchlane/server/internal/web"
)

// Config is a server's configuration file. Paths in a file are relative to that file.
type Config struct {
	DataDir  string `yaml:"data_dir"`
	CacheDir string `yaml:"cache_dir"`
	// Database is a PostgreSQL URL or a SQLite file. It defaults to a file in DataDir.
	Database string `yaml:"database"`
	// SigningKeyFile keeps the key that signs evidence out of the database.
	SigningKeyFile string `yaml:"signing_key_file"`

	Listen string    `yaml:"listen"`
	TLS    TLSConfig `yaml:"tls"`
	// BehindProxy declares that a proxy ends TLS in front of this server.
	BehindProxy bool `yaml:"behind_proxy"`
	// Advertise is the URL at which other nodes reach this one. It defaults to where it listens.
	Advertise      string     `yaml:"advertise"`
	AllowedOrigins []string   `yaml:"allowed_origins"`
	OIDC           OIDCConfig `yaml:"oidc"`
	PublicDemo     bool       `yaml:"public_demo"`

	// Workers is how many incidents this node runs at once. With 0 it only serves the API.
	Workers int `yaml:"workers"`
	// Drain is how long runs may go on after SIGTERM before they are handed back.
	Drain  time.Duration `yaml:"drain"`
	Limits LimitsConfig  `yaml:"limits"`
	// Retention is how long ended incidents are kept. Zero is for ever.
	Retention retention.Period `yaml:"retention"`

	Targets   map[string]TargetConfig `yaml:"targets"`
	Sandbox   SandboxConfig           `yaml:"sandbox"`
	Engineers EngineersConfig         `yaml:"engineers"`
	// Examples is how many to show of each patch, where neither a finding nor its target says.
	Examples  int             `yaml:"examples"`
	Benchmark BenchmarkConfig `yaml:"benchmark"`
	Monitors  []MonitorConfig `yaml:"monitors"`
	Webhooks  []WebhookConfig `yaml:"webhooks"`

	LogLevel LogLevel `yaml:"log_level"`
	// TracesURL is an OTLP/HTTP collector.
	TracesURL string `yaml:"traces_url"`
}

// The settings that belong to a package of their own.
type (
	TLSConfig     = web.TLSConfig
	OIDCConfig    = auth.OIDCConfig
	OIDCRole      = auth.OIDCRole
	MonitorConfig = fraudlog.MonitorConfig
)

// LimitsConfig bounds what callers may ask of a node.
type LimitsConfig struct {
	Queued         int64 `yaml:"queued"`
	CallsPerSecond int   `yaml:"calls_per_second"`
	Streams        int   `yaml:"streams"`
}

// TargetConfig names a repository by Path or GitURL.
type TargetConfig struct {
	Path   string `yaml:"path"`
	GitURL string `yaml:"git_url"`
	Ref    string `yaml:"ref"`
	Subdir string `yaml:"subdir"`
	// HeldOut is a folder of held-out tests, and Config a patchlane.yaml, kept outside the repository.
	HeldOut   string         `yaml:"held_out"`
	Config    string         `yaml:"config"`
	Engineers []string       `yaml:"engineers"`
	Deliver   *DeliverConfig `yaml:"deliver"`

	ownConfigOnly bool
}

func (t TargetConfig) source(cacheDir string) source.Source {
	return source.Source{
		Path: t.Path, GitURL: t.GitURL, Ref: t.Ref, Subdir: t.Subdir, HeldOut: t.HeldOut, Config: t.Config, CacheDir: cacheDir,
		OwnConfigOnly: t.ownConfigOnly,
	}
}

// LoadConfig reads a configuration file over the defaults, and the PATCHLANE_ variables over that.
// An empty path reads no file.
func LoadConfig(path string) (Config, error) {
	cfg := Config{
		Listen:   "127.0.0.1:8080",
		Workers:  max(4, runtime.NumCPU()),
		Drain:    10 * time.Second,
		Examples: verify.DefaultExamples,
		Limits:   LimitsConfig{Queued: 50_000, CallsPerSecond: 5_000, Streams: 2_000},
	}
	if path != "" {
		if err := cfg.read(path); err != nil {
			return cfg, input.Bad(err)
		}
	}
	cfg.DataDir = cmp.Or(os.Getenv("PATCHLANE_DATA"), cfg.DataDir)
	cfg.Database = cmp.Or(os.Getenv("PATCHLANE_DATABASE"), cfg.Database)
	cfg.Engineers.FromEnv(os.Getenv)
	count, err := strconv.Atoi(cmp.Or(os.Getenv("PATCHLANE_EXAMPLES"), strconv.Itoa(cfg.Examples)))
	if err != nil || count < 0 || count > config.MaxExamples {
		return cfg, input.Bad(fmt.Errorf("examples, or PATCHLANE_EXAMPLES, must be a number from 0 to %d", config.MaxExamples))
	}
	cfg.Examples = count
	return cfg, input.Bad(cfg.defaultFolders())
}

func (c *Config) read(path string) error {
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	if err := yamlfile.Decode(path, data, c); err != nil {
		return err
	}
	folder, err := filepath.Abs(filepath.Dir(path))
	if err != nil {
		return err
	}
	c.anchor(folder)
	if err := c.check(); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}

// anchor makes the file's paths absolute.
func (c *Config) anchor(folder string) {
	anchor := func(paths ...*string) {
		for _, path := range paths {
			if *path != "" && !filepath.IsAbs(*path) && !store.IsPostgres(*path) {
				*path = filepath.Join(folder, *path)
			}
		}
	}
	anchor(&c.DataDir, &c.CacheDir, &c.Database, &c.SigningKeyFile, &c.TLS.CertFile, &c.TLS.KeyFile, &c.TLS.ClientCAFile, &c.TLS.PeerCAFile)
	for i := range c.Monitors {
		anchor(&c.Monitors[i].Log, &c.Monitors[i].Accounts, &c.Monitors[i].Rules)
	}
	for i := range c.Webhooks {
		anchor(&c.Webhooks[i].SecretFile)
	}
	for name, dir := range c.Benchmark.CaseSets {
		anchor(&dir)
		c.Benchmark.CaseSets[name] = dir
	}
	for name, target := range c.Targets {
		anchor(&target.Path, &target.HeldOut, &target.Config)
		if target.Deliver != nil {
			target.Deliver.anchor(anchor)
		}
		c.Targets[name] = target
	}
}

var nameShape = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]*$`)

// The longest names. A case set's leaves room for the prefix that makes it a target's.
const maxTargetName, maxCaseSetName = 64, 48

func isName(name string, longest int) bool {
	return len(name) <= longest && nameShape.MatchString(name)
}

func (c *Config) check() error {
	if c.Workers < 0 || c.Workers > 10_000 {
		return errors.New("workers must be from 0 to 10000")
	}
	if c.Limits.Queued < 1 || c.Limits.CallsPerSecond < 1 || c.Limits.Streams < 1 {
		return errors.New("each of limits must be at least 1")
	}
	for name, target := range c.Targets {
		if !isName(name, maxTargetName) {
			return fmt.Errorf("the target name %q must be up to 64 letters, digits, dots, dashes and underscores", name)
		}
		if (target.Path == "") == (target.GitURL == "") {
			return fmt.Errorf("targets.%s needs either path or git_url", name)
		}
	}
	return nil
}

func (c *Config) defaultFolders() error {
	if c.DataDir == "" {
		base := os.Getenv("XDG_DATA_HOME")
		if base == "" {
			home, err := os.UserHomeDir()
			if err != nil {
				return fmt.Errorf("%w; set it, or PATCHLANE_DATA", err)
			}
			base = filepath.Join(home, ".local", "share")
		}
		c.DataDir = filepath.Join(base, "patchlane")
	}
	if c.CacheDir == "" {
		base, err := os.UserCacheDir()
		if err != nil {
			return err
		}
		c.CacheDir = filepath.Join(base, "patchlane")
	}
	return nil
}

// LogLevel is the least severe level that is logged.
type LogLevel slog.Level

// UnmarshalText takes a level's name in any letter case.
func (l *LogLevel) UnmarshalText(name []byte) error {
	if (*slog.Level)(l).UnmarshalText(name) != nil {
		return fmt.Errorf("log_level is %q, but must be debug, info, warn or error", name)
	}
	return nil
}

func (l LogLevel) logger() *slog.Logger {
	return slog.New(slog.NewJSONHandler(os.Stderr, &slog.HandlerOptions{Level: slog.Level(l)}))
}

// ofQueue keeps River's routine counts, which come every few seconds, for the debug level.
func (l LogLevel) ofQueue() LogLevel {
	if slog.Level(l) == slog.LevelInfo {
		return LogLevel(slog.LevelWarn)
	}
	return l
}
