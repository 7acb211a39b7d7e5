package server

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/patchlane/patchlane/server/internal/api"
	"github.com/patchlane/patchlane/server/internal/auth"
	"github.com/patchlane/patchlane/server/internal/input"
	"github.com/patchlane/patchlane/server/internal/pipeline"
	"github.com/patchlane/patchlane/server/internal/store"
	"github.com/patchlane/patchlane/server/internal/telemetry"
	"github.com/patchlane/patchlane/server/internal/web"
)

const shutdownGrace = 2 * time.Second

// node is one running Patchlane: a server, or the one inside a command.
type node struct {
	cfg Config
	// private is set inside a command, which works its own incidents and nothing else.
	private   bool
	logger    *slog.Logger
	port      *web.Port
	store     *store.Store
	engineers *engineerSet
	pipeline  *pipeline.Pipeline
	service   *api.Service
	telemetry *telemetry.Telemetry
	stopping  chan struct{}
	// loops run beside the pipeline until the node stops.
	loops []func(context.Context) error
}

// newNode opens the port and the database. The node does nothing until run, which also closes them.
func newNode(ctx context.Context, cfg Config, private bool) (_ *node, err error) {
	n := &node{cfg: cfg, private: private, logger: cfg.LogLevel.logger(), stopping: make(chan struct{})}
	if n.engineers, err = newEngineers(cfg.Engineers); err != nil {
		return nil, input.Bad(err)
	}
	if n.port, err = web.Listen(cfg.Listen, cfg.TLS, cfg.BehindProxy); err != nil {
		return nil, err
	}
	if n.store, err = openStore(ctx, cfg); err != nil {
		return nil, errors.Join(err, n.port.Close())
	}
	for _, wire := range []func(context.Context) error{
		n.wireTelemetry, n.wirePipeline, n.wireService, n.wireBenchmarks, n.wireDelivery, n.wireMonitors, n.wireRetention, n.wirePublicDemo,
	} {
		if err := wire(ctx); err != nil {
			return nil, errors.Join(err, n.port.Close(), n.store.Close())
		}
	}
	return n, nil
}

// run serves until ctx is done. Calls are answered for as long as the runs drain.
func (n *node) run(ctx context.Context) error {
	mux := http.NewServeMux()
	n.service.Mount(mux)
	mux.Handle("GET /metrics", n.service.ForViewers(n.telemetry.Metrics))
	auth.SignIn{Store: n.store, Provider: n.service.Auth.Provider, Logger: n.logger}.Mount(mux)
	httpServer := web.NewServer(mux, n.cfg.AllowedOrigins, n.logger)

	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error {
		if err := httpServer.Serve(n.port); !errors.Is(err, http.ErrServerClosed) {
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
		_ = n.telemetry.Flush(grace) // A collector that is down is no reason to fail.
		if n.private || httpServer.Shutdown(grace) != nil {
			err = errors.Join(err, httpServer.Close())
		}
		return err
	})
	return errors.Join(group.Wait(), n.store.Close())
}
