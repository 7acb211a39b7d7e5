package server

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net/http"
	"os"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/server/internal/api"
	"github.com/patchlane/patchlane/server/internal/pipeline"
	"github.com/patchlane/patchlane/server/internal/scenario"
	"github.com/patchlane/patchlane/server/internal/store"
)

const (
	signInLife    = 15 * time.Minute
	shutdownGrace = 2 * time.Second
)

// node is one running Patchlane: a server, or the one inside a command.
type node struct {
	cfg Config
	// private is set inside a command, which works its own incidents and nothing else.
	private   bool
	logger    *slog.Logger
	door      *door
	store     *store.Store
	engineers *engineerSet
	pipeline  *pipeline.Pipeline
	service   *api.Service
	telemetry *telemetry
	stopping  chan struct{}
	// loops run beside the pipeline until the node stops.
	loops []func(context.Context) error
}

// newNode opens the port and the database. The node does nothing until run, which also closes them.
func newNode(ctx context.Context, cfg Config, private bool) (_ *node, err error) {
	n := &node{cfg: cfg, private: private, stopping: make(chan struct{})}
	n.logger = slog.New(slog.NewJSONHandler(os.Stderr, &slog.HandlerOptions{Level: cfg.LogLevel}))
	if n.engineers, err = newEngineers(cfg.Engineers); err != nil {
		return nil, badInput(err)
	}
	if n.door, err = listen(cfg); err != nil {
		return nil, err
	}
	if n.store, err = openStore(ctx, cfg); err != nil {
		return nil, errors.Join(err, n.door.Close())
	}
	for _, wire := range []func(context.Context) error{
		n.wireTelemetry, n.wirePipeline, n.wireService, n.wireBenchmarks, n.wireDelivery, n.wireMonitors, n.wirePublicDemo,
	} {
		if err := wire(ctx); err != nil {
			return nil, errors.Join(err, n.door.Close(), n.store.Close())
		}
	}
	return n, nil
}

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
		Logger: n.logger, Tracer: n.telemetry.tracer,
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
		Store: n.store, Pipeline: n.pipeline, Catalog: sync.OnceValues(scenario.Builtin),
		Signer:  signer,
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

// run serves until ctx is done. Calls are answered for as long as the runs drain.
func (n *node) run(ctx context.Context) error {
	mux := http.NewServeMux()
	n.service.Mount(mux)
	mux.Handle("GET /metrics", n.service.ForViewers(n.telemetry.metrics))
	web := newHTTPServer(mux, n.cfg.AllowedOrigins, n.logger)

	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error {
		if err := web.Serve(n.door); !errors.Is(err, http.ErrServerClosed) {
			return err
		}
		return nil
	})
	for _, loop := range n.loops {
		group.Go(func() error {
			if err := loop(ctx); ctx.Err() == nil {
				return err
			}
			return nil
		})
	}
	group.Go(func() error {
		err := n.pipeline.Run(ctx, n.cfg.Drain)
		close(n.stopping)
		grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), shutdownGrace)
		defer cancel()
		_ = n.telemetry.flush(grace) // A collector that is down is no reason to fail.
		if n.private || web.Shutdown(grace) != nil {
			err = errors.Join(err, web.Close())
		}
		return err
	})
	return errors.Join(group.Wait(), n.store.Close())
}

// operatorToken returns a token with which the local operator can do everything.
func (n *node) operatorToken(ctx context.Context, kind store.TokenKind, life time.Duration) (secret string, err error) {
	err = n.store.Write(ctx, func(tx *store.Tx) error {
		secret, err = tx.CreateToken(ctx, store.Token{
			Kind: kind, Caller: &pb.Caller{Name: operator(), Role: pb.Role_ROLE_ADMIN}, Expires: time.Now().Add(life),
		})
		return err
	})
	return secret, err
}

// signInURL returns a link that signs the local operator in to the dashboard, once.
func (n *node) signInURL(ctx context.Context) (string, error) {
	code, err := n.operatorToken(ctx, store.TokenSignIn, signInLife)
	return n.door.url + "/#signin=" + code, err
}
