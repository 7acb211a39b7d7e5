package bwrap

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/patchlane/patchlane/server/internal/sandbox"
	"github.com/patchlane/patchlane/server/internal/sandbox/internal/cache"
	"github.com/patchlane/patchlane/server/internal/sandbox/internal/folder"
	"github.com/patchlane/patchlane/server/internal/sandbox/internal/life"
)

// box is one sandbox. Its folder holds work, scratch, tmp and shm, which commands can write.
type box struct {
	provider *Provider
	id, dir  string
	limits   sandbox.Limits
	lock     *cache.Lock
	disk     *diskMeter
	life     *life.Life

	// These are set before the first command, and then only read.
	mounts  mounts
	entries cache.Held
	// overlay holds the mount of a large tree, if the sandbox has one.
	overlay *anchor
	// A step that downloads has the host's own network if online is set, and otherwise a gateway.
	online  bool
	gateway *gateway
	secret  bool
}

func (p *Provider) newBox(ctx context.Context, limits sandbox.Limits) (*box, error) {
	b := &box{provider: p, id: sandbox.NewID(), limits: limits.Filled(), life: life.New()}
	b.dir = p.boxes.Path(b.id)
	var err error
	if b.lock, err = p.boxes.Claim(ctx, b.id); err != nil {
		return nil, fmt.Errorf("creating a sandbox: %w", err)
	}
	b.disk = newDiskMeter(b.dir, b.limits.DiskBytes)
	return b, nil
}

// furnish makes the sandbox's folders, and fills or mounts what spec asks for.
func (b *box) furnish(ctx context.Context, spec sandbox.Spec) error {
	if err := b.makeFolders(sandbox.WorkDir, sandbox.ScratchDir, sandbox.HomeDir, sandbox.TempDir, "shm"); err != nil {
		return err
	}
	b.secret = spec.Secret
	for _, snapshot := range spec.Snapshots {
		if err := b.attach(ctx, snapshot); err != nil {
			return err
		}
	}
	var err error
	if b.mounts.etc, err = b.etcMounts(ctx); err != nil {
		return err
	}
	if err := b.plan(); err != nil {
		return err
	}
	if !b.provider.started.Load() {
		if _, err := b.Exec(ctx, sandbox.Command{Args: []string{"true"}}); err != nil {
			return err
		}
	}
	if spec.Files == nil {
		return nil
	}
	return b.fill(ctx, spec.Files)
}

func (b *box) makeFolders(names ...string) error {
	for _, name := range names {
		path := filepath.Join(b.dir, name)
		if err := errors.Join(os.MkdirAll(path, 0o755), os.Chmod(path, 0o755), b.provider.host.give(path)); err != nil {
			return fmt.Errorf("creating a sandbox: %w", err)
		}
	}
	return nil
}

// Info implements sandbox.Sandbox.
func (b *box) Info() sandbox.Info {
	by := "a watchdog"
	if b.provider.cgroups != nil {
		by = "cgroups"
	}
	return sandbox.Info{ID: b.id, Backend: "bubblewrap", Network: "private loopback only", Limits: b.limits.Describe(by)}
}

// hostPath returns where this process finds one of the sandbox's writable folders.
func (b *box) hostPath(root string) string {
	if root == sandbox.WorkDir && b.overlay != nil {
		return b.overlay.root() + b.dir + root
	}
	return b.dir + root
}

// transfer runs move on the host folder that holds a path of the sandbox.
func (b *box) transfer(ctx context.Context, path string, move func(ctx context.Context, top, within string) error) error {
	root, within, err := sandbox.Split(path)
	if err != nil {
		return err
	}
	if err := b.life.Do(ctx, func(ctx context.Context) error { return move(ctx, b.hostPath(root), within) }); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}

// Put implements sandbox.Sandbox.
func (b *box) Put(ctx context.Context, dir string, tar io.Reader) error {
	return b.transfer(ctx, dir, func(ctx context.Context, top, within string) error {
		_, err := folder.Unpack(ctx, top, within, tar, b.provider.host.owner, b.limits.DiskBytes)
		return err
	})
}

// Get implements sandbox.Sandbox.
func (b *box) Get(ctx context.Context, path string, tar io.Writer) error {
	return b.transfer(ctx, path, func(ctx context.Context, top, within string) error {
		return folder.Pack(ctx, top, within, tar, b.limits.DiskBytes)
	})
}

// List implements sandbox.Sandbox.
func (b *box) List(ctx context.Context, listing sandbox.Listing) (map[string]string, error) {
	found := map[string]string{}
	for _, dir := range listing.Dirs {
		list := func(ctx context.Context, top, within string) error {
			return folder.List(ctx, top, within, dir, listing, found)
		}
		var err error
		if dir == sandbox.SharedMemoryDir {
			err = b.life.Do(ctx, func(ctx context.Context) error { return list(ctx, b.dir+"/shm", ".") })
		} else {
			err = b.transfer(ctx, dir, list)
		}
		if err != nil {
			return nil, fmt.Errorf("listing the sandbox's files: %w", err)
		}
	}
	return found, nil
}

// Destroy implements sandbox.Sandbox. It finishes even if ctx has ended.
func (b *box) Destroy(context.Context) error {
	return b.life.End(func() error {
		if b.gateway != nil {
			b.gateway.close()
			b.gateway = nil
		}
		if b.overlay != nil {
			b.overlay.close()
			b.overlay = nil
		}
		b.entries.Release()
		if err := errors.Join(b.provider.cgroups.removeAll(b.id), folder.Remove(b.dir)); err != nil {
			return fmt.Errorf("destroying sandbox %s: %w", b.id, err)
		}
		b.lock.Release()
		return nil
	})
}
