package bwrap

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/patchlane/patchlane/server/internal/sandbox"
	"github.com/patchlane/patchlane/server/internal/sandbox/internal/cache"
)

// snapshotGrace covers the gaps between an incident's Prepare and its sandboxes.
const snapshotGrace = time.Hour

// Provider is the bubblewrap back end.
type Provider struct {
	host      *host
	boxes     string
	hide      []string
	cgroups   *cgroups
	snapshots cache.Cache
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
	if options.CacheDir == "" {
		return nil, errors.New("bubblewrap sandboxes need a cache folder")
	}
	host, err := inspectHost(options.Program)
	if err != nil {
		return nil, err
	}
	dir, err := privateDir(filepath.Join(options.CacheDir, "bwrap"))
	if err != nil {
		return nil, fmt.Errorf("the cache folder: %w", err)
	}
	cgroups, err := findCgroups(options.Cgroup)
	if err != nil {
		return nil, err
	}
	size := cmp.Or(options.CacheBytes, DefaultCacheBytes)
	return &Provider{
		host:      host,
		boxes:     filepath.Join(dir, "sandboxes"),
		hide:      append([]string{dir}, options.Hide...),
		cgroups:   cgroups,
		snapshots: cache.Cache{Dir: filepath.Join(dir, "snapshots"), MaxBytes: size - size/10, Grace: snapshotGrace},
		trees:     cache.Cache{Dir: filepath.Join(dir, "trees"), MaxBytes: size / 10},
	}, nil
}

// privateDir makes a folder that no other user can enter, and returns its real path.
func privateDir(dir string) (string, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return "", err
	}
	if err := errors.Join(os.MkdirAll(dir, 0o700), os.Chmod(dir, 0o700)); err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(dir)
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

// claim makes a sandbox's folder and locks it for as long as this process lives.
func (p *Provider) claim(ctx context.Context, id string) (*cache.Lock, error) {
	if err := os.MkdirAll(p.boxes, 0o700); err != nil {
		return nil, err
	}
	// Keeps Sweep away from the folder until it is locked.
	guard, err := cache.WaitLock(ctx, p.boxes, cache.Shared, nil)
	if err != nil {
		return nil, err
	}
	defer guard.Release()
	if err := os.Mkdir(filepath.Join(p.boxes, id), 0o700); err != nil {
		return nil, err
	}
	return cache.TryLock(filepath.Join(p.boxes, id), cache.Exclusive)
}
