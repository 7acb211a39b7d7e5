package bwrap

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"sync"
	"sync/atomic"

	"github.com/patchlane/patchlane/server/internal/sandbox"
	"github.com/patchlane/patchlane/server/internal/sandbox/internal/cache"
	"github.com/patchlane/patchlane/server/internal/sandbox/internal/toolchain"
)

// Provider is the bubblewrap back end.
type Provider struct {
	host      *host
	boxes     cache.Claims
	hide      []string
	cgroups   *cgroups
	snapshots *cache.Snapshots[*toolchain.View]
	trees     cache.Cache
	// toolchains maps a list of tools to its *foundTools, since asking a version manager is slow.
	toolchains sync.Map
	// started is set once a command has run, after which a failure is no longer the machine's set-up.
	started    atomic.Bool
	noOverlays atomic.Bool
}

var _ sandbox.Provider = (*Provider)(nil)

// New finds bubblewrap but starts nothing. If the machine forbids sandboxes, Create says so.
func New(options Options) (*Provider, error) {
	host, err := inspectHost(options.Program)
	if err != nil {
		return nil, err
	}
	dir, err := cache.PrivateDir(options.CacheDir, "bwrap")
	if err != nil {
		return nil, err
	}
	cgroups, err := findCgroups(options.Cgroup)
	if err != nil {
		return nil, err
	}
	size := cmp.Or(options.CacheBytes, cache.DefaultBytes)
	return &Provider{
		host:      host,
		boxes:     cache.Claims{Dir: filepath.Join(dir, "sandboxes")},
		hide:      append([]string{dir}, options.Hide...),
		cgroups:   cgroups,
		snapshots: cache.NewSnapshots[*toolchain.View](dir, size-size/10),
		trees:     cache.Cache{Dir: filepath.Join(dir, "trees"), MaxBytes: size / 10},
	}, nil
}

// Create implements sandbox.Provider.
func (p *Provider) Create(ctx context.Context, spec sandbox.Spec) (sandbox.Sandbox, error) {
	b, err := p.newBox(ctx, spec.Limits)
	if err != nil {
		return nil, err
	}
	if err := b.furnish(ctx, spec); err != nil {
		return nil, errors.Join(err, b.Destroy(context.WithoutCancel(ctx)))
	}
	return b, nil
}
