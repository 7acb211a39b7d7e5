package bwrap

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"time"

	"github.com/patchlane/patchlane/internal/text"
	"github.com/patchlane/patchlane/server/internal/sandbox"
	"github.com/patchlane/patchlane/server/internal/sandbox/internal/folder"
	"github.com/patchlane/patchlane/server/internal/sandbox/internal/life"
	"github.com/patchlane/patchlane/server/internal/sandbox/internal/output"
)

// Exec implements sandbox.Sandbox.
func (b *box) Exec(ctx context.Context, cmd sandbox.Command) (sandbox.Result, error) {
	if err := cmd.Check(); err != nil {
		return sandbox.Result{}, err
	}
	ctx, done, err := b.life.Use(ctx)
	if err != nil {
		return sandbox.Result{}, err
	}
	defer done()
	for _, dir := range sandbox.WritableDirs {
		folder.Reopen(b.hostPath(dir))
	}
	shortages := memoryShortages()
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	group, err := b.provider.cgroups.create(b.id, b.limits)
	if err != nil {
		return sandbox.Result{}, err
	}
	defer group.remove()
	running, stop := context.WithCancelCause(ctx)
	defer stop(nil)

	var stdout, stderr, served bytes.Buffer
	budget := output.NewBudget(b.limits.OutputBytes, func() { stop(life.Passed(sandbox.LimitOutput)) })
	outSieve, errSieve := output.NewSieve(budget.Into(&stdout), cmd.Keep), output.NewSieve(budget.Into(&stderr), cmd.Keep)
	l := launch{args: cmd.Args, env: cmd.Env, dir: cmd.Dir, stdin: cmd.Stdin, stdout: outSieve, stderr: errSieve, group: group, yields: cmd.Yields}
	if b.gateway != nil {
		l.network = b.gateway.network
	}
	var processes []*process
	stopService, serviceStatus := func() {}, 0
	if cmd.Service != nil {
		if l.network, err = b.provider.host.startAnchor(b.overlay, true, "true"); err != nil {
			return sandbox.Result{}, err
		}
		defer l.network.close()
		service, err := b.startService(ctx, cmd.Service, l, &served)
		if err != nil {
			return sandbox.Result{}, b.explain(fmt.Errorf("service: %w", err), served.String())
		}
		processes = append(processes, service)
		stopService = func() {
			service.kill()
			serviceStatus = service.wait()
		}
	}
	began := time.Now()
	command, err := b.start(l)
	if err != nil {
		errSieve.Flush()
		stopService()
		return sandbox.Result{}, b.explain(err, stderr.String())
	}
	b.provider.started.Store(true)
	timer := time.AfterFunc(cmp.Or(cmd.Timeout, b.limits.Time), func() { stop(life.Passed(sandbox.LimitTime)) })
	status := command.wait(func() { timer.Stop() }, b.watch(running, stop, append(processes, command), group))
	result := sandbox.Result{ExitCode: status, Duration: time.Since(began)}
	stopService()
	outSieve.Flush()
	errSieve.Flush()
	result.Stdout, result.Stderr, result.ServiceOutput = stdout.Bytes(), stderr.Bytes(), served.Bytes()

	switch {
	case ctx.Err() != nil:
		return sandbox.Result{}, context.Cause(ctx)
	case !isDir(b.dir + sandbox.ScratchDir):
		return sandbox.Result{}, sandbox.ErrDestroyed
	case status < 0 || serviceStatus < 0:
		return sandbox.Result{}, errors.New("bubblewrap was killed from outside the sandbox")
	}
	result = result.Stopped(cmp.Or(life.LimitOf(running), group.exceeded(), b.disk.check(nil, false)))
	if result.Exceeded == "" && status != 0 {
		if err := b.hostFault(result, began, shortages); err != nil {
			return sandbox.Result{}, err
		}
	}
	return result, nil
}

// memoryShortages counts the processes that the kernel has killed for want of memory.
func memoryShortages() int64 {
	counters, _ := os.ReadFile("/proc/vmstat")
	return sumFields(counters, "oom_kill")
}

// hostFault returns an error if a command that kept to its limits may have failed because the
// machine ran short, which says nothing about the command.
func (b *box) hostFault(result sandbox.Result, began time.Time, shortagesBefore int64) error {
	says := func(word string) bool {
		return slices.ContainsFunc([][]byte{result.Stdout, result.Stderr, result.ServiceOutput}, func(printed []byte) bool { return bytes.Contains(printed, []byte(word)) })
	}
	// A compiler that runs out of room removes what it wrote, so its own word counts too.
	if b.disk.ranOut(began, fullMargin) || says("o space left on device") && b.disk.ranOut(began, 2<<30) {
		return errors.New("the disk that holds the sandbox is full")
	}
	if memoryShortages() > shortagesBefore && (result.ExitCode == 137 || says("signal: killed") || says("Killed") || says("SIGKILL")) {
		return errors.New("the machine ran out of memory and killed a process")
	}
	return nil
}

// startService starts a service on the loopback of the command that beside describes.
func (b *box) startService(ctx context.Context, service *sandbox.Service, beside launch, printed *bytes.Buffer) (*process, error) {
	hidden, above := service.Covers()
	var mounts []string
	// A mount point cannot be renamed, so the service cannot swap a hidden folder's parent.
	for _, dir := range above {
		mounts = append(mounts, "--bind", b.dir+dir, dir)
	}
	for _, dir := range hidden {
		_, within, _ := sandbox.Split(dir)
		if err := folder.Make(ctx, b.hostPath(sandbox.ScratchDir), within, b.provider.host.owner); err != nil {
			return nil, err
		}
		mounts = append(mounts, "--tmpfs", dir, "--remount-ro", dir)
	}
	return b.start(launch{
		args: service.Args, env: service.Env, dir: service.Dir, mounts: mounts, network: beside.network, group: beside.group,
		stdout: output.NewBudget(b.limits.OutputBytes, nil).Into(printed),
	})
}

// explain adds what bubblewrap said, and a remedy if no command has ever started here.
func (b *box) explain(err error, said string) error {
	if !errors.Is(err, errNotStarted) {
		return err
	}
	err = fmt.Errorf("%w: %s", err, text.Line(said, 500))
	if b.provider.started.Load() {
		return err
	}
	return &sandbox.Unavailable{Cause: err.Error(), Remedy: remedy(os.DirFS("/"), b.provider.host.bwrap)}
}
