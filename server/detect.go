package server

import (
	"context"
	"fmt"
	"maps"
	"slices"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/server/internal/fraudlog"
	"github.com/patchlane/patchlane/server/internal/input"
	"github.com/patchlane/patchlane/server/internal/pipeline"
	"github.com/patchlane/patchlane/server/internal/store"
)

// What detection gives to commands.
type (
	Rule          = fraudlog.Rule
	Alerts        = fraudlog.Alerts
	Batch         = fraudlog.Batch
	Totals        = fraudlog.Totals
	LogFormat     = fraudlog.LogFormat
	Detection     = fraudlog.Detection
	DetectOptions = fraudlog.DetectOptions
	Trigger       = fraudlog.Trigger
)

// monitorCaller cannot be a token's name.
const monitorCaller = "patchlane:monitor"

// NewDetection reads the rules.
func NewDetection(options DetectOptions) (*Detection, error) { return fraudlog.NewDetection(options) }

// FollowLog is Detection.Follow with its place kept in the data folder.
func FollowLog(ctx context.Context, cfg Config, detection *Detection, purpose string, trigger Trigger, show func(*Batch) error) error {
	return withStore(ctx, cfg, func(s *store.Store) error { return detection.Follow(ctx, s, purpose, trigger, show) })
}

func (n *node) wireMonitors(context.Context) error {
	if n.private {
		return nil
	}
	for i, cfg := range n.cfg.Monitors {
		monitor, err := fraudlog.NewMonitor(cfg, slices.Collect(maps.Keys(n.cfg.Targets)))
		if err != nil {
			return input.Bad(fmt.Errorf("monitors[%d]: %w", i, err))
		}
		n.loops = append(n.loops, func(ctx context.Context) error {
			monitor.Run(ctx, n.store, n.triggerAlert, n.logger)
			return nil
		})
	}
	return nil
}

func (n *node) triggerAlert(ctx context.Context, requestID string, finding *pb.Finding) error {
	_, err := n.pipeline.Trigger(ctx, pipeline.Request{
		Caller: monitorCaller, ID: requestID, Fingerprint: requestID, Finding: finding,
	})
	return err
}
