package bwrap

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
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
const snapshotFormat = "1\n"

// manifest lies beside a snapshot's data.
type manifest struct {
	Name      string
	Toolchain string
	Tools     *toolchain.View
}

// Prepare implements sandbox.Provider.
func (p *Provider) Prepare(ctx context.Context, recipe sandbox.Recipe, progress func(string)) (sandbox.Snapshot, error) {
	if err := recipe.Check(); err != nil {
		return sandbox.Snapshot{}, err
	}
	if progress == nil {
		progress = func(string) {}
	}
	tools, err := p.findTools(ctx, recipe.Tools)
	if err != nil {
		return sandbox.Snapshot{}, err
	}
	key := recipe.Digest(snapshotFormat + tools.fingerprint)
	waiting := func() { progress("waiting for another run that is preparing " + recipe.Name) }
	entry, err := p.snapshots.Once(ctx, key, waiting, func() (*cache.Entry, error) {
		return p.build(ctx, key, recipe, tools.view, progress)
	})
	if err != nil {
		return sandbox.Snapshot{}, err
	}
	defer entry.Release()
	m, err := readManifest(entry)
	return sandbox.Snapshot{ID: key, Name: recipe.Name, Toolchain: m.Toolchain}, err
}

type foundTools struct {
	view        *toolchain.View
	fingerprint string
	at          time.Time
}

// findTools notices at once that a tool was upgraded, and within a minute that another was chosen.
func (p *Provider) findTools(ctx context.Context, tools []string) (*foundTools, error) {
	key := strings.Join(append([]string{os.Getenv("PATH")}, tools...), "\x00")
	if known, ok := p.toolchains.Load(key); ok {
		if found := known.(*foundTools); time.Since(found.at) < time.Minute && found.view.Fingerprint() == found.fingerprint {
			return found, nil
		}
	}
	view, err := toolchain.Find(ctx, tools)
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
	if err := b.furnish(ctx, sandbox.Spec{Snapshots: recipe.Parents, Files: recipe.Inputs}); err != nil {
		return nil, err
	}
	m := manifest{Name: recipe.Name, Tools: tools}
	if m.Toolchain, err = sandbox.Toolchain(ctx, b, recipe.Tools); err != nil {
		return nil, err
	}
	settings := &registry.Settings{}
	if recipe.Registries {
		settings = registry.Load(ctx, recipe.Tools)
		if err := b.connect(ctx, settings); err != nil {
			return nil, err
		}
	}
	if err := recipe.Run(ctx, b, settings.Env, settings.Redact, progress); err != nil {
		return nil, err
	}
	if settings.HasSecrets() {
		pack := func(w io.Writer) error { return folder.Pack(ctx, built+"/data", ".", w, math.MaxInt64) }
		if err := archive.Stream(pack, settings.CheckKept); err != nil {
			return nil, err
		}
	}
	if err := writeManifest(built, m, len(recipe.Steps) > 0); err != nil {
		return nil, err
	}
	return p.snapshots.Add(ctx, key, built)
}

// connect gives the commands that follow the host's network and the user's registry settings.
func (b *box) connect(ctx context.Context, settings *registry.Settings) error {
	b.online = true
	b.mounts.extra = append(b.mounts.extra, "--ro-bind-try", "/etc/resolv.conf", "/etc/resolv.conf", "--ro-bind-try", "/etc/hosts", "/etc/hosts")
	home := map[string][]byte{}
	for inside, content := range settings.Files {
		if within, ok := strings.CutPrefix(inside, sandbox.HomeDir+"/"); ok {
			home[within] = content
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
	if err := b.Put(ctx, sandbox.HomeDir, archive.Of(home)); err != nil {
		return err
	}
	return b.plan()
}

// writeManifest ends a build. A snapshot must be on disk before its name is, or a power cut would
// leave a damaged one that looks finished.
func writeManifest(built string, m manifest, hasData bool) error {
	file, err := os.Create(filepath.Join(built, "manifest.json"))
	if err != nil {
		return err
	}
	defer file.Close()
	if err := json.NewEncoder(file).Encode(m); err != nil {
		return err
	}
	if hasData {
		return unix.Syncfs(int(file.Fd()))
	}
	return file.Sync()
}

func readManifest(entry *cache.Entry) (m manifest, err error) {
	content, err := os.ReadFile(filepath.Join(entry.Path, "manifest.json"))
	if err == nil {
		err = json.Unmarshal(content, &m)
	}
	if err != nil {
		return m, fmt.Errorf("the snapshot in %s is damaged; delete that folder: %w", entry.Path, err)
	}
	return m, nil
}

// attach mounts a snapshot and its tools, and keeps it from eviction until the sandbox ends.
func (b *box) attach(ctx context.Context, snapshot sandbox.Snapshot) error {
	entry, err := b.provider.snapshots.Open(ctx, snapshot.ID)
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("the snapshot %s is not in the cache; prepare it again", snapshot.Name)
	} else if err != nil {
		return err
	}
	b.entries = append(b.entries, entry)
	m, err := readManifest(entry)
	if err != nil {
		return err
	}
	inside := path.Join(sandbox.SnapshotDir, m.Name)
	if slices.Contains(b.mounts.snapshots, inside) && !slices.Contains(b.mounts.snapshots, entry.Path+"/data") {
		return fmt.Errorf("two snapshots are named %s", m.Name)
	}
	b.mounts.tools = append(b.mounts.tools, m.Tools)
	b.mounts.snapshots = append(b.mounts.snapshots, place("--ro-bind", entry.Path+"/data", inside)...)
	return nil
}
