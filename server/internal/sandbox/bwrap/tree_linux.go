package bwrap

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"

	"github.com/patchlane/patchlane/internal/text"
	"github.com/patchlane/patchlane/server/internal/sandbox"
	"github.com/patchlane/patchlane/server/internal/sandbox/internal/archive"
	"github.com/patchlane/patchlane/server/internal/sandbox/internal/cache"
	"github.com/patchlane/patchlane/server/internal/sandbox/internal/folder"
)

// largeTree is the number of files from which mounting a cached copy beats writing a new one.
const largeTree = 500

// fill gives WorkDir its first content. A large tree is unpacked once, and then lies unchanged
// beneath an overlay in each sandbox that asks for it.
func (b *box) fill(ctx context.Context, files sandbox.Archive) error {
	p := b.provider
	key, err := bootKey(files.Digest())
	// Secret files are never left in the cache.
	if err != nil || p.noOverlays.Load() || b.secret {
		_, err := b.unpack(ctx, files)
		return err
	}
	entry, err := p.trees.Open(ctx, key)
	if err != nil {
		if count, err := b.unpack(ctx, files); err != nil || count < largeTree {
			return err
		}
		if entry, err = b.shelve(ctx, key); err != nil {
			return err
		}
	}
	b.entries = append(b.entries, entry)
	if b.overlay, err = b.mountOverlay(entry); err != nil {
		// An old kernel, or a cache folder that is itself on an overlay or on NFS.
		p.noOverlays.Store(true)
		_, err = b.unpack(ctx, files)
	}
	return err
}

func (b *box) unpack(ctx context.Context, files sandbox.Archive) (count int, err error) {
	err = archive.Stream(files.WriteTar, func(tar io.Reader) (err error) {
		count, err = folder.Unpack(ctx, b.dir+sandbox.WorkDir, ".", tar, b.provider.host.owner, b.limits.DiskBytes)
		return err
	})
	return count, err
}

// shelve moves the content of WorkDir, which no command has touched yet, into the cache.
func (b *box) shelve(ctx context.Context, key string) (*cache.Entry, error) {
	built := filepath.Join(b.dir, "tree")
	if err := errors.Join(os.Mkdir(built, 0o700), os.Rename(b.dir+sandbox.WorkDir, built+"/data"), b.makeFolders(sandbox.WorkDir)); err != nil {
		return nil, err
	}
	return b.provider.trees.Add(ctx, key, built, 0)
}

// mountOverlay mounts once for the whole sandbox: bubblewrap's own overlays last for one command,
// and two of them may not share an upper folder.
func (b *box) mountOverlay(tree *cache.Entry) (*anchor, error) {
	mount, err := utility("mount")
	if err != nil {
		return nil, err
	}
	if err := errors.Join(b.makeFolders("upper"), os.Mkdir(b.dir+"/overlay", 0o700)); err != nil {
		return nil, err
	}
	// Relative paths hold nothing that the option syntax would need escaped. volatile spares a
	// sync of the whole disk at the end.
	lower, err := filepath.Rel(b.dir, tree.Path+"/data")
	if err != nil {
		return nil, err
	}
	options := "userxattr,volatile,upperdir=upper,workdir=overlay,lowerdir=" + lower
	line := "cd " + text.ShellWords(b.dir) + " && " + text.ShellWords(mount, "-n", "-t", "overlay", "-o", options, "overlay", b.dir+sandbox.WorkDir) + " && cd /"
	return b.provider.host.startAnchor(nil, false, line)
}
