package server

import (
	"cmp"
	"context"
	"net/http"
	"path/filepath"
	"slices"
	"time"

	"github.com/patchlane/patchlane/server/internal/api"
	"github.com/patchlane/patchlane/server/internal/auth"
	"github.com/patchlane/patchlane/server/internal/input"
	"github.com/patchlane/patchlane/server/internal/pipeline"
	"github.com/patchlane/patchlane/server/internal/retention"
	"github.com/patchlane/patchlane/server/internal/telemetry"
	"github.com/patchlane/patchlane/server/internal/verify"
)

func (n *node) wireTelemetry(ctx context.Context) (err error) {
	n.telemetry, err = telemetry.New(ctx, n.cfg.TracesURL, n.store)
	return err
}

func (n *node) wirePipeline(ctx context.Context) error {
	targets, private := map[string]pipeline.Target{}, []string{n.cfg.DataDir}
	for name, target := range n.cfg.Targets {
		targets[name] = pipeline.Target{Source: target.source(n.cfg.CacheDir), Engineers: target.Engineers}
		private = append(private, target.Path, target.HeldOut)
	}
	sandboxes, err := newSandboxProvider(n.cfg.Sandbox, n.cfg.CacheDir, slices.DeleteFunc(private, func(path string) bool { return path == "" })...)
	if err != nil {
		return err
	}
	n.pipeline, err = pipeline.New(ctx, pipeline.Options{
		Store: n.store, Sandboxes: sandboxes, Targets: targets, Memory: verify.NewMemory(filepath.Join(n.cfg.CacheDir, "baselines")),
		Engineers: n.engineers.ByName, DefaultEngineers: n.engineers.Default, Examples: n.cfg.Examples,
		HeldOutAuthor: n.engineers.HeldOut, Reviewer: n.engineers.Reviewer,
		Private: n.private, Workers: n.cfg.Workers, MaxQueued: n.cfg.Limits.Queued, Address: cmp.Or(n.cfg.Advertise, n.port.URL),
		Logger: n.logger, QueueLogger: n.cfg.LogLevel.ofQueue().logger(), Tracer: n.telemetry.Tracer,
	})
	if err != nil {
		return err
	}
	for _, target := range targets {
		if err := n.pipeline.CheckEngineers(target.Engineers); err != nil {
			return input.Bad(err)
		}
	}
	n.engineers.Hub.SetStatuses(n.pipeline.EngineerStatus)
	return nil
}

func (n *node) wireService(ctx context.Context) error {
	signer, err := loadSigner(ctx, n.cfg, n.store)
	if err != nil {
		return err
	}
	n.service = &api.Service{
		Store: n.store, Pipeline: n.pipeline, Signer: signer,
		Version: Version, Secrets: n.engineers.Secrets,
		Tools: func(id string) http.Handler {
			handler, _ := n.engineers.Hub.Handler(id)
			return handler
		},
		Peers: n.port.Peers, Auth: auth.Authenticator{Store: n.store, PublicDemo: n.cfg.PublicDemo}, Stopping: n.stopping,
		Limits: api.Limits{CallsPerSecond: n.cfg.Limits.CallsPerSecond, Streams: n.cfg.Limits.Streams},
		Logger: n.logger, Observers: n.telemetry.Observers,
	}
	if n.cfg.OIDC.Issuer != "" {
		n.service.Auth.Provider, err = auth.NewIdentityProvider(n.cfg.OIDC)
	}
	return err
}

// wireRetention leaves a command out, since its configuration may not be the server's.
func (n *node) wireRetention(context.Context) error {
	if !n.private {
		n.loops = append(n.loops, func(ctx context.Context) error {
			retention.Run(ctx, n.store, time.Duration(n.cfg.Retention), n.logger)
			return nil
		})
	}
	return nil
}
