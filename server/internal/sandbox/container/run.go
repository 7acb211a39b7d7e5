package container

import (
	"bytes"
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"time"

	"github.com/moby/moby/api/types/mount"
	"github.com/moby/moby/client"

	"github.com/patchlane/patchlane/internal/text"
	"github.com/patchlane/patchlane/server/internal/sandbox"
	"github.com/patchlane/patchlane/server/internal/sandbox/internal/output"
	"github.com/patchlane/patchlane/server/internal/sandbox/internal/shell"
)

// supervisor is a command's first process. Its input starts with the command's variables and input,
// which the engine would otherwise record, and its end means that Patchlane has died. It frames the
// command's output with one byte before, and after with the mark and the limits that were hit, which
// it reads without forking.
const supervisor = `export PATH=` + shell.SystemPath + `
mark=$1 start=$(dd bs=$2 count=1 iflag=fullblock 2>/dev/null) input=/dev/null
if [ $3 != 0 ]; then input=/dev/shm/.input; head -c $3 >$input || exit; fi
shift 3
exec 3<&0 4>&2 <$input 2>/dev/null
rm -f /dev/shm/.input
{ while read -r _; do :; done <&3; kill -9 -1; } >/dev/null 4>&- &
(exec 2>&4 3<&- 4>&-; eval "$start"; printf +; exec "$@")
status=$? hit=
kill -9 -1
for file in memory.events memory/memory.oom_control pids.events pids/pids.events; do
	while read -r name count; do
		case $file:$name:$count in *:0) ;; memory*:oom_kill:*) hit=memory ;; pids*:max:*) hit=${hit:-processes} ;; esac
	done </sys/fs/cgroup/$file
done
printf %s "$mark$hit"
exit $status`

// framing is the most that the supervisor adds to a command's output.
const framing = 64

// run is a command or a service in its container.
type run struct {
	*attached
	mark           string
	stdout, stderr bytes.Buffer
	sieves         [2]*output.Sieve
	// first takes the first byte of the output, which is "+" when the program is about to run.
	first chan byte
	began bool
}

// start returns once the command's program is about to run.
func (b *box) start(ctx context.Context, script string, cmd sandbox.Command, budget *output.Budget, adjust func(client.ContainerCreateOptions)) (*run, error) {
	r := &run{mark: rand.Text(), first: make(chan byte, 1)}
	r.sieves = [2]*output.Sieve{output.NewSieve(budget.Into(&r.stdout), cmd.Keep), output.NewSieve(budget.Into(&r.stderr), cmd.Keep)}
	enter := shell.Enter(cmd.Dir, slices.Concat(b.image.Env, cmd.Env))
	options := b.describe(script, append([]string{r.mark, fmt.Sprint(len(enter)), fmt.Sprint(len(cmd.Stdin))}, cmd.Args...)...)
	options.Config.User = fmt.Sprintf("%d:%[1]d", shell.GuestID)
	host := options.HostConfig
	host.VolumesFrom = []string{keeperName(b.id)}
	// Podman gives a read-only container a /tmp of its own, unless it is told by name which to use.
	host.Mounts = []mount.Mount{volume(b.tempVolume, sandbox.TempDir)}
	host.Memory, host.MemorySwap, host.PidsLimit = b.limits.MemoryBytes, b.limits.MemoryBytes, new(int64(b.limits.Processes))
	host.ShmSize = min(b.limits.DiskBytes, b.limits.MemoryBytes) + int64(len(cmd.Stdin))
	if b.network != "" {
		options.Config.Hostname, host.NetworkMode = "", b.network
	}
	adjust(options)
	var err error
	if r.attached, err = b.launch(ctx, options, r, r.sieves[1]); err != nil {
		return nil, err
	}
	go func() { _, _ = r.stream.Conn.Write(append([]byte(enter), cmd.Stdin...)) }()
	var first byte
	select {
	case first = <-r.first:
	case <-r.ended:
	case <-ctx.Done():
	case <-time.After(cleanUpTime):
	}
	if len(r.first) > 0 {
		first = <-r.first
	}
	if first != '+' {
		_ = b.finish(ctx, r.attached)
		r.flush()
		return nil, fmt.Errorf("the command did not start: %s", text.Line(r.stderr.String(), 300))
	}
	return r, nil
}

// Write takes the container's standard output.
func (r *run) Write(p []byte) (int, error) {
	printed := p
	if !r.began && len(p) > 0 {
		r.first <- p[0]
		r.began, printed = true, p[1:]
	}
	_, err := r.sieves[0].Write(printed)
	return len(p), err
}

// flush completes stdout and stderr, once the output has ended.
func (r *run) flush() {
	r.sieves[0].Flush()
	r.sieves[1].Flush()
}

func (r *run) tail() []byte { return r.stdout.Bytes()[max(0, r.stdout.Len()-framing):] }

// unframed returns what the program itself printed, and the limit that the supervisor named.
func (r *run) unframed() ([]byte, sandbox.Limit) {
	r.flush()
	printed := r.stdout.Bytes()
	_, after, found := bytes.Cut(r.tail(), []byte(r.mark))
	if !found {
		return printed, ""
	}
	printed = printed[:len(printed)-len(r.mark)-len(after)]
	if limit := sandbox.Limit(after); limit == sandbox.LimitMemory || limit == sandbox.LimitProcesses {
		return printed, limit
	}
	return printed, ""
}
