package server

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/internal/wait"
	"github.com/patchlane/patchlane/server/internal/pipeline"
)

const (
	monitorBackoff = 5 * time.Second
	// monitorCaller cannot be a token's name.
	monitorCaller = "patchlane:monitor"
)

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

func (n *node) wireMonitors(context.Context) error {
	if n.private {
		return nil
	}
	for i, monitor := range n.cfg.Monitors {
		detection, err := n.checkMonitor(monitor)
		if err != nil {
			return badInput(fmt.Errorf("monitors[%d]: %w", i, err))
		}
		name := "monitor " + digestOf(monitor.Name, monitor.Log, monitor.Rules, monitor.Target)
		n.loops = append(n.loops, func(ctx context.Context) error {
			n.monitor(ctx, name, detection)
			return nil
		})
	}
	return nil
}

func (n *node) checkMonitor(monitor MonitorConfig) (*Detection, error) {
	if monitor.Log == "" || monitor.Accounts == "" {
		return nil, errors.New("a monitor needs a log and an accounts table")
	}
	detection, err := NewDetection(DetectOptions{Log: monitor.Log, Accounts: monitor.Accounts, Rules: monitor.Rules, Target: monitor.Target})
	if err != nil {
		return nil, err
	}
	targets, err := detection.Targets()
	for _, target := range targets {
		if _, ok := n.cfg.Targets[target]; !ok {
			return nil, fmt.Errorf("there is no target %q", target)
		}
	}
	return detection, err
}

// monitor follows a log on one of the nodes that can see it. Whatever goes wrong, it says so and
// starts again from the last place that it stored.
func (n *node) monitor(ctx context.Context, name string, detection *Detection) {
	logger := n.logger.With("log", detection.options.Log)
	show := func(batch *Batch) error {
		for _, problem := range batch.Problems {
			logger.Warn("the monitor could not judge or raise part of its log", "problem", problem)
		}
		return nil
	}
	for said := ""; ; {
		_, err := os.Stat(detection.options.Log)
		delay := followInterval
		if err == nil {
			delay = monitorBackoff
			err = n.store.Lead(ctx, name, func(ctx context.Context) error { return detection.follow(ctx, n.store, name, n.triggerAlert, show) })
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

func (n *node) triggerAlert(ctx context.Context, requestID string, finding *pb.Finding) error {
	_, err := n.pipeline.Trigger(ctx, pipeline.Request{
		Caller: monitorCaller, ID: requestID, Fingerprint: requestID, Finding: finding,
	})
	return err
}
