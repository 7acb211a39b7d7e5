package container

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	api "github.com/moby/moby/api/types/container"
	"github.com/moby/moby/client"

	"github.com/patchlane/patchlane/internal/text"
	"github.com/patchlane/patchlane/server/internal/sandbox"
	"github.com/patchlane/patchlane/server/internal/sandbox/internal/life"
	"github.com/patchlane/patchlane/server/internal/sandbox/internal/output"
)

// Exec implements sandbox.Sandbox.
func (b *box) Exec(ctx context.Context, cmd sandbox.Command) (result sandbox.Result, err error) {
	if err := cmd.Check(); err != nil {
		return result, err
	}
	err = b.life.Do(ctx, func(ctx context.Context) (err error) {
		result, err = b.exec(ctx, cmd)
		return err
	})
	return result, err
}

func (b *box) exec(ctx context.Context, cmd sandbox.Command) (result sandbox.Result, err error) {
	running, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	var service *run
	if cmd.Service != nil {
		if service, err = b.startService(ctx, cmd.Service); err != nil {
			return result, fmt.Errorf("service: %w", err)
		}
		defer func() {
			err = errors.Join(err, b.finish(ctx, service.attached))
			var limit sandbox.Limit
			result.ServiceOutput, limit = service.unframed()
			result = result.Stopped(cmp.Or(result.Exceeded, limit))
		}()
	}
	budget := output.NewBudget(b.limits.OutputBytes+framing, func() { stop(life.Passed(sandbox.LimitOutput)) })
	command, err := b.start(ctx, supervisor, cmd, budget, func(options client.ContainerCreateOptions) {
		if service != nil {
			options.Config.Hostname, options.HostConfig.NetworkMode = "", api.NetworkMode("container:"+service.name)
			options.HostConfig.ExtraHosts = nil // It has the service's.
		}
	})
	if err != nil {
		return result, err
	}
	began := time.Now()
	defer time.AfterFunc(cmp.Or(cmd.Timeout, b.limits.Time), func() { stop(life.Passed(sandbox.LimitTime)) }).Stop()
	result.ExitCode, err = b.await(running, stop, command)
	result.Duration = time.Since(began)
	limit := life.LimitOf(running)
	if err = errors.Join(err, b.finish(ctx, command.attached)); err != nil {
		return result, err
	}
	used, err := b.usage(ctx)
	if err != nil {
		return result, err
	}
	stdout, hit := command.unframed()
	var cut sandbox.Limit
	result.Stdout, result.Stderr, cut = output.Fit(stdout, command.stderr.Bytes(), b.limits.OutputBytes)
	if limit = cmp.Or(limit, hit, cut); limit == "" && used > b.limits.DiskBytes {
		limit = sandbox.LimitDisk
	}
	return result.Stopped(limit), nil
}

// startService keeps the service's container, and so the loopback, even if the service exits.
func (b *box) startService(ctx context.Context, service *sandbox.Service) (*run, error) {
	hidden, above := service.Covers()
	for _, dir := range hidden {
		if err := b.files.Put(ctx, dir, strings.NewReader("")); err != nil {
			return nil, err
		}
	}
	// The service must not swap a hidden folder's parent. It cannot rename what root owns in a
	// sticky folder of root's, and can still write there.
	if len(above) > 0 {
		dirs := text.ShellWords(append(above, sandbox.ScratchDir)...)
		if err := b.runInKeeper(ctx, "chown -h 0:0 "+dirs+" && chmod 1777 "+dirs, nil, nil); err != nil {
			return nil, err
		}
	}
	script := strings.Replace(supervisor, "exit $status", "read -r _ <&3", 1)
	cmd := sandbox.Command{Args: append([]string{"/bin/sh", "-c", `exec "$@" 2>&1`, "sandbox"}, service.Args...), Dir: service.Dir, Env: service.Env}
	return b.start(ctx, script, cmd, output.NewBudget(b.limits.OutputBytes, nil), func(options client.ContainerCreateOptions) {
		// Not a tmpfs: Podman would fill it with what it covers.
		for _, dir := range hidden {
			options.HostConfig.Mounts = append(options.HostConfig.Mounts, volume("", dir))
		}
	})
}

// await returns the command's status. It watches the disk, and gives up when running ends.
func (b *box) await(running context.Context, stop context.CancelCauseFunc, command *run) (int, error) {
	for pause := 500 * time.Millisecond; ; {
		select {
		case <-running.Done():
			if life.LimitOf(running) == "" {
				return 0, context.Cause(running)
			}
			return 137, nil
		case <-command.ended:
			return b.status(context.WithoutCancel(running), command)
		case <-time.After(pause):
		}
		began := time.Now()
		if used, err := b.usage(running); err != nil {
			stop(err)
		} else if used > b.limits.DiskBytes {
			stop(life.Passed(sandbox.LimitDisk))
		}
		pause = max(500*time.Millisecond, 10*time.Since(began))
	}
}

// status trusts the engine's word only if the output was read to the supervisor's last mark.
func (b *box) status(ctx context.Context, command *run) (int, error) {
	ctx, cancel := context.WithTimeout(ctx, cleanUpTime)
	defer cancel()
	if command.failed != nil {
		return 0, fmt.Errorf("reading the command's output: %w", command.failed)
	}
	command.flush()
	for {
		found, err := b.provider.engine.ContainerInspect(ctx, command.name, client.ContainerInspectOptions{})
		if err != nil {
			return 0, err
		}
		switch state := found.Container.State; {
		case state.Running:
			time.Sleep(10 * time.Millisecond)
		case bytes.Contains(command.tail(), []byte(command.mark)), int64(command.stdout.Len()+command.stderr.Len()) > b.limits.OutputBytes:
			return state.ExitCode, nil
		case state.OOMKilled:
			command.stdout.WriteString(command.mark + string(sandbox.LimitMemory))
			return state.ExitCode, nil
		default:
			return 0, errors.New("the command's container was stopped from outside")
		}
	}
}
