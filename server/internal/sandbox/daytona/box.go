package daytona

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/patchlane/patchlane/internal/text"
	"github.com/patchlane/patchlane/server/internal/sandbox"
	"github.com/patchlane/patchlane/server/internal/sandbox/internal/cache"
	"github.com/patchlane/patchlane/server/internal/sandbox/internal/life"
	"github.com/patchlane/patchlane/server/internal/sandbox/internal/remote"
	"github.com/patchlane/patchlane/server/internal/sandbox/internal/shell"
)

// setUpScript makes the sandbox's folders, and lists the image's own with the targets of its links.
const setUpScript = `set -e
cd ` + base + `
mkdir -p work scratch/home tmp shm snapshot
echo '` + shell.GuestPasswd + `' >>/etc/passwd
echo '` + shell.GuestGroup + `' >>/etc/group
echo '127.0.0.1 sandbox' >>/etc/hosts
for dir in /*; do
	case $dir in /proc|/sys|/dev|/run|/root|/home|/lost+found|/tmp|/work|/scratch|/snapshot|` + base + `) continue ;; esac
	[ ! -d "$dir" ] || printf '%s\t%s\n' "$dir" "$(readlink "$dir")"
done`

// purpose is what a sandbox is opened for, beyond its Spec.
type purpose struct {
	image string
	// building names the snapshot that commands may write.
	building string
	online   bool
	progress func(string)
}

type box struct {
	purpose
	provider *Provider
	id       string
	limits   sandbox.Limits
	life     *life.Life
	claim    *cache.Lock
	held     cache.Held
	toolbox  *toolbox
	files    remote.Files
	// view holds the arguments of bubblewrap that show the image and the writable folders.
	view []string
}

func (p *Provider) open(ctx context.Context, spec sandbox.Spec, purpose purpose) (*box, error) {
	template, err := p.template(ctx, purpose.image, purpose.progress)
	if err != nil {
		return nil, err
	}
	b := &box{purpose: purpose, provider: p, id: sandbox.NewID(), limits: spec.Limits.Filled(), life: life.New()}
	// A machine that runs out takes Daytona's agent with it, so the limits stay below its size.
	b.limits.MemoryBytes = min(b.limits.MemoryBytes, int64(p.options.MemoryGiB)<<30-256<<20)
	b.limits.DiskBytes = min(b.limits.DiskBytes, int64(p.options.DiskGiB)<<30*3/4)
	b.files = remote.Files{Run: b.runOnFiles, Limit: b.limits.DiskBytes}
	if b.claim, err = p.claims.Claim(ctx, b.id); err != nil {
		return nil, err
	}
	if err := b.furnish(ctx, spec, template); err != nil {
		if b.Destroy(ctx) != nil {
			b.claim.Release() // For Sweep.
		}
		return nil, err
	}
	go b.keepAwake()
	return b, nil
}

func (b *box) furnish(ctx context.Context, spec sandbox.Spec, template string) error {
	m, err := b.provider.startMachine(ctx, b.id, spec.Role, template, b.online)
	if err != nil {
		return err
	}
	if err := checkAddress(m.ToolboxProxyURL); err != nil {
		return err
	}
	b.toolbox = &toolbox{client: b.provider.client, url: strings.TrimSuffix(m.ToolboxProxyURL, "/") + "/" + url.PathEscape(m.ID)}
	var listed strings.Builder
	script := setUpScript + "\nmkdir -p " + text.ShellWords(path.Join(base, sandbox.SnapshotDir, b.building))
	if err := b.toolbox.run(ctx, call{script: script, output: &listed, timeout: time.Minute}); err != nil {
		return fmt.Errorf("setting up the Daytona sandbox: %w", err)
	}
	for line := range strings.Lines(listed.String()) {
		if dir, target, _ := strings.Cut(strings.TrimSuffix(line, "\n"), "\t"); target != "" {
			b.view = append(b.view, "--symlink", target, dir)
		} else {
			b.view = append(b.view, "--ro-bind", dir, dir)
		}
	}
	// The machine's root makes these namespaces itself: Sysbox mounts no /proc in a nested user namespace.
	b.view = append(b.view, "--unshare-pid", "--unshare-ipc", "--unshare-uts", "--hostname", "sandbox", "--die-with-parent", "--new-session", "--chdir", "/",
		"--proc", "/proc", "--ro-bind", "/proc/sys", "/proc/sys", "--dev", "/dev", "--bind", base+"/shm", "/dev/shm", "--remount-ro", "/dev")
	for _, dir := range sandbox.WritableDirs {
		b.view = append(b.view, "--bind", base+dir, dir)
	}
	if err := b.runOnFiles(ctx, "true", nil, nil); isExit(err) {
		return &sandbox.Unavailable{Cause: "bubblewrap does not start on the Daytona machine: " + err.Error(), Remedy: "Use a Daytona runner whose machines can make namespaces."}
	} else if err != nil {
		return err
	}
	for _, snapshot := range spec.Snapshots {
		if err := b.attach(ctx, snapshot); err != nil {
			return err
		}
	}
	return b.files.Fill(ctx, spec.Files)
}

