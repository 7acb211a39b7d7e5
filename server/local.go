package server

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/server/internal/auth"
	"github.com/patchlane/patchlane/server/internal/input"
	"github.com/patchlane/patchlane/server/internal/local"
	"github.com/patchlane/patchlane/server/internal/store"
	"github.com/patchlane/patchlane/server/internal/verify"
)

const localTokenLife = 7 * 24 * time.Hour

// What a local folder gives to commands.
type (
	LocalOptions  = local.Options
	ChangeOptions = local.ChangeOptions
	Change        = local.Change
	NoFixError    = local.NoFixError
	SuiteSummary  = verify.SuiteSummary
)

// Local is the server inside a command. It shares the data folder with any other, but no jobs.
type Local struct {
	URL   string
	Token string
	// Target is the name of LocalOptions.Dir.
	Target string
	// Change is set if LocalOptions.Change is.
	Change *Change
	// Patch is LocalOptions.Patch, as it applies to the target.
	Patch []byte

	node *node
	// tokens end when the server does.
	tokens []string
	stop   func() error
}

// StartLocal starts a server on loopback, with no target if options.Dir is empty. It runs until Close, even after ctx is done.
func StartLocal(ctx context.Context, cfg Config, options LocalOptions) (*Local, error) {
	cfg.Listen, cfg.TLS, cfg.Advertise, cfg.PublicDemo = "127.0.0.1:0", TLSConfig{}, "", false
	cfg.Workers, cfg.Drain, cfg.LogLevel = max(cfg.Workers, 1), 0, max(cfg.LogLevel, LogLevel(slog.LevelError))
	l := &Local{}
	if options.Dir != "" {
		target, err := local.Open(ctx, options)
		if err != nil {
			return nil, input.Bad(err)
		}
		l.Target, l.Change, l.Patch = target.Name, target.Change, target.Patch
		from := target.Source
		cfg.Targets = map[string]TargetConfig{
			l.Target: {Path: from.Path, Ref: from.Ref, HeldOut: from.HeldOut, Config: from.Config, ownConfigOnly: from.OwnConfigOnly},
		}
	}
	n, err := newNode(ctx, cfg, true)
	if err != nil {
		return nil, err
	}
	lasting, cancel := context.WithCancel(context.WithoutCancel(ctx))
	done := make(chan error, 1)
	go func() { done <- n.run(lasting) }()
	l.node, l.URL = n, n.port.URL
	l.stop = sync.OnceValue(func() error {
		n.engineers.Hub.TellClients(ctx)
		// A token would expire by itself, so a failure to end it here is no error.
		for _, token := range l.tokens {
			_ = n.store.Write(lasting, func(tx *store.Tx) error { return tx.SpendToken(lasting, token) })
		}
		cancel()
		return <-done
	})
	if l.Token, err = l.TokenFor(ctx, auth.Operator()); err != nil {
		return nil, errors.Join(err, l.Close())
	}
	return l, nil
}

// TokenFor returns a token for someone on whose behalf the command calls.
func (l *Local) TokenFor(ctx context.Context, caller *pb.Caller) (string, error) {
	token, err := auth.TemporaryToken(ctx, l.node.store, store.TokenSession, caller, localTokenLife)
	l.tokens = append(l.tokens, token)
	return token, err
}

// SignInURL returns a link that signs the local operator in to the dashboard, once.
func (l *Local) SignInURL() (string, error) {
	return auth.SignInURL(context.Background(), l.node.store, l.URL)
}

// Close stops the server, and returns once its sandboxes are gone.
func (l *Local) Close() error { return l.stop() }

// InitTarget writes a first patchlane.yaml for the project in dir, and returns its path.
func InitTarget(ctx context.Context, dir string) (string, error) { return local.Init(ctx, dir) }

// TryTarget runs the tests of the project in dir once.
func TryTarget(ctx context.Context, cfg Config, dir string, progress func(string)) (SuiteSummary, error) {
	provider, err := newSandboxProvider(cfg.Sandbox, cfg.CacheDir, cfg.DataDir)
	if err != nil {
		return SuiteSummary{}, err
	}
	return local.Try(ctx, provider, dir, progress)
}

// RepositoryDiff returns an incident's patch as git apply reads it.
func RepositoryDiff(in *pb.Incident) (string, error) { return local.RepositoryDiff(in) }
