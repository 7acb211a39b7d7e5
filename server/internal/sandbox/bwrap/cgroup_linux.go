package bwrap

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/patchlane/patchlane/server/internal/sandbox"
)

// supervisorGroup is where this process moves, since a cgroup with limits below it may hold none.
const supervisorGroup = "patchlane-server"

// cgroups is a cgroup v2 folder of ours, with one cgroup for each running command. A nil *cgroups
// makes nil *cgroup values, whose methods do nothing.
type cgroups struct{ dir string }

func findCgroups(configured string) (*cgroups, error) {
	if configured == "" {
		return delegatedCgroups(), nil
	}
	c := &cgroups{configured}
	if err := c.enable(); err != nil {
		return nil, &sandbox.Unavailable{
			Cause:  fmt.Sprintf("the cgroup %s cannot be used: %v", configured, err),
			Remedy: "Name a cgroup v2 folder that this user may write, with no process in it and the memory and pids controllers. Or remove sandbox.bubblewrap.cgroup.",
		}
	}
	return c, nil
}

// delegatedCgroups takes over the process's own cgroup if systemd marked it as ours (Delegate=yes)
// and it holds nobody else. Being able to write to a cgroup, as root is, does not make it ours.
var delegatedCgroups = sync.OnceValue(func() *cgroups {
	own, _ := os.ReadFile("/proc/self/cgroup")
	path, unified := strings.CutPrefix(strings.TrimSpace(string(own)), "0::")
	c := &cgroups{filepath.Join("/sys/fs/cgroup", path)}
	marked := func(name string) bool {
		size, err := unix.Getxattr(c.dir, name, nil)
		return err == nil && size > 0
	}
	members, _ := os.ReadFile(c.dir + "/cgroup.procs")
	self := strconv.Itoa(os.Getpid())
	if !unified || !marked("user.delegate") && !marked("trusted.delegate") || strings.TrimSpace(string(members)) != self {
		return nil
	}
	leaf := filepath.Join(c.dir, supervisorGroup)
	if os.MkdirAll(leaf, 0o755) != nil || set(leaf, "cgroup.procs", self) != nil || c.enable() != nil {
		return nil
	}
	return c
})

func (c *cgroups) enable() error { return set(c.dir, "cgroup.subtree_control", "+memory +pids") }

func set(dir, name, value string) error {
	file, err := os.OpenFile(filepath.Join(dir, name), os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	_, err = file.WriteString(value)
	return cmp.Or(err, file.Close())
}

// cgroup holds one command and its service.
type cgroup struct{ dir *os.File }

func (c *cgroups) create(id string, limits sandbox.Limits) (*cgroup, error) {
	if c == nil {
		return nil, nil
	}
	dir, err := os.MkdirTemp(c.dir, id+"-")
	if err != nil {
		return nil, fmt.Errorf("creating a cgroup: %w", err)
	}
	// Absent where the kernel has no swap.
	_ = set(dir, "memory.swap.max", "0")
	file, err := os.Open(dir)
	err = errors.Join(err, set(dir, "memory.max", strconv.FormatInt(limits.MemoryBytes, 10)), set(dir, "pids.max", strconv.Itoa(limits.Processes)))
	if err != nil {
		_ = file.Close()
		return nil, errors.Join(fmt.Errorf("creating a cgroup: %w", err), removeCgroup(dir))
	}
	return &cgroup{file}, nil
}

// removeAll removes what is left of a sandbox's cgroups.
func (c *cgroups) removeAll(id string) (err error) {
	if c == nil {
		return nil
	}
	entries, _ := os.ReadDir(c.dir)
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), id+"-") {
			err = errors.Join(err, removeCgroup(filepath.Join(c.dir, entry.Name())))
		}
	}
	return err
}

func removeCgroup(dir string) error {
	err := unix.Rmdir(dir)
	for tries := 0; errors.Is(err, unix.EBUSY) && tries < 500; tries++ {
		_ = set(dir, "cgroup.kill", "1")
		time.Sleep(10 * time.Millisecond)
		err = unix.Rmdir(dir)
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// adopt makes a process start inside the cgroup.
func (g *cgroup) adopt(attributes *syscall.SysProcAttr) {
	if g != nil {
		attributes.UseCgroupFD, attributes.CgroupFD = true, int(g.dir.Fd())
	}
}

// exceeded names the limit that the kernel has enforced, if it has.
func (g *cgroup) exceeded() sandbox.Limit {
	if g == nil {
		return ""
	}
	if events, _ := os.ReadFile(g.dir.Name() + "/memory.events"); sumFields(events, "oom_kill") > 0 {
		return sandbox.LimitMemory
	}
	if events, _ := os.ReadFile(g.dir.Name() + "/pids.events"); sumFields(events, "max") > 0 {
		return sandbox.LimitProcesses
	}
	return ""
}

// remove leaves a cgroup that will not go to Destroy, which reports it.
func (g *cgroup) remove() {
	if g != nil {
		_ = g.dir.Close()
		_ = removeCgroup(g.dir.Name())
	}
}