func isExit(err error) bool {
	_, ok := errors.AsType[*remote.Exit](err)
	return ok
}

// keepAwake tells Daytona that the sandbox is in use, which running commands alone do not.
func (b *box) keepAwake() {
	for {
		select {
		case <-b.life.Ended():
			return
		case <-time.After(idleMinutes * time.Minute / 3):
			_ = b.life.Do(context.Background(), func(ctx context.Context) error { return b.toolbox.execute(ctx, "true", 0) })
		}
	}
}

// runOnFiles implements remote.Files.Run.
func (b *box) runOnFiles(ctx context.Context, script string, stdin io.Reader, stdout io.Writer) error {
	var input *io.SectionReader
	if stdin != nil {
		spool, err := remote.Spool()
		if err != nil {
			return err
		}
		defer spool.Close()
		size, err := io.Copy(spool, stdin)
		if err != nil {
			return err
		}
		input = io.NewSectionReader(spool, 0, size)
	}
	return b.toolbox.run(ctx, b.onFiles(script, input, stdout))
}

// onFiles confines a script of ours to the sandbox's folders, in case a command plants a link.
func (b *box) onFiles(script string, input *io.SectionReader, output io.Writer) call {
	args := slices.Concat([]string{"bwrap"}, b.view, []string{
		"--bind", base + sandbox.SnapshotDir, sandbox.SnapshotDir, "--unshare-net",
		"--cap-drop", "ALL", "--cap-add", "CAP_DAC_OVERRIDE", "--cap-add", "CAP_FOWNER", "/bin/sh", "-c", script,
	})
	// ulimit counts blocks of 512 bytes, and keeps a sparse file from filling the disk on its way out.
	confined := fmt.Sprintf("ulimit -f %d\nexec env -i PATH=%s %s", 2*b.limits.DiskBytes/512, shell.SystemPath, text.ShellWords(args...))
	return call{script: confined, input: input, output: output, timeout: transferTime}
}

// Info implements sandbox.Sandbox.
func (b *box) Info() sandbox.Info {
	return sandbox.Info{
		ID: b.id, Backend: "daytona", Limits: b.limits.Describe("a watchdog"),
		Network: "private loopback only, on a machine whose network Daytona blocks",
	}
}

// Put implements sandbox.Sandbox.
func (b *box) Put(ctx context.Context, dir string, tar io.Reader) error {
	return b.life.Do(ctx, func(ctx context.Context) error { return b.files.Put(ctx, dir, tar) })
}

// Get implements sandbox.Sandbox.
func (b *box) Get(ctx context.Context, path string, tar io.Writer) error {
	return b.life.Do(ctx, func(ctx context.Context) error { return b.files.Get(ctx, path, tar) })
}

// List implements sandbox.Sandbox.
func (b *box) List(ctx context.Context, listing sandbox.Listing) (map[string]string, error) {
	return remote.List(ctx, b, listing)
}

// Destroy implements sandbox.Sandbox. It goes on for a while even if ctx has ended.
func (b *box) Destroy(ctx context.Context) error {
	return b.life.End(func() error {
		b.held.Release()
		if err := b.provider.Remove(context.WithoutCancel(ctx), b.id); err != nil {
			return err
		}
		b.claim.Release()
		return nil
	})
}
