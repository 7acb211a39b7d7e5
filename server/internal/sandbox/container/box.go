package container

import (
	"bufio"
	"context"
	"io"
	"sync"

	api "github.com/moby/moby/api/types/container"
	"github.com/moby/moby/api/types/mount"

	"github.com/patchlane/patchlane/server/internal/sandbox"
	"github.com/patchlane/patchlane/server/internal/sandbox/internal/cache"
	"github.com/patchlane/patchlane/server/internal/sandbox/internal/life"
	"github.com/patchlane/patchlane/server/internal/sandbox/internal/remote"
	"github.com/patchlane/patchlane/server/internal/sandbox/internal/shell"
)

type box struct {
	provider *Provider
	id       string
	limits   sandbox.Limits
	image    image
	life     *life.Life
	claim    *cache.Lock
	held     cache.Held
	files    remote.Files
	// network is set for the steps that download.
	network api.NetworkMode

	tempVolume string
	keeper     *attached
	asking     sync.Mutex
	answers    *bufio.Reader
}

// building describes the snapshot that a sandbox is opened to build.
type building struct {
	image image
	// mounts are writable.
	mounts []mount.Mount
}

func (p *Provider) open(ctx context.Context, spec sandbox.Spec, build *building) (_ *box, err error) {
	if err := p.checkEngine(ctx); err != nil {
		return nil, err
	}
	b := &box{provider: p, id: sandbox.NewID(), limits: spec.Limits.Filled(), life: life.New()}
	b.files = remote.Files{Run: b.runInKeeper, Owner: shell.GuestID, Limit: b.limits.DiskBytes}
	if b.claim, err = p.claims.Claim(ctx, b.id); err != nil {
		return nil, err
	}
	if err = b.startKeeper(ctx, spec.Snapshots, build); err == nil {
		err = b.files.Fill(ctx, spec.Files)
	}
	if err != nil {
		if b.Destroy(ctx) != nil {
			b.claim.Release() // For Sweep.
		}
		return nil, err
	}
	return b, nil
}

// Info implements sandbox.Sandbox.
func (b *box) Info() sandbox.Info {
	return sandbox.Info{ID: b.id, Backend: "container", Network: "private loopback only", Limits: b.limits.Describe("cgroups")}
}

// Put implements sandbox.Sandbox.
func (b *box) Put(ctx context.Context, dir string, tar io.Reader) error {
	return b.life.Do(ctx, func(ctx context.Context) error { return b.files.Put(ctx, dir, tar) })
}

// Get implements sandbox.Sandbox.
func (b *box) Get(ctx context.Context, path string, tar io.Writer) error {
	return b.life.Do(ctx, func(ctx context.Context) error { return b.files.Get(ctx, path, tar) })
}

// List implements sandbox.Sandbox.
func (b *box) List(ctx context.Context, listing sandbox.Listing) (map[string]string, error) {
	return remote.List(ctx, b, listing)
}

// Destroy implements sandbox.Sandbox. It goes on for a while even if ctx has ended.
func (b *box) Destroy(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanUpTime)
	defer cancel()
	return b.life.End(func() error {
		if b.keeper != nil {
			b.keeper.stream.Close()
		}
		b.held.Release()
		if err := b.provider.Remove(ctx, b.id); err != nil {
			return err
		}
		b.claim.Release()
		return nil
	})
}
