package bwrap

import (
	"context"
	"fmt"
	"io"
	"maps"
	"math"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/patchlane/patchlane/server/internal/sandbox"
	"github.com/patchlane/patchlane/server/internal/sandbox/internal/archive"
	"github.com/patchlane/patchlane/server/internal/sandbox/internal/cache"
	"github.com/patchlane/patchlane/server/internal/sandbox/internal/folder"
	"github.com/patchlane/patchlane/server/internal/sandbox/internal/registry"
	"github.com/patchlane/patchlane/server/internal/sandbox/internal/toolchain"
)

// snapshotFormat is part of every key. Raise it when a snapshot's layout changes.
const snapshotFormat = "2\n"

// Prepare implements sandbox.Provider.
func (p *Provider) Prepare(ctx context.Context, recipe sandbox.Recipe, progress func(string)) (sandbox.Snapshot, error) {
	if err := recipe.Check(); err != nil {
		return sandbox.Snapshot{}, err
	}
	tools, err := p.findTools(ctx, recipe.Tools, recipe.AtLeast)
	if err != nil {
		return sandbox.Snapshot{}, err
	}
	installation := snapshotFormat + tools.fingerprint
	if recipe.Lineage != "" {
		if installation, err = bootKey(installation); err != nil {
			return sandbox.Snapshot{}, err
		}
	}
	key := recipe.Digest(installation)
	return p.snapshots.Prepare(ctx, key, recipe.Name, progress, func() (*cache.Entry, error) {
		return p.build(ctx, key, recipe, tools.view, progress)
	})
}

type foundTools struct {
	view        *toolchain.View
	fingerprint string
	at          time.Time
}

// findTools notices at once that a tool was upgraded, and within a minute that another was chosen.
func (p *Provider) findTools(ctx context.Context, tools []string, atLeast map[string]string) (*foundTools, error) {
	key := strings.Join(append([]string{os.Getenv("PATH"), fmt.Sprint(atLeast)}, tools...), "\x00")
	if known, ok := p.toolchains.Load(key); ok {
		if found := known.(*foundTools); time.Since(found.at) < time.Minute && found.view.Fingerprint() == found.fingerprint {
			return found, nil
		}
	}
	view, err := toolchain.Find(ctx, tools, atLeast)
	if err != nil {
		return nil, err
	}
	found := &foundTools{view, view.Fingerprint(), time.Now()}
	p.toolchains.Store(key, found)
	return found, nil
}

// build runs the recipe in a sandbox, so that Sweep also clears what a crash leaves of it.
func (p *Provider) build(ctx context.Context, key string, recipe sandbox.Recipe, tools *toolchain.View, progress func(string)) (*cache.Entry, error) {
	b, err := p.newBox(ctx, recipe.Limits())
	if err != nil {
		return nil, err
	}
	defer b.Destroy(ctx) //nolint:errcheck // What stays is swept.
	built := filepath.Join(b.dir, "snapshot")
	if err := b.makeFolders("snapshot/data"); err != nil {
		return nil, err
	}
	b.mounts.tools = append(b.mounts.tools, tools)
	b.mounts.extra = place("--bind", built+"/data", path.Join(sandbox.SnapshotDir, recipe.Name))
	if earlier := p.snapshots.Earlier(ctx, key); earlier != nil {
		b.entries = append(b.entries, earlier)
		b.mounts.extra = append(b.mounts.extra, place("--ro-bind", earlier.Path+"/data", path.Join(sandbox.SnapshotDir, recipe.Name+sandbox.EarlierSuffix))...)
	}
	if err := b.furnish(ctx, sandbox.Spec{Snapshots: recipe.Parents, Files: recipe.Inputs}); err != nil {
		return nil, err
	}
	m := cache.Manifest[*toolchain.View]{Name: recipe.Name, Detail: tools}
	if m.Toolchain, err = sandbox.Toolchain(ctx, b, recipe.Tools); err != nil {
		return nil, err
	}
	pack := func(w io.Writer) error { return folder.Pack(ctx, built+"/data", ".", w, math.MaxInt64) }
	if err := (registry.Builder{Box: b, Connect: b.connect, Pack: pack}).Run(ctx, recipe, progress); err != nil {
		return nil, err
	}
	if len(recipe.Steps) > 0 && recipe.Lineage == "" {
		if err := syncDisk(built); err != nil {
			return nil, err
		}
	}
	return p.snapshots.Keep(ctx, key, built, m, 0)
}

// connect gives the commands that follow the network and the user's registry settings.
func (b *box) connect(ctx context.Context, settings *registry.Settings) (err error) {
	if b.online = settings.Trusted; !b.online {
		if b.gateway, err = b.openGateway(settings.Ports()); err != nil {
			return err
		}
	}
	b.mounts.extra = append(b.mounts.extra, "--ro-bind-try", "/etc/resolv.conf", "/etc/resolv.conf")
	// The host's names may lead to a registry, and tools look up the sandbox's own.
	hosts, _ := os.ReadFile("/etc/hosts")
	files := map[string][]byte{"/etc/hosts": append([]byte("127.0.0.1 sandbox\n"), hosts...)}
	maps.Copy(files, settings.Files)
	for inside, content := range files {
		if toolchain.Within(sandbox.HomeDir, inside) {
			continue
		}
		args, err := b.provide(inside, content)
		if err != nil {
			return err
		}
		b.mounts.extra = append(b.mounts.extra, args...)
	}
	for inside, host := range settings.Folders {
		b.mounts.extra = append(b.mounts.extra, place("--ro-bind", host, inside)...)
	}
	if err := b.Put(ctx, sandbox.HomeDir, archive.Of(settings.Under(sandbox.HomeDir))); err != nil {
		return err
	}
	return b.plan()
}

// syncDisk puts a snapshot on disk before its name gets there, or a power cut would leave a damaged
// one that looks finished.
func syncDisk(dir string) error {
	file, err := os.Open(dir)
	if err != nil {
		return err
	}
	defer file.Close()
	return unix.Syncfs(int(file.Fd()))
}

// attach mounts a snapshot and its tools, and keeps it from eviction until the sandbox ends.
func (b *box) attach(ctx context.Context, snapshot sandbox.Snapshot) error {
	entry, m, err := b.provider.snapshots.Use(ctx, snapshot)
	if err != nil {
		return err
	}
	b.entries = append(b.entries, entry)
	inside := path.Join(sandbox.SnapshotDir, m.Name)
	if slices.Contains(b.mounts.snapshots, inside) && !slices.Contains(b.mounts.snapshots, entry.Path+"/data") {
		return fmt.Errorf("two snapshots are named %s", m.Name)
	}
	b.mounts.tools = append(b.mounts.tools, m.Detail)
	b.mounts.snapshots = append(b.mounts.snapshots, place("--ro-bind", entry.Path+"/data", inside)...)
	return nil
}
