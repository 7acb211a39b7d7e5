package cache

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/patchlane/patchlane/server/internal/sandbox"
)

// DefaultBytes bounds a cache of snapshots.
const DefaultBytes = 20 << 30

const manifestFile = "manifest.json"

// Manifest describes a snapshot. Detail is the back end's own.
type Manifest[T any] struct {
	Name, Toolchain string
	Detail          T
}

// Snapshots is a Cache whose entries have a manifest.
type Snapshots[T any] struct{ Cache }

// NewSnapshots returns the snapshots under dir. Their grace covers the gaps between an incident's
// Prepare and its sandboxes.
func NewSnapshots[T any](dir string, maxBytes int64) *Snapshots[T] {
	return &Snapshots[T]{Cache{Dir: filepath.Join(dir, "snapshots"), MaxBytes: cmp.Or(maxBytes, DefaultBytes), Grace: time.Hour}}
}

// Prepare returns the snapshot with this key. If there is none it calls build, which ends with Keep.
func (s *Snapshots[T]) Prepare(ctx context.Context, key, name string, progress func(string), build func() (*Entry, error)) (sandbox.Snapshot, error) {
	waiting := func() {
		if progress != nil {
			progress("waiting for another run that is preparing " + name)
		}
	}
	entry, err := s.Once(ctx, key, waiting, build)
	if err != nil {
		return sandbox.Snapshot{}, err
	}
	defer entry.Release()
	m, err := s.Read(entry.Path)
	return sandbox.Snapshot{ID: key, Name: m.Name, Toolchain: m.Toolchain}, err
}

// Keep adds a folder whose data is already safe on disk. elsewhere is the size of what the snapshot
// has outside it.
func (s *Snapshots[T]) Keep(ctx context.Context, key, built string, m Manifest[T], elsewhere int64) (*Entry, error) {
	file, err := os.Create(filepath.Join(built, manifestFile))
	if err != nil {
		return nil, err
	}
	if err := errors.Join(json.NewEncoder(file).Encode(m), file.Sync(), file.Close()); err != nil {
		return nil, err
	}
	return s.Add(ctx, key, built, elsewhere)
}

// Use keeps a snapshot from eviction until the entry is released.
func (s *Snapshots[T]) Use(ctx context.Context, snapshot sandbox.Snapshot) (*Entry, Manifest[T], error) {
	entry, err := s.Open(ctx, snapshot.ID)
	if errors.Is(err, fs.ErrNotExist) {
		err = fmt.Errorf("the snapshot %s: %w", snapshot.Name, sandbox.ErrSnapshotGone)
	}
	if err != nil {
		return nil, Manifest[T]{}, err
	}
	m, err := s.Read(entry.Path)
	if err != nil {
		entry.Release()
	}
	return entry, m, err
}

// Earlier opens the most recently used snapshot of a key's lineage. It returns nil if there is none.
func (s *Snapshots[T]) Earlier(ctx context.Context, key string) *Entry {
	lineage := key[:strings.LastIndexByte(key, '-')+1]
	listed, _ := os.ReadDir(s.Dir)
	var latest fs.FileInfo
	for _, entry := range listed {
		if lineage == "" || !entry.IsDir() || !strings.HasPrefix(entry.Name(), lineage) {
			continue
		}
		if info, err := entry.Info(); err == nil && (latest == nil || info.ModTime().After(latest.ModTime())) {
			latest = info
		}
	}
	if latest == nil {
		return nil
	}
	entry, _ := s.Open(ctx, latest.Name()) // It may have just been evicted.
	return entry
}

// Last returns the detail of the last of some snapshots, or nothing if it is not in the cache.
func (s *Snapshots[T]) Last(snapshots []sandbox.Snapshot) (detail T) {
	if len(snapshots) > 0 {
		m, _ := s.Read(filepath.Join(s.Dir, snapshots[len(snapshots)-1].ID))
		return m.Detail
	}
	return detail
}

// Read returns the manifest in an entry's folder.
func (s *Snapshots[T]) Read(dir string) (m Manifest[T], err error) {
	content, err := os.ReadFile(filepath.Join(dir, manifestFile))
	if err == nil {
		err = json.Unmarshal(content, &m)
	}
	if err != nil {
		return m, fmt.Errorf("the snapshot in %s is damaged; delete that folder: %w", dir, err)
	}
	return m, nil
}

// Held is the entries that one sandbox uses.
type Held []*Entry

// Release can be repeated.
func (h *Held) Release() {
	for _, entry := range *h {
		entry.Release()
	}
	*h = nil
}
