package cache

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"syscall"
	"time"
)

// Lock is an advisory lock on a file or folder. The kernel drops it when its process dies.
type Lock struct{ file *os.File }

// The two ways to hold a Lock.
const (
	Shared    = syscall.LOCK_SH
	Exclusive = syscall.LOCK_EX
)

// ErrHeld means that someone else has the lock.
var ErrHeld = errors.New("in use")

// TryLock locks what is at path now. If that is removed first, the error is fs.ErrNotExist.
func TryLock(path string, how int) (*Lock, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	lock := &Lock{file}
	if err = syscall.Flock(int(file.Fd()), how|syscall.LOCK_NB); errors.Is(err, syscall.EWOULDBLOCK) {
		err = ErrHeld
	} else if err == nil {
		held, _ := file.Stat()
		if now, _ := os.Stat(path); !os.SameFile(held, now) {
			err = fs.ErrNotExist
		}
	}
	if err != nil {
		lock.Release()
		return nil, err
	}
	return lock, nil
}

// WaitLock is TryLock that waits its turn. It calls waiting, if set, when it starts to wait.
func WaitLock(ctx context.Context, path string, how int, waiting func()) (*Lock, error) {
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
func (l *Lock) Release() {
	// Closing is not enough while a child, between fork and exec, shares the descriptor.
	_ = syscall.Flock(int(l.file.Fd()), syscall.LOCK_UN)
	_ = l.file.Close()
}
