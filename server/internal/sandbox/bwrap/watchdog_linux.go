package bwrap

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/patchlane/patchlane/server/internal/sandbox"
	"github.com/patchlane/patchlane/server/internal/sandbox/internal/life"
)

// watchInterval is the shortest pause between two looks. A slow look lengthens it.
const watchInterval = 25 * time.Millisecond

// watch kills the processes when running ends, and ends it when they pass a limit.
func (b *box) watch(running context.Context, stop context.CancelCauseFunc, processes []*process, group *cgroup) (stopWatching func()) {
	quit, finished := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(finished)
		for pause := watchInterval; ; {
			select {
			case <-quit:
				return
			case <-running.Done():
				for _, p := range processes {
					p.kill()
				}
				return
			case <-time.After(pause):
			}
			began := time.Now()
			if limit := b.look(processes, group); limit != "" {
				stop(life.Passed(limit))
			}
			pause = min(max(watchInterval, 100*time.Since(began)), 8*watchInterval)
		}
	}()
	return func() {
		close(quit)
		<-finished
	}
}

func (b *box) look(processes []*process, group *cgroup) sandbox.Limit {
	// Each namespace's own /proc lists its processes and no others.
	var members []string
	for _, p := range processes {
		found, _ := filepath.Glob(fmt.Sprintf("/proc/%d/root/proc/[1-9]*", p.pid))
		// A service may have ended long ago, and its id gone to a process of the host.
		if p.isAlive() {
			members = append(members, found...)
		}
	}
	limit := group.exceeded()
	if group == nil {
		limit = b.measure(members)
	}
	if limit != "" {
		return limit
	}
	return b.disk.check(members, true)
}

// measure counts threads as processes, as the kernel does.
func (b *box) measure(members []string) sandbox.Limit {
	if len(members) > b.limits.Processes {
		return sandbox.LimitProcesses
	}
	var threads, kibibytes int64
	for _, member := range members {
		status, _ := os.ReadFile(member + "/status")
		threads += sumFields(status, "Threads")
		kibibytes += sumFields(status, "RssAnon", "RssShmem", "VmSwap")
	}
	if threads > int64(b.limits.Processes) {
		return sandbox.LimitProcesses
	}
	if kibibytes<<10 <= b.limits.MemoryBytes {
		return ""
	}
	// That sum counts pages once for each process that shares them. The exact one is slow.
	kibibytes = 0
	for _, member := range members {
		if rollup, err := os.ReadFile(member + "/smaps_rollup"); err == nil {
			kibibytes += sumFields(rollup, "Pss_Anon", "Pss_Shmem", "SwapPss")
		} else {
			status, _ := os.ReadFile(member + "/status")
			kibibytes += sumFields(status, "RssAnon", "RssShmem", "VmSwap")
		}
	}
	if kibibytes<<10 > b.limits.MemoryBytes {
		return sandbox.LimitMemory
	}
	return ""
}

// sumFields adds up the numbers on the lines of a kernel report that start with one of names.
func sumFields(report []byte, names ...string) (sum int64) {
	for line := range strings.Lines(string(report)) {
		for _, name := range names {
			if rest, ok := strings.CutPrefix(line, name); ok && strings.IndexAny(rest, ": ") == 0 {
				n, _ := strconv.ParseInt(strings.Trim(rest, ": \t\nkB"), 10, 64)
				sum += n
			}
		}
	}
	return sum
}
