package container

import (
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/containerd/errdefs"
	"github.com/moby/moby/api/types/mount"
	"github.com/moby/moby/client"

	"github.com/patchlane/patchlane/server/internal/sandbox"
	"github.com/patchlane/patchlane/server/internal/sandbox/internal/archive"
	"github.com/patchlane/patchlane/server/internal/sandbox/internal/cache"
	"github.com/patchlane/patchlane/server/internal/sandbox/internal/registry"
	"github.com/patchlane/patchlane/server/internal/sandbox/internal/remote"
)

// layer is where the engine keeps a snapshot.
type layer struct {
	Image  image
	Volume string
}

// image is pinned by its ID, since its name can move.
type image struct {
	Name, ID string
	Env      []string
}

// findImage pulls an image only if the engine lacks it.
func (p *Provider) findImage(ctx context.Context, name string, progress func(string)) (image, error) {
	found, err := p.engine.ImageInspect(ctx, name)
	if errdefs.IsNotFound(err) {
		if progress != nil {
			progress("pulling " + name)
		}
		var pull client.ImagePullResponse
		if pull, err = p.engine.ImagePull(ctx, name, client.ImagePullOptions{}); err == nil {
			err = pull.Wait(ctx)
		}
		if err != nil {
			return image{}, fmt.Errorf("pulling the image %s (pull a private one yourself first): %w", name, err)
		}
		found, err = p.engine.ImageInspect(ctx, name)
	}
	if err != nil {
		return image{}, p.explain(err)
	}
	pinned := image{Name: name, ID: found.ID}
	if found.Config != nil {
		pinned.Env = slices.DeleteFunc(found.Config.Env, func(pair string) bool {
			return strings.HasPrefix(pair, "HOME=") || sandbox.Command{Args: []string{"true"}, Env: []string{pair}}.Check() != nil
		})
	}
	return pinned, nil
}

// Prepare implements sandbox.Provider.
func (p *Provider) Prepare(ctx context.Context, recipe sandbox.Recipe, progress func(string)) (sandbox.Snapshot, error) {
	if err := recipe.Check(); err != nil {
		return sandbox.Snapshot{}, err
	}
	on, err := p.findImage(ctx, remote.Image(recipe, p.snapshots.Last(recipe.Parents).Image.Name, p.image), progress)
	if err != nil {
		return sandbox.Snapshot{}, err
	}
	// An image of the target's choosing is its code, unless it is an official one.
	recipe.FetchOnly = recipe.FetchOnly && !strings.Contains(recipe.Image, "/")
	key := recipe.Digest(on.ID)
	// After `docker volume prune` the engine would make an empty volume of the same name.
	if name := p.snapshots.Last([]sandbox.Snapshot{{ID: key}}).Volume; name != "" {
		if _, err := p.engine.VolumeInspect(ctx, name, client.VolumeInspectOptions{}); errdefs.IsNotFound(err) {
			p.snapshots.Discard(key)
		}
	}
	return p.snapshots.Prepare(ctx, key, recipe.Name, progress, func() (*cache.Entry, error) {
		defer p.dropUnlistedVolumes(ctx)
		return p.build(ctx, key, recipe, on, progress)
	})
}

func (p *Provider) build(ctx context.Context, key string, recipe sandbox.Recipe, on image, progress func(string)) (*cache.Entry, error) {
	// A volume is listed in a manifest, or about to be, for as long as this lock is not exclusive.
	guard, err := cache.WaitLock(ctx, filepath.Dir(p.snapshots.Dir), cache.Shared, nil)
	if err != nil {
		return nil, err
	}
	defer guard.Release()
	m := cache.Manifest[layer]{Name: recipe.Name, Detail: layer{on, p.volumePrefix + strings.ToLower(rand.Text())}}
	dir := path.Join(sandbox.SnapshotDir, recipe.Name)
	mounts := []mount.Mount{volume(m.Detail.Volume, dir)}
	if recipe.Registries {
		mounts = append(mounts, volume("", registry.Dir), volume("", path.Dir(registry.CargoConfig)))
	}
	b, err := p.open(ctx, sandbox.Spec{Snapshots: recipe.Parents, Files: recipe.Inputs, Limits: recipe.Limits()}, &building{on, mounts})
	if err != nil {
		return nil, err
	}
	defer b.Destroy(ctx) //nolint:errcheck // What stays is swept.
	if m.Toolchain, err = sandbox.Toolchain(ctx, b, recipe.Tools); err != nil {
		return nil, fmt.Errorf("in the image %s: %w", on.Name, err)
	}
	m.Toolchain = strings.TrimPrefix(fmt.Sprintf("%s; image %s", m.Toolchain, on.ID), "; ")
	pack := func(w io.Writer) error { return b.files.Pack(ctx, dir, ".", w) }
	if err := (registry.Builder{Box: b, Connect: b.connect, Pack: pack}).Run(ctx, recipe, progress); err != nil {
		return nil, err
	}
	size, err := b.usage(ctx)
	built := filepath.Join(p.claims.Path(b.id), "snapshot")
	if err == nil {
		err = os.Mkdir(built, 0o700)
	}
	if err != nil {
		return nil, err
	}
	return p.snapshots.Keep(ctx, key, built, m, size)
}

// connect gives the commands that follow the engine's network and the user's settings. Folders on
// this machine stay here, since the engine may be on another.
func (b *box) connect(ctx context.Context, settings *registry.Settings) error {
	b.network = "bridge"
	if settings.Trusted {
		b.network = "host"
	}
	for _, root := range []string{sandbox.HomeDir, registry.Dir, path.Dir(registry.CargoConfig)} {
		if files := settings.Under(root); len(files) > 0 {
			if err := b.files.Unpack(ctx, root, ".", archive.Of(files)); err != nil {
				return err
			}
		}
	}
	return nil
}

// dropUnlistedVolumes removes those of evicted snapshots and failed builds, unless a build is under way.
func (p *Provider) dropUnlistedVolumes(ctx context.Context) {
	guard, err := cache.TryLock(filepath.Dir(p.snapshots.Dir), cache.Exclusive)
	if err != nil {
		return
	}
	defer guard.Release()
	listed := map[string]bool{}
	entries, err := os.ReadDir(p.snapshots.Dir)
	for _, entry := range entries {
		listed[p.snapshots.Last([]sandbox.Snapshot{{ID: entry.Name()}}).Volume] = true
	}
	volumes, failed := p.engine.VolumeList(ctx, client.VolumeListOptions{Filters: client.Filters{}.Add("name", p.volumePrefix)})
	if err != nil || failed != nil {
		return
	}
	for _, found := range volumes.Items {
		if strings.HasPrefix(found.Name, p.volumePrefix) && !listed[found.Name] {
			_, _ = p.engine.VolumeRemove(ctx, found.Name, client.VolumeRemoveOptions{}) // Tried again after the next build.
		}
	}
}
