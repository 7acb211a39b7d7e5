package daytona

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"math"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/patchlane/patchlane/internal/text"
	"github.com/patchlane/patchlane/server/internal/sandbox"
	"github.com/patchlane/patchlane/server/internal/sandbox/internal/output"
	"github.com/patchlane/patchlane/server/internal/sandbox/internal/remote"
	"github.com/patchlane/patchlane/server/internal/sandbox/internal/shell"
)

//go:embed supervisor.sh
var supervisor string

// Exec implements sandbox.Sandbox.
func (b *box) Exec(ctx context.Context, cmd sandbox.Command) (result sandbox.Result, err error) {
	if err := cmd.Check(); err != nil {
		return result, err
	}
	timeout := cmp.Or(cmd.Timeout, b.limits.Time)
	report, err := remote.Spool()
	if err != nil {
		return result, err
	}
	defer report.Close()
	err = b.life.Do(ctx, func(ctx context.Context) error {
		if cmd.Service != nil {
			for _, dir := range cmd.Service.Hidden {
				if err := b.files.Put(ctx, dir, strings.NewReader("")); err != nil {
					return err
				}
			}
		}
		err := b.toolbox.run(ctx, call{
			script: b.script(cmd, timeout), timeout: timeout, stoppable: true,
			input:  io.NewSectionReader(bytes.NewReader(cmd.Stdin), 0, int64(len(cmd.Stdin))),
			output: output.NewBudget(3*b.maxPrinted(cmd)+1000, nil).Into(report),
		})
		return cmp.Or(err, context.Cause(ctx))
	})
	if err != nil {
		return result, fmt.Errorf("running a command on Daytona: %w", err)
	}
	return b.readReport(bufio.NewReader(io.NewSectionReader(report, 0, math.MaxInt64)), cmd.Keep)
}

// maxPrinted is how much a command may print. Keep is applied only here, so the machine stores it all, twice.
func (b *box) maxPrinted(cmd sandbox.Command) int64 {
	if cmd.Keep == nil {
		return b.limits.OutputBytes
	}
	return max(b.limits.OutputBytes, b.limits.DiskBytes/16)
}

// script returns the supervisor with the lines that it expects before it.
func (b *box) script(cmd sandbox.Command, timeout time.Duration) string {
	counted := "work scratch tmp shm"
	if b.building != "" {
		counted += " snapshot/" + b.building
	}
	script := fmt.Sprintf("max_time=%d max_output=%d max_memory=%d max_disk=%d max_processes=%d counted=%s has_service=%t\n",
		timeout.Milliseconds()/10, b.maxPrinted(cmd), b.limits.MemoryBytes>>10, b.limits.DiskBytes>>10, b.limits.Processes, text.ShellWords(counted), cmd.Service != nil)
	var network []string
	if cmd.Service == nil && !b.online {
		network = []string{"--unshare-net"}
	}
	script += b.runner("run_command", cmd.Args, cmd.Dir, cmd.Env, network)
	if cmd.Service == nil {
		return "export PATH=" + shell.SystemPath + "\n" + script + supervisor
	}
	hidden, above := cmd.Service.Covers()
	var mounts []string
	for _, dir := range above {
		mounts = append(mounts, "--bind", base+dir, dir)
	}
	for _, dir := range hidden {
		mounts = append(mounts, "--tmpfs", dir, "--remount-ro", dir)
	}
	script += b.runner("run_service", cmd.Service.Args, cmd.Service.Dir, cmd.Service.Env, mounts)
	// The supervisor itself moves to the loopback that the two will share.
	return "export PATH=" + shell.SystemPath + "\nexec bwrap --cap-add ALL --unshare-net --dev-bind / / --die-with-parent /bin/sh -c " + text.ShellWords(script+supervisor)
}

// runner defines a shell function that runs a program under bubblewrap, with no privilege. It
// reports the first process on descriptor 3, and that the program is about to run on 4.
func (b *box) runner(name string, args []string, dir string, env, extra []string) string {
	id := strconv.Itoa(shell.GuestID)
	bwrap := slices.Concat(b.view, []string{"--ro-bind", base + sandbox.SnapshotDir, sandbox.SnapshotDir, "--ro-bind", base + "/image-env", "/run/image-env"}, extra)
	if b.building != "" {
		building := path.Join(sandbox.SnapshotDir, b.building)
		bwrap = append(bwrap, "--bind", base+building, building)
	}
	start := ". /run/image-env\n" + shell.Enter(dir, env) + "echo 1000 >/proc/self/oom_score_adj\necho >&4\nexec \"$@\" 4>&-"
	bwrap = append(bwrap, "--remount-ro", "/", "--cap-drop", "ALL", "--cap-add", "CAP_SETFCAP", "--info-fd", "3", "--")
	// Once /proc is mounted, a second bubblewrap makes the user namespace. Mapping root takes CAP_SETFCAP.
	bwrap = append(bwrap, "bwrap", "--unshare-user", "--uid", id, "--gid", id, "--cap-drop", "ALL", "--dev-bind", "/", "/", "--", "/bin/sh", "-c", start, "sandbox")
	return fmt.Sprintf("%s() { env -i PATH=$PATH bwrap %s; }\n", name, text.ShellWords(append(bwrap, args...)...))
}

func (b *box) readReport(report *bufio.Reader, keep func([]byte) bool) (result sandbox.Result, err error) {
	var limit sandbox.Limit
	var hundredths int
	var sizes [3]int64
	var printed [3]bytes.Buffer
	_, err = fmt.Fscanln(report, &result.ExitCode, &limit, &hundredths, &sizes[0], &sizes[1], &sizes[2])
	for i := 0; err == nil && i < len(sizes); i++ {
		// One byte more than the limit shows that it was passed.
		sieve := output.NewSieve(output.NewBudget(b.limits.OutputBytes+1, nil).Into(&printed[i]), keep)
		_, err = io.CopyN(sieve, report, sizes[i])
		sieve.Flush()
	}
	if _, ended := report.ReadByte(); err != nil || ended == nil {
		return sandbox.Result{}, errors.New("the command's report came back from Daytona damaged")
	}
	if limit == "none" {
		limit = ""
	}
	var cut sandbox.Limit
	result.Stdout, result.Stderr, cut = output.Fit(printed[0].Bytes(), printed[1].Bytes(), b.limits.OutputBytes)
	result.ServiceOutput, result.Duration = printed[2].Bytes(), time.Duration(hundredths)*10*time.Millisecond
	return result.Stopped(cmp.Or(limit, cut)), nil
}
