package bwrap

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/patchlane/patchlane/server/internal/sandbox/internal/shell"
)

// The descriptors that bubblewrap inherits, after the standard three.
const (
	argsFD = 3 + iota
	infoFD
	gateFD
	readyFD
	seccompFD
)

// errNotStarted means that the sandbox failed before the command's program was reached.
var errNotStarted = errors.New("the command did not start")

// launch describes one run of bubblewrap.
type launch struct {
	args, env []string
	dir       string
	stdin     []byte
	// stderr is nil to merge it into stdout.
	stdout, stderr io.Writer
	// network, if set, is the anchor whose loopback to share.
	network *anchor
	mounts  []string
	group   *cgroup
	yields  bool
}

// process is a running bubblewrap. Killing the first process of its PID namespace kills them all.
type process struct {
	cmd       *exec.Cmd
	pid       int
	pidfd     int
	copying   sync.WaitGroup
	inherited []*os.File
	kept      []*os.File
}

// start returns once the command's program is about to run. The caller's goroutine must stay on
// its thread until wait returns, since --die-with-parent watches that thread.
func (b *box) start(l launch) (*process, error) {
	h := b.provider.host
	within := cmp.Or(l.network, b.overlay)
	identity, prefix := h.identity(within)
	// The command's variables are set only once privileges are gone: LD_PRELOAD is one. Writing to
	// readyFD tells a broken sandbox from a failing command, and fails if this process has died.
	script := "unset PATCHLANE_START\n" + shell.Enter(l.dir, slices.Concat(b.mounts.env, l.env)) +
		fmt.Sprintf("echo >&%d || exit\nexec %[1]d>&- %d<&-\nexec \"$@\"", readyFD, gateFD)
	options := slices.Concat(identity, []string{
		"--unshare-pid", "--unshare-ipc", "--unshare-uts", "--unshare-cgroup-try", "--hostname", "sandbox",
		"--die-with-parent", "--new-session", "--chdir", "/", "--info-fd", strconv.Itoa(infoFD), "--setenv", "PATCHLANE_START", script,
	}, b.mounts.args, l.mounts)
	if l.network == nil && !b.online {
		options = append(options, "--unshare-net")
	}
	filter := seccompFilter()
	if filter != nil {
		options = append(options, "--seccomp", strconv.Itoa(seccompFD))
	}
	// Options travel by descriptor, where other users' `ps` does not show a proxy's password.
	args := within.within(slices.Concat([]string{h.bwrap, "--args", strconv.Itoa(argsFD), "--"}, prefix,
		[]string{"/bin/sh", "-c", `eval "$PATCHLANE_START"`, "sandbox"}, l.args))

	p := &process{cmd: exec.Command(args[0], args[1:]...), pidfd: -1}
	p.cmd.Env, p.cmd.Dir = []string{}, "/"
	p.cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Pdeathsig: syscall.SIGKILL}
	l.group.adopt(p.cmd.SysProcAttr)
	info, gate, ready, err := p.connect(h, l, []byte(strings.Join(options, "\x00")+"\x00"), filter)
	if err == nil {
		err = p.cmd.Start()
	}
	closeAll(p.inherited)
	if err == nil {
		err = p.admit(b, within, l.yields, info, gate, ready)
	}
	if err != nil {
		p.kill()
		_ = gate.Close()
		p.wait()
		return nil, err
	}
	return p, nil
}

