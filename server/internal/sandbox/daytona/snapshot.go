package daytona

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/patchlane/patchlane/internal/text"
	"github.com/patchlane/patchlane/server/internal/sandbox"
	"github.com/patchlane/patchlane/server/internal/sandbox/internal/cache"
	"github.com/patchlane/patchlane/server/internal/sandbox/internal/remote"
)

// dataFile is a snapshot's content. Only machines pack and unpack it.
const dataFile = "data.tar.gz"

// layer is what a snapshot was built on.
type layer struct{ Image string }

// Prepare implements sandbox.Provider. Steps reach public registries from Daytona's network; the
// user's own registry settings and passwords are never sent there.
func (p *Provider) Prepare(ctx context.Context, recipe sandbox.Recipe, progress func(string)) (sandbox.Snapshot, error) {
	if err := recipe.Check(); err != nil {
		return sandbox.Snapshot{}, err
	}
	image := remote.Image(recipe, p.snapshots.Last(recipe.Parents).Image, p.options.Image)
	key := recipe.Digest(image)
	return p.snapshots.Prepare(ctx, key, recipe.Name, progress, func() (*cache.Entry, error) {
		spec := sandbox.Spec{Role: "prepare", Snapshots: recipe.Parents, Files: recipe.Inputs, Limits: recipe.Limits()}
		b, err := p.open(ctx, spec, purpose{image: image, building: recipe.Name, online: recipe.Registries, progress: progress})
		if err != nil {
			return nil, err
		}
		defer b.Destroy(ctx) //nolint:errcheck // What stays is swept.
		return b.build(ctx, key, recipe)
	})
}

func (b *box) build(ctx context.Context, key string, recipe sandbox.Recipe) (*cache.Entry, error) {
	toolchain, err := sandbox.Toolchain(ctx, b, recipe.Tools)
	if err != nil {
		return nil, fmt.Errorf("in the image %s: %w", b.image, err)
	}
	if err := recipe.Run(ctx, b, nil, func(printed string) string { return printed }, b.progress); err != nil {
		return nil, err
	}
	built := filepath.Join(b.provider.claims.Path(b.id), "snapshot")
	if err := os.Mkdir(built, 0o700); err != nil {
		return nil, err
	}
	data, err := os.Create(filepath.Join(built, dataFile))
	if err != nil {
		return nil, err
	}
	pack := "cd " + text.ShellWords(path.Join(sandbox.SnapshotDir, recipe.Name)) + " && tar -cf /tmp/snapshot.tar . && gzip -1 </tmp/snapshot.tar"
	if err := errors.Join(b.runOnFiles(ctx, pack, nil, data), data.Sync(), data.Close()); err != nil {
		return nil, fmt.Errorf("fetching the snapshot %s: %w", recipe.Name, err)
	}
	m := cache.Manifest[layer]{Name: recipe.Name, Toolchain: strings.TrimPrefix(toolchain+"; image "+b.image, "; "), Detail: layer{b.image}}
	return b.provider.snapshots.Keep(ctx, key, built, m, 0)
}

// attach sends a snapshot's files to the machine.
func (b *box) attach(ctx context.Context, snapshot sandbox.Snapshot) error {
	entry, m, err := b.provider.snapshots.Use(ctx, snapshot)
	if err != nil {
		return err
	}
	b.held = append(b.held, entry)
	data, err := os.Open(filepath.Join(entry.Path, dataFile))
	if err != nil {
		return err
	}
	defer data.Close()
	size, err := data.Seek(0, io.SeekEnd)
	if err != nil {
		return err
	}
	unpack := fmt.Sprintf("mkdir -p %s && tar -xzpf - -C %[1]s", text.ShellWords(path.Join(sandbox.SnapshotDir, m.Name)))
	if err := b.toolbox.run(ctx, b.onFiles(unpack, io.NewSectionReader(data, 0, size), nil)); err != nil {
		return fmt.Errorf("sending the snapshot %s: %w", m.Name, err)
	}
	return nil
}
