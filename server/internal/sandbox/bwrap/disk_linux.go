package bwrap

import (
	"errors"
	"path/filepath"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/patchlane/patchlane/server/internal/sandbox"
	"github.com/patchlane/patchlane/server/internal/sandbox/internal/folder"
)

// fullMargin is the room below which a file system counts as full.
const fullMargin = 4 << 20

// countInterval is the shortest pause between two counts that nothing calls for.
const countInterval = 3 * time.Second

// diskMeter holds a sandbox to its disk limit. Counting a folder is slow, so it counts when the file
// system has lost enough room for the limit to be in reach, and otherwise only now and then.
type diskMeter struct {
	dir   string
	limit int64

	mu sync.Mutex
	// used and free are as of the last count.
	used, free int64
	due        time.Time
	// lastFull is when the file system was last seen to be full.
	lastFull time.Time
}

func newDiskMeter(dir string, limit int64) *diskMeter {
	m := &diskMeter{dir: dir, limit: limit, due: time.Now().Add(countInterval)}
	m.free = m.freeNow()
	return m
}

func (m *diskMeter) freeNow() int64 {
	var stat unix.Statfs_t
	if unix.Statfs(m.dir, &stat) != nil {
		return 0
	}
	if stat.Files > 0 && stat.Ffree < 16 {
		return 0
	}
	return int64(stat.Bavail) * stat.Bsize
}

// ranOut reports whether the file system has had less than margin free since a time.
func (m *diskMeter) ranOut(since time.Time, margin int64) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.freeNow() < margin || m.lastFull.After(since)
}

// check returns LimitDisk if the limit is passed. members are the /proc folders of running commands.
func (m *diskMeter) check(members []string, running bool) sandbox.Limit {
	m.mu.Lock()
	defer m.mu.Unlock()
	began, free := time.Now(), m.freeNow()
	if free < fullMargin {
		m.lastFull = began
	}
	m.free = max(m.free, free)
	inReach := m.used+2*(m.free-free) > m.limit
	if !inReach && (!running || began.Before(m.due)) {
		return ""
	}
	used, err := folder.Usage(m.dir, inReach)
	m.used, m.free = used+unlinked(members), free
	m.due = time.Now().Add(max(countInterval, 50*time.Since(began)))
	if m.used > m.limit || errors.Is(err, folder.ErrTooDeep) {
		return sandbox.LimitDisk
	}
	return ""
}

// unlinked returns the size of the files that are held open but have no name, those in memory too.
func unlinked(members []string) (total int64) {
	seen := map[[2]uint64]bool{}
	for _, member := range members {
		descriptors, _ := filepath.Glob(member + "/fd/*")
		for _, descriptor := range descriptors {
			var stat unix.Stat_t
			if unix.Stat(descriptor, &stat) != nil || stat.Nlink > 0 || stat.Mode&unix.S_IFMT != unix.S_IFREG {
				continue
			}
			if id := [2]uint64{stat.Dev, stat.Ino}; !seen[id] {
				seen[id] = true
				total += stat.Blocks * 512
			}
		}
	}
	return total
}
