package bwrap

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"strconv"

	"golang.org/x/sys/unix"

	"github.com/patchlane/patchlane/server/internal/sandbox"
	"github.com/patchlane/patchlane/server/internal/sandbox/internal/folder"
)

// Sweep implements sandbox.Provider.
func (p *Provider) Sweep(ctx context.Context) ([]string, error) {
	return p.boxes.Sweep(ctx, p.Remove)
}

// Remove implements sandbox.Provider.
func (p *Provider) Remove(_ context.Context, id string) error {
	if !sandbox.IsID(id) {
		return nil
	}
	// An owner that still lives can start nothing once this folder has another name.
	dir := p.boxes.Path(id)
	if err := os.Rename(dir+sandbox.ScratchDir, dir+"/removed"); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if scratch, err := os.Stat(dir + "/removed"); err == nil {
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
