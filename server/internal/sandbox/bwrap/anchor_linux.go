package bwrap

import (
	"bytes"
	"fmt"
	"io"
	"os/exec"
	"slices"
	"strconv"
	"syscall"

	"github.com/patchlane/patchlane/internal/text"
)

// anchor is an idle shell that keeps namespaces alive for commands to start in. It runs none of the
// target's code, and ends when its input closes, as it does when this process dies.
type anchor struct {
	cmd   *exec.Cmd
	input io.Closer
	pid   int
	// enter holds the words that start a program in its namespaces.
	enter []string
}

// startAnchor runs setup, a line of shell, in new user and mount namespaces inside parent's.
func (h *host) startAnchor(parent *anchor, network bool, setup string) (*anchor, error) {
	nsenter, err := utility("nsenter")
	if err != nil {
		return nil, err
	}
	args := []string{h.bwrap, "--dev-bind", "/", "/"}
	join := []string{"--mount", "--root", "--wd"}
	if network {
		args, join = append(args, "--unshare-net"), append(join, "--net")
	}
	if !h.isRoot() {
		args = append(args, "--unshare-user", "--uid", "0", "--gid", "0", "--cap-add", "ALL")
	}
	if !h.admin {
		join = append(join, "--user", "--preserve-credentials")
	}
	args = parent.within(append(args, "--chdir", "/", "/bin/sh", "-c", setup+" && echo $$ && read _"))
	a := &anchor{cmd: exec.Command(args[0], args[1:]...)}
	var stderr bytes.Buffer
	a.cmd.Env, a.cmd.Stderr = []string{}, &stderr
	a.cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if user := a.cmd.SysProcAttr; h.isRoot() && !h.admin && parent == nil {
		user.Cloneflags, user.UidMappings, user.GidMappings, user.GidMappingsEnableSetgroups = syscall.CLONE_NEWUSER, h.uidMap, h.gidMap, true
	}
	if a.input, err = a.cmd.StdinPipe(); err != nil {
		return nil, err
	}
	stdout, err := a.cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := a.cmd.Start(); err != nil {
		return nil, err
	}
	if _, err := fmt.Fscanln(stdout, &a.pid); err != nil {
		a.close()
		return nil, fmt.Errorf("making namespaces: %s", text.Line(stderr.String(), 300))
	}
	a.enter = slices.Concat([]string{nsenter, "--target", strconv.Itoa(a.pid)}, join, []string{"--"})
	return a, nil
}

// within returns args as they must be run to start in the anchor's namespaces, if there is one.
func (a *anchor) within(args []string) []string {
	if a == nil {
		return args
	}
	return slices.Concat(a.enter, args)
}

// root is the file system as the anchor sees it.
func (a *anchor) root() string { return fmt.Sprintf("/proc/%d/root", a.pid) }

func (a *anchor) close() {
	_ = a.input.Close()
	_ = a.cmd.Wait()
}
