package cache

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// Claims is a folder with a folder for each sandbox, locked for as long as its creator lives.
type Claims struct{ Dir string }

// Path returns a sandbox's folder.
func (c Claims) Path(id string) string { return filepath.Join(c.Dir, id) }

// Claim makes and locks a sandbox's folder.
func (c Claims) Claim(ctx context.Context, id string) (*Lock, error) {
	if err := os.MkdirAll(c.Dir, 0o700); err != nil {
		return nil, err
	}
	// Keeps Sweep away from the folder until it is locked.
	guard, err := WaitLock(ctx, c.Dir, Shared, nil)
	if err != nil {
		return nil, err
	}
	defer guard.Release()
	if err := os.Mkdir(c.Path(id), 0o700); err != nil {
		return nil, err
	}
	return TryLock(c.Path(id), Exclusive)
}

// Sweep calls remove for each folder whose creator has died, and returns those that it removed.
func (c Claims) Sweep(ctx context.Context, remove func(context.Context, string) error) ([]string, error) {
	guard, err := WaitLock(ctx, c.Dir, Exclusive, nil)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	entries, err := os.ReadDir(c.Dir)
	var orphans, swept []string
	for _, entry := range entries {
		if lock, err := TryLock(c.Path(entry.Name()), Exclusive); err == nil {
			defer lock.Release()
			orphans = append(orphans, entry.Name())
		}
	}
	guard.Release()
	for _, id := range orphans {
		if failed := remove(ctx, id); failed != nil {
			err = errors.Join(err, failed)
		} else {
			swept = append(swept, id)
		}
	}
	return swept, err
}

// PrivateDir makes a folder in the cache folder that no other user can enter, and returns its real path.
func PrivateDir(cacheDir, name string) (string, error) {
	if cacheDir == "" {
		return "", errors.New("sandboxes need a cache folder")
	}
	dir, err := filepath.Abs(filepath.Join(cacheDir, name))
	if err == nil {
		err = cmp.Or(os.MkdirAll(dir, 0o700), os.Chmod(dir, 0o700))
	}
	if err != nil {
		return "", fmt.Errorf("the cache folder: %w", err)
	}
	return filepath.EvalSymlinks(dir)
}