// connect makes the process's pipes, and returns our ends of the three that steer its start.
func (p *process) connect(h *host, l launch, options, filter []byte) (info, gate, ready *os.File, err error) {
	pipe := func(childReads bool) (child, ours *os.File) {
		ours, child, failed := os.Pipe()
		if failed != nil {
			err = failed
			return nil, nil
		}
		if childReads {
			ours, child = child, ours
		}
		if h.isRoot() {
			// Or the command could not open /dev/stdout.
			err = errors.Join(err, child.Chown(h.owner, h.owner))
		}
		p.inherited, p.kept = append(p.inherited, child), append(p.kept, ours)
		return child, ours
	}
	feed := func(content []byte) *os.File {
		child, ours := pipe(true)
		go func() {
			_, _ = io.Copy(ours, bytes.NewReader(content))
			_ = ours.Close()
		}()
		return child
	}
	drain := func(into io.Writer) *os.File {
		child, ours := pipe(false)
		p.copying.Go(func() { _, _ = io.Copy(into, ours) })
		return child
	}
	p.cmd.Stdin, p.cmd.Stdout = feed(l.stdin), drain(l.stdout)
	p.cmd.Stderr = p.cmd.Stdout
	if l.stderr != nil {
		p.cmd.Stderr = drain(l.stderr)
	}
	extra := make([]*os.File, readyFD-argsFD+1)
	extra[0] = feed(options)
	extra[infoFD-argsFD], info = pipe(false)
	extra[gateFD-argsFD], gate = pipe(true)
	extra[readyFD-argsFD], ready = pipe(false)
	if filter != nil {
		extra = append(extra, feed(filter))
	}
	p.cmd.ExtraFiles = extra
	return info, gate, ready, err
}

// admit takes hold of the namespace's first process while bubblewrap waits, then lets it go on.
func (p *process) admit(b *box, within *anchor, yields bool, info, gate, ready *os.File) error {
	var started struct {
		PID int `json:"child-pid"`
	}
	if json.NewDecoder(info).Decode(&started) != nil {
		return errNotStarted
	}
	p.pid = started.PID
	pidfd, err := unix.PidfdOpen(p.pid, 0)
	if err != nil {
		_ = syscall.Kill(-p.cmd.Process.Pid, syscall.SIGKILL)
		return fmt.Errorf("%w: watching it: %w", errNotStarted, err)
	}
	p.pidfd = pidfd
	if err := b.provider.host.mapUsers(p.pid, within); err != nil {
		return fmt.Errorf("%w: %w", errNotStarted, err)
	}
	b.restrain(p.pid)
	if yields {
		_ = unix.Setpriority(unix.PRIO_PROCESS, p.pid, yieldingNice)
	}
	_, _ = gate.Write([]byte{0})
	if n, _ := ready.Read(make([]byte, 1)); n == 0 {
		return errNotStarted
	}
	if yields {
		// Where the kernel shares processors out by session, only the new session's own niceness counts.
		_ = os.WriteFile(fmt.Sprintf("/proc/%d/autogroup", p.pid), []byte(strconv.Itoa(yieldingNice)), 0)
	}
	return nil
}

// yieldingNice leaves a command about a thirtieth of an ordinary process's share.
const yieldingNice = 15

// restrain sets what the kernel can enforce between two looks of the watchdog. The process limit
// is set higher than ours, so that the watchdog sees ours passed and can name it.
func (b *box) restrain(pid int) {
	_ = unix.Prlimit(pid, unix.RLIMIT_CORE, &unix.Rlimit{}, nil)
	if b.provider.host.countsPerNamespace {
		most := uint64(2*b.limits.Processes + 64)
		_ = unix.Prlimit(pid, unix.RLIMIT_NPROC, &unix.Rlimit{Cur: most, Max: most}, nil)
	}
	_ = os.WriteFile(fmt.Sprintf("/proc/%d/oom_score_adj", pid), []byte("1000"), 0)
}

func (p *process) isAlive() bool {
	ended, err := unix.Poll([]unix.PollFd{{Fd: int32(p.pidfd), Events: unix.POLLIN}}, 0)
	return err == nil && ended == 0
}

func (p *process) kill() {
	if p.pidfd >= 0 {
		_ = unix.PidfdSendSignal(p.pidfd, unix.SIGKILL, nil, 0)
	}
}

// wait returns the exit status once every process in the namespace is gone and the output is read.
// It is negative if bubblewrap itself was killed. stopWatching, if any, runs before the pid is let go.
func (p *process) wait(stopWatching ...func()) int {
	_ = p.cmd.Wait()
	for _, stop := range stopWatching {
		stop()
	}
	if p.pidfd >= 0 {
		killAndWait(p.pidfd)
		_ = unix.Close(p.pidfd)
	}
	p.copying.Wait()
	closeAll(p.kept)
	return p.cmd.ProcessState.ExitCode()
}

func closeAll(files []*os.File) {
	for _, file := range files {
		_ = file.Close()
	}
}
