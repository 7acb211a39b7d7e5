package bwrap

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/patchlane/patchlane/server/internal/sandbox"
	"github.com/patchlane/patchlane/server/internal/sandbox/internal/cache"
	"github.com/patchlane/patchlane/server/internal/sandbox/internal/folder"
)

// removingSuffix marks the folder of a sandbox that another process has begun to remove.
const removingSuffix = ".removing"

// Sweep implements sandbox.Provider.
func (p *Provider) Sweep(ctx context.Context) ([]string, error) {
	guard, err := cache.WaitLock(ctx, p.boxes, cache.Exclusive, nil)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	entries, err := os.ReadDir(p.boxes)
	var orphans, swept []string
	for _, entry := range entries {
		if lock, err := cache.TryLock(filepath.Join(p.boxes, entry.Name()), cache.Exclusive); err == nil {
			defer lock.Release()
			orphans = append(orphans, strings.TrimSuffix(entry.Name(), removingSuffix))
		}
	}
	guard.Release()
	for _, id := range orphans {
		if failed := p.Remove(ctx, id); failed != nil {
			err = errors.Join(err, failed)
		} else {
			swept = append(swept, id)
		}
	}
	return swept, err
}

// Remove implements sandbox.Provider.
func (p *Provider) Remove(_ context.Context, id string) error {
	if !sandbox.IsID(id) {
		return nil
	}
	// An owner that still lives can start nothing once the folder has another name.
	dir := filepath.Join(p.boxes, id) + removingSuffix
	if err := os.Rename(filepath.Join(p.boxes, id), dir); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if scratch, err := os.Stat(dir + sandbox.ScratchDir); err == nil {
		killUsersOf(scratch)
	}
	return errors.Join(p.cgroups.removeAll(id), folder.Remove(dir))
}

// killUsersOf ends the processes whose ScratchDir is this very folder, and waits for them.
func killUsersOf(scratch fs.FileInfo) {
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		inside := func() bool {
			theirs, err := os.Lstat("/proc/" + entry.Name() + "/root" + sandbox.ScratchDir)
			return err == nil && os.SameFile(theirs, scratch)
		}
		if err != nil || !inside() {
			continue
		}
		// Asked again once the process is held, in case its id was reused.
		if pidfd, err := unix.PidfdOpen(pid, 0); err == nil {
			if inside() {
				killAndWait(pidfd)
			}
			_ = unix.Close(pidfd)
		}
	}
}

func killAndWait(pidfd int) {
	_ = unix.PidfdSendSignal(pidfd, unix.SIGKILL, nil, 0)
	for {
		if _, err := unix.Poll([]unix.PollFd{{Fd: int32(pidfd), Events: unix.POLLIN}}, -1); !errors.Is(err, unix.EINTR) {
			return
		}
	}
}
