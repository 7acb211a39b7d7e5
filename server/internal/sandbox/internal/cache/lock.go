package cache

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"time"

	"github.com/gofrs/flock"
)

// Lock is an advisory lock on a file or folder. The kernel drops it when its process dies.
type Lock struct{ held *flock.Flock }

// Mode is a way to hold a Lock.
type Mode func(*flock.Flock) (bool, error)

// The two ways to hold a Lock.
var (
	Shared    Mode = (*flock.Flock).TryRLock
	Exclusive Mode = (*flock.Flock).TryLock
)

// ErrHeld means that someone else has the lock.
var ErrHeld = errors.New("in use")

// TryLock locks what is at path now. If that is removed first, the error is fs.ErrNotExist.
func TryLock(path string, how Mode) (*Lock, error) {
	lock := &Lock{flock.New(path, flock.SetFlag(os.O_RDONLY))}
	if locked, err := how(lock.held); err != nil {
		return nil, err
	} else if !locked {
		return nil, ErrHeld
	}
	held, _ := lock.held.Stat()
	if now, _ := os.Stat(path); !os.SameFile(held, now) {
		lock.Release()
		return nil, fs.ErrNotExist
	}
	return lock, nil
}

// WaitLock is TryLock that waits its turn. It calls waiting, if set, when it starts to wait.
func WaitLock(ctx context.Context, path string, how Mode, waiting func()) (*Lock, error) {
	for pause := time.Millisecond; ; pause = min(2*pause, 50*time.Millisecond) {
		lock, err := TryLock(path, how)
		if !errors.Is(err, ErrHeld) {
			return lock, err
		}
		if waiting != nil {
			waiting()
			waiting = nil
		}
		select {
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		case <-time.After(pause):
		}
	}
}

// Release can be repeated.
func (l *Lock) Release() { _ = l.held.Unlock() }
