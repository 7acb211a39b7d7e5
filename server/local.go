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
	"github.com/patchlane/patchlane/server/internal/store"
)

const localTokenLife = 7 * 24 * time.Hour

// LocalOptions registers a folder as a target.
type LocalOptions struct {
	// Dir may be empty, for no target.
	Dir string
	// HeldOut is a folder of held-out tests, and TargetConfig a file to use as patchlane.yaml.
	HeldOut      string
	TargetConfig string
	// OwnConfigOnly ignores a patchlane.yaml that is not in the change's parent, as its author may have written it.
	OwnConfigOnly bool
	// Change, if set, is a finished change to judge. The target is then its parent.
	Change *ChangeOptions
	// Patch is a diff to judge instead.
	Patch []byte
	// FindProject lets the target be another folder of Dir's repository, as it always may for a Change: the one
	// that holds the patched project and those linked with it. It is unset where other paths start from Dir.
	FindProject bool
}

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

// StartLocal starts a server on loopback. It runs until Close, even after ctx is done.
func StartLocal(ctx context.Context, cfg Config, options LocalOptions) (*Local, error) {
	cfg.Listen, cfg.TLS, cfg.Advertise, cfg.PublicDemo = "127.0.0.1:0", TLSConfig{}, "", false
	cfg.Workers, cfg.Drain, cfg.LogLevel = max(cfg.Workers, 1), 0, max(cfg.LogLevel, LogLevel(slog.LevelError))
	local := &Local{}
	if options.Dir != "" {
		folder, err := local.register(ctx, options)
		if err != nil {
			return nil, input.Bad(err)
		}
		cfg.Targets = map[string]TargetConfig{local.Target: folder}
	}
	n, err := newNode(ctx, cfg, true)
	if err != nil {
		return nil, err
	}
	lasting, cancel := context.WithCancel(context.WithoutCancel(ctx))
	done := make(chan error, 1)
	go func() { done <- n.run(lasting) }()
	local.node, local.URL = n, n.port.URL
	local.stop = sync.OnceValue(func() error {
		n.engineers.Hub.TellClients(ctx)
		// A token would expire by itself, so a failure to end it here is no error.
		for _, token := range local.tokens {
			_ = n.store.Write(lasting, func(tx *store.Tx) error { return tx.SpendToken(lasting, token) })
		}
		cancel()
		return <-done
	})
	if local.Token, err = local.TokenFor(ctx, auth.Operator()); err != nil {
		return nil, errors.Join(err, local.Close())
	}
	return local, nil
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
