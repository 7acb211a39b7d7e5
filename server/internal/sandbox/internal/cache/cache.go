// Package cache keeps folders that are built once, by whichever process comes first, and then only
// read. It bounds their total size by removing the least recently used.
package cache

import (
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/patchlane/patchlane/server/internal/sandbox"
	"github.com/patchlane/patchlane/server/internal/sandbox/internal/folder"
)

const (
	sizeFile    = "size"
	turnSuffix  = ".building"
	trashPrefix = "trash-"
)

// MaxBrief is how many brief snapshots are kept, beyond those used in the last minute.
const MaxBrief = 16

// Cache is a folder of entries, shared between processes.
type Cache struct {
	Dir      string
	MaxBytes int64
	// Grace spares an entry for this long after its last use, for users who will come back to it.
	Grace time.Duration
}

// Entry is a finished folder. It is not evicted before Release.
type Entry struct {
	Path string
	lock *Lock
}

// Release ends this use of the entry.
func (e *Entry) Release() {
	_ = os.Chtimes(e.Path, time.Time{}, time.Now())
	e.lock.Release()
}

// Open returns the entry for key, or fs.ErrNotExist.
func (c *Cache) Open(ctx context.Context, key string) (*Entry, error) {
	if key == "" || strings.ContainsAny(key, "./") {
		return nil, fs.ErrNotExist
	}
	path := filepath.Join(c.Dir, key)
	lock, err := WaitLock(ctx, path, Shared, nil)
	if err != nil {
		return nil, err
	}
	return &Entry{path, lock}, nil
}

// Once returns the entry for key. If there is none it calls build, which must Add it, while other
// callers with that key wait.
func (c *Cache) Once(ctx context.Context, key string, waiting func(), build func() (*Entry, error)) (*Entry, error) {
	turn := filepath.Join(c.Dir, key+turnSuffix)
	for {
		if entry, err := c.Open(ctx, key); !errors.Is(err, fs.ErrNotExist) {
			return entry, err
		}
		if err := os.MkdirAll(c.Dir, 0o700); err != nil {
			return nil, err
		}
		if err := os.WriteFile(turn, nil, 0o600); err != nil {
			return nil, err
		}
		lock, err := WaitLock(ctx, turn, Exclusive, waiting)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return nil, err
		}
		entry, err := c.Open(ctx, key)
		if errors.Is(err, fs.ErrNotExist) {
			entry, err = build()
		}
		_ = os.Remove(turn)
		lock.Release()
		return entry, err
	}
}

// Add moves the folder built, on the same file system, into the cache in one step. If the key is
// taken, built stays where it is and the earlier entry is returned. elsewhere adds to its size.
func (c *Cache) Add(ctx context.Context, key, built string, elsewhere int64) (*Entry, error) {
	size, err := folder.Usage(built, true)
	if err != nil {
		return nil, err
	}
	if err := os.WriteFile(filepath.Join(built, sizeFile), strconv.AppendInt(nil, size+elsewhere, 10), 0o600); err != nil {
		return nil, err
	}
	if err := os.MkdirAll(c.Dir, 0o700); err != nil {
		return nil, err
	}
	lock, err := TryLock(built, Shared)
	if err != nil {
		return nil, err
	}
	path := filepath.Join(c.Dir, key)
	if err := os.Rename(built, path); err != nil {
		lock.Release()
		if errors.Is(err, fs.ErrExist) {
			return c.Open(ctx, key)
		}
		return nil, err
	}
	c.evict()
	return &Entry{path, lock}, nil
}

// Discard removes the entry for key, unless it is in use.
func (c *Cache) Discard(key string) { c.discard(filepath.Join(c.Dir, key)) }

// evict does what it can: an entry that stays is tried again at the next Add.
func (c *Cache) evict() {
	type candidate struct {
		path string
		size int64
		used time.Time
	}
	var candidates []candidate
	var total int64
	var brief int
	listed, _ := os.ReadDir(c.Dir)
	for _, entry := range listed {
		path := filepath.Join(c.Dir, entry.Name())
		if strings.HasPrefix(entry.Name(), trashPrefix) {
			c.discard(path)
		} else if info, err := entry.Info(); err == nil && info.IsDir() {
			written, _ := os.ReadFile(filepath.Join(path, sizeFile))
			size, _ := strconv.ParseInt(string(written), 10, 64)
			candidates = append(candidates, candidate{path, size, info.ModTime()})
			if total += size; isBrief(path) {
				brief++
			}
		}
	}
	slices.SortFunc(candidates, func(a, b candidate) int { return a.used.Compare(b.used) })
	for _, oldest := range candidates {
		idle := time.Since(oldest.used)
		surplus := total > c.MaxBytes && idle >= c.Grace || isBrief(oldest.path) && brief > MaxBrief && idle >= min(c.Grace, time.Minute)
		if surplus && c.discard(oldest.path) {
			if total -= oldest.size; isBrief(oldest.path) {
				brief--
			}
		}
	}
}

func isBrief(path string) bool { return strings.HasPrefix(filepath.Base(path), sandbox.BriefPrefix) }

// discard removes an entry unless it is in use. It renames first, so that a crash leaves no half.
func (c *Cache) discard(path string) bool {
	lock, err := TryLock(path, Exclusive)
	if err != nil {
		return false
	}
	defer lock.Release()
	trash := filepath.Join(c.Dir, trashPrefix+rand.Text())
	return os.Rename(path, trash) == nil && folder.Remove(trash) == nil
}
