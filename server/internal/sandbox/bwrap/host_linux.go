package bwrap

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/patchlane/patchlane/server/internal/sandbox"
	"github.com/patchlane/patchlane/server/internal/sandbox/internal/folder"
	"github.com/patchlane/patchlane/server/internal/sandbox/internal/shell"
)

// host is what this machine offers.
type host struct {
	bwrap string
	// owner is shell.GuestID when Patchlane runs as root, and folder.Self otherwise. Root without
	// capabilities could still read root's files and write to /proc/sys, so commands do not stay root.
	owner int
	// These are set with it. Root in a container is no admin, and needs a user namespace to make others.
	setpriv        string
	uidMap, gidMap []syscall.SysProcIDMap
	admin          bool
	// countsPerNamespace is whether RLIMIT_NPROC leaves the user's other processes out.
	countsPerNamespace bool
}

func inspectHost(program string) (*host, error) {
	h := &host{owner: folder.Self}
	var err error
	if h.bwrap, err = exec.LookPath(cmp.Or(program, "bwrap")); err != nil {
		return nil, &sandbox.Unavailable{Cause: "bubblewrap (" + cmp.Or(program, "bwrap") + ") is not installed", Remedy: installRemedy}
	}
	sealDescriptors()
	var name unix.Utsname
	var major, minor int
	if unix.Uname(&name) == nil {
		_, _ = fmt.Sscanf(unix.ByteSliceToString(name.Release[:]), "%d.%d", &major, &minor)
	}
	h.countsPerNamespace = major > 5 || major == 5 && minor >= 14
	if os.Geteuid() != 0 {
		return h, nil
	}
	var hasUser, hasGroup, realRoot bool
	h.uidMap, hasUser, realRoot = identityMap("/proc/self/uid_map")
	h.gidMap, hasGroup, _ = identityMap("/proc/self/gid_map")
	if !hasUser || !hasGroup {
		if realRoot {
			return nil, &sandbox.Unavailable{Cause: "there is no user but root to run commands as", Remedy: "Run Patchlane as an ordinary user."}
		}
		// Root in name only, as under `unshare -r`.
		return h, nil
	}
	var capabilities [2]unix.CapUserData
	_ = unix.Capget(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &capabilities[0])
	h.owner, h.admin = shell.GuestID, capabilities[0].Effective&(1<<unix.CAP_SYS_ADMIN) != 0
	if h.setpriv, err = utility("setpriv"); err != nil {
		return nil, err
	}
	return h, nil
}

// sealDescriptors keeps what this process inherited, such as a shell's open file or make's job
// server, from passing on through bubblewrap. Go opens its own descriptors sealed.
func sealDescriptors() {
	open, _ := os.ReadDir("/proc/self/fd")
	for _, entry := range open {
		if fd, _ := strconv.Atoi(entry.Name()); fd > 2 {
			unix.CloseOnExec(fd)
		}
	}
}

// identityMap returns a map that keeps every id of ours as it is in a new user namespace.
func identityMap(path string) (mapping []syscall.SysProcIDMap, hasGuest, realRoot bool) {
	content, _ := os.ReadFile(path)
	for line := range strings.Lines(string(content)) {
		var first, outside, count int
		if _, err := fmt.Sscan(line, &first, &outside, &count); err == nil {
			mapping = append(mapping, syscall.SysProcIDMap{ContainerID: first, HostID: first, Size: count})
			hasGuest = hasGuest || first <= shell.GuestID && shell.GuestID < first+count
			realRoot = realRoot || first == 0 && outside == 0
		}
	}
	return mapping, hasGuest, realRoot
}

// utility finds one of util-linux's programs among the system's own, which a sandbox sees too.
func utility(name string) (string, error) {
	for _, dir := range []string{"/usr/bin/", "/bin/", "/usr/sbin/", "/sbin/"} {
		if path, err := exec.LookPath(dir + name); err == nil {
			return path, nil
		}
	}
	return "", &sandbox.Unavailable{Cause: name + " is not installed", Remedy: "Install the util-linux package."}
}

func (h *host) isRoot() bool { return h.owner != folder.Self }

// give hands a folder or pipe to the user that commands run as.
func (h *host) give(path string) error {
	if !h.isRoot() {
		return nil
	}
	return os.Chown(path, h.owner, h.owner)
}

// needsMap reports whether a command gets a user namespace whose ids this process must map. Only
// the namespace just above may do that, so inside an anchor's user namespace root stays in that one.
func (h *host) needsMap(within *anchor) bool { return h.isRoot() && (h.admin || within == nil) }

// identity returns bubblewrap's arguments, and the words before the command, that take every
// privilege away. bubblewrap waits on gateFD before it goes on.
func (h *host) identity(within *anchor) (args, prefix []string) {
	id, gate := strconv.Itoa(shell.GuestID), strconv.Itoa(gateFD)
	args = []string{"--cap-drop", "ALL", "--block-fd", gate}
	if !h.isRoot() {
		return append(args, "--unshare-user", "--uid", id, "--gid", id), nil
	}
	if h.needsMap(within) {
		args = []string{"--cap-drop", "ALL", "--unshare-user", "--userns-block-fd", gate}
	}
	args = append(args, "--cap-add", "CAP_SETUID", "--cap-add", "CAP_SETGID", "--cap-add", "CAP_SETPCAP")
	return args, []string{h.setpriv, "--reuid", id, "--regid", id, "--clear-groups", "--inh-caps=-all", "--bounding-set=-all", "--"}
}

func (h *host) mapUsers(pid int, within *anchor) error {
	if !h.needsMap(within) {
		return nil
	}
	write := func(name string, mapping []syscall.SysProcIDMap) error {
		var lines []byte
		for _, span := range mapping {
			lines = fmt.Appendln(lines, span.ContainerID, span.HostID, span.Size)
		}
		return os.WriteFile(fmt.Sprintf("/proc/%d/%s", pid, name), lines, 0)
	}
	return errors.Join(write("uid_map", h.uidMap), write("gid_map", h.gidMap))
}
