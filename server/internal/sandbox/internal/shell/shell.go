// Package shell writes the few lines of POSIX shell with which every back end starts a command.
package shell

import (
	"path"

	"github.com/patchlane/patchlane/internal/text"
	"github.com/patchlane/patchlane/server/internal/sandbox"
)

// SystemPath ends every sandbox's PATH.
const SystemPath = "/usr/local/bin:/usr/bin:/bin:/usr/local/sbin:/usr/sbin:/sbin"

// GuestID is the user and group that commands run as. Distributions leave it unassigned.
const GuestID = 65530

// That user's lines in /etc/passwd and /etc/group.
const (
	GuestPasswd = "sandbox:x:65530:65530::" + sandbox.HomeDir + ":/bin/sh"
	GuestGroup  = "sandbox:x:65530:"
)

// What a sandbox has in place of the host's files of these names.
const (
	Passwd = "root:x:0:0::/root:/bin/sh\n" + GuestPasswd + "\nnobody:x:65534:65534::/:/bin/false\n"
	Group  = "root:x:0:\n" + GuestGroup + "\nnogroup:x:65534:\n"
	Hosts  = "127.0.0.1 localhost sandbox\n::1 localhost ip6-localhost\n"
)

// Enter returns lines that change to a command's folder, or exit, and then set its variables. The
// later of two values wins.
func Enter(dir string, env []string) string {
	if !path.IsAbs(dir) {
		dir = path.Join(sandbox.WorkDir, dir)
	}
	base := []string{"HOME=" + sandbox.HomeDir, "USER=sandbox", "LOGNAME=sandbox", "SHELL=/bin/sh", "LANG=C.UTF-8", "TMPDIR=" + sandbox.TempDir}
	return "cd " + text.ShellWords(dir) + " || exit 125\nunset OLDPWD\nexport " + text.ShellWords(append(base, env...)...) + "\n"
}
