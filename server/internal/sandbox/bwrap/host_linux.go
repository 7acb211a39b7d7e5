package bwrap

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"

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
	// setpriv, uidMap and gidMap are set with it.
	setpriv, uidMap, gidMap string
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
	h.owner = shell.GuestID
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
func identityMap(path string) (mapping string, hasGuest, realRoot bool) {
	content, _ := os.ReadFile(path)
	for line := range strings.Lines(string(content)) {
		var first, outside, count int64
		if _, err := fmt.Sscan(line, &first, &outside, &count); err == nil {
			mapping += fmt.Sprintln(first, first, count)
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

// identity returns bubblewrap's arguments, and the words before the command, that take every
// privilege away. As root, bubblewrap waits on gate for mapUsers.
func (h *host) identity(gate int) (args, prefix []string) {
	id := strconv.Itoa(shell.GuestID)
	args = []string{"--unshare-user", "--cap-drop", "ALL"}
	if !h.isRoot() {
		return append(args, "--uid", id, "--gid", id, "--block-fd", strconv.Itoa(gate)), nil
	}
	args = append(args, "--userns-block-fd", strconv.Itoa(gate), "--cap-add", "CAP_SETUID", "--cap-add", "CAP_SETGID", "--cap-add", "CAP_SETPCAP")
	return args, []string{h.setpriv, "--reuid", id, "--regid", id, "--clear-groups", "--inh-caps=-all", "--bounding-set=-all", "--"}
}

func (h *host) mapUsers(pid int) error {
	if !h.isRoot() {
		return nil
	}
	return errors.Join(
		os.WriteFile(fmt.Sprintf("/proc/%d/uid_map", pid), []byte(h.uidMap), 0),
		os.WriteFile(fmt.Sprintf("/proc/%d/gid_map", pid), []byte(h.gidMap), 0),
	)
}
