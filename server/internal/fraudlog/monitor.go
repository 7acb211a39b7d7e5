package fraudlog

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"time"

	"github.com/patchlane/patchlane/internal/wait"
	"github.com/patchlane/patchlane/server/internal/store"
)

const monitorBackoff = 5 * time.Second

// MonitorConfig is a transfer log that the server follows.
type MonitorConfig struct {
	Log      string `yaml:"log"`
	Accounts string `yaml:"accounts"`
	// Rules is a rules file. It defaults to the built-in FR-12.
	Rules string `yaml:"rules"`
	// Target is for the rules that name none.
	Target string `yaml:"target"`
	// Name tells apart logs that have one path on different nodes.
	Name string `yaml:"name"`
}

// Monitor follows a log for a server.
type Monitor struct {
	name      string
	detection *Detection
}

// NewMonitor reads a monitor's rules, and refuses one whose target is not known.
func NewMonitor(cfg MonitorConfig, known []string) (*Monitor, error) {
	if cfg.Log == "" || cfg.Accounts == "" {
		return nil, errors.New("a monitor needs a log and an accounts table")
	}
	detection, err := NewDetection(DetectOptions{Log: cfg.Log, Accounts: cfg.Accounts, Rules: cfg.Rules, Target: cfg.Target})
	if err != nil {
		return nil, err
	}
	targets, err := detection.Targets()
	for _, target := range targets {
		if !slices.Contains(known, target) {
			return nil, fmt.Errorf("there is no target %q", target)
		}
	}
	return &Monitor{"monitor " + digestOf(cfg.Name, cfg.Log, cfg.Rules, cfg.Target), detection}, err
}

// Run follows the log on one of the nodes that can see it. Whatever goes wrong, it says so and
// starts again from the last place that it stored.
func (m *Monitor) Run(ctx context.Context, s *store.Store, trigger Trigger, logger *slog.Logger) {
	logger = logger.With("log", m.detection.options.Log)
	show := func(batch *Batch) error {
		for _, problem := range batch.Problems {
			logger.Warn("the monitor could not judge or raise part of its log", "problem", problem)
		}
		return nil
	}
	for said := ""; ; {
		_, err := os.Stat(m.detection.options.Log)
		delay := followInterval
		if err == nil {
			delay = monitorBackoff
			err = s.Lead(ctx, m.name, func(ctx context.Context) error { return m.detection.follow(ctx, s, m.name, trigger, show) })
		}
		if ctx.Err() == nil && err != nil && (delay == monitorBackoff || err.Error() != said) {
			said = err.Error()
			logger.Error("the monitor is not following its log, and will try again", "error", err)
		}
		if !wait.For(ctx, delay) {
			return
		}
	}
}
