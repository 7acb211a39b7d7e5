package server

import (
	"cmp"
	"context"
	"net/http"
	"slices"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/server/internal/api"
	"github.com/patchlane/patchlane/server/internal/pipeline"
)

func (n *node) wireTelemetry(ctx context.Context) (err error) {
	n.telemetry, err = newTelemetry(ctx, n.cfg.TracesURL, n.store)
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
		Store: n.store, Sandboxes: sandboxes, Targets: targets,
		Engineers: n.engineers.ByName, DefaultEngineers: n.engineers.Default,
		HeldOutAuthor: n.engineers.HeldOut, Reviewer: n.engineers.Reviewer,
		Private: n.private, Workers: n.cfg.Workers, MaxQueued: n.cfg.Limits.Queued, Address: cmp.Or(n.cfg.Advertise, n.door.url),
		Logger: n.logger, QueueLogger: n.cfg.LogLevel.ofQueue().logger(), Tracer: n.telemetry.tracer,
	})
	if err != nil {
		return err
	}
	for _, target := range targets {
		if err := n.pipeline.CheckEngineers(target.Engineers); err != nil {
			return badInput(err)
		}
	}
	n.engineers.Hub.SetStates(func(ctx context.Context, id string) (pb.IncidentState, error) {
		in, err := n.store.Incident(ctx, id)
		return in.GetState(), err
	})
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
		Peers: n.door.peers, PublicDemo: n.cfg.PublicDemo, Stopping: n.stopping,
		Limits: api.Limits{CallsPerSecond: n.cfg.Limits.CallsPerSecond, Streams: n.cfg.Limits.Streams},
		Logger: n.logger, Observers: n.telemetry.observers,
	}
	if n.cfg.OIDC.Issuer != "" {
		provider, err := newIdentityProvider(n.cfg.OIDC)
		if err != nil {
			return err
		}
		n.service.Identify = provider.identify
	}
	return nil
}
