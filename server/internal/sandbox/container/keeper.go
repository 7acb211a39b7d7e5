package container

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"path"
	"sync"
	"time"

	"github.com/moby/moby/api/pkg/stdcopy"
	"github.com/moby/moby/api/types/mount"
	"github.com/moby/moby/client"

	"github.com/patchlane/patchlane/internal/text"
	"github.com/patchlane/patchlane/server/internal/sandbox"
	"github.com/patchlane/patchlane/server/internal/sandbox/internal/output"
	"github.com/patchlane/patchlane/server/internal/sandbox/internal/remote"
	"github.com/patchlane/patchlane/server/internal/sandbox/internal/shell"
)

// keeperScript names the commands' user, and hands over the writable folders, which are its arguments. Then it answers each line
// of input with the KiB that they take, and ends with that input.
const keeperScript = `export PATH=` + shell.SystemPath + `
for tool in cat dd du head sleep tar; do command -v $tool >/dev/null || { echo "the image has no $tool" >&2; exit 1; }; done
{ echo '` + shell.GuestPasswd + `' >>/etc/passwd; echo '` + shell.GuestGroup + `' >>/etc/group; } 2>/dev/null
mkdir -p ` + sandbox.HomeDir + ` && chown 65530:65530 ` + sandbox.HomeDir + ` "$@" || exit
while read -r _; do
	chmod u+rwx "$@"
	du -sk "$@" 2>/dev/null | { total=0; while read -r size _; do total=$((total + size)); done; echo $total; }
done`

func (b *box) startKeeper(ctx context.Context, snapshots []sandbox.Snapshot, build *building) (err error) {
	var mounts []mount.Mount
	for _, dir := range sandbox.WritableDirs {
		mounts = append(mounts, volume("", dir))
	}
	if build != nil {
		b.image, mounts = build.image, append(mounts, build.mounts...)
	}
	var writable []string
	for _, m := range mounts {
		writable = append(writable, m.Target)
	}
	// A copy of the image's, which only the keeper can write. Docker would leave the commands' user without a name.
	// Podman names it, and may cover these files with its own.
	mounts = append(mounts, mount.Mount{Type: mount.TypeVolume, Target: "/etc"})
	for _, snapshot := range snapshots {
		entry, m, err := b.provider.snapshots.Use(ctx, snapshot)
		if err != nil {
			return err
		}
		b.held = append(b.held, entry)
		if build == nil {
			b.image = m.Detail.Image
		}
		layer := volume(m.Detail.Volume, path.Join(sandbox.SnapshotDir, m.Name))
		layer.ReadOnly = true
		mounts = append(mounts, layer)
	}
	if b.image.ID == "" {
		if b.image, err = b.provider.findImage(ctx, remote.Image(sandbox.Recipe{}, "", b.provider.image), nil); err != nil {
			return err
		}
	}
	options := b.describe(keeperScript, writable...)
	options.Name, options.Config.User = keeperName(b.id), "0:0"
	options.HostConfig.Mounts, options.HostConfig.CapAdd = mounts, []string{"CHOWN", "DAC_OVERRIDE", "FOWNER"}
	answers, answering := io.Pipe()
	var said bytes.Buffer
	keeper, err := b.launch(ctx, options, answering, &said)
	if err != nil {
		return fmt.Errorf("starting a container of %s: %w", b.image.Name, err)
	}
	go func() {
		select {
		case <-keeper.ended:
		case <-b.life.Ended():
		}
		_ = answering.CloseWithError(sandbox.ErrDestroyed)
	}()
	b.keeper, b.answers = keeper, bufio.NewReader(answers)
	if _, err := b.usage(ctx); err != nil {
		keeper.stream.Close()
		<-keeper.ended
		return fmt.Errorf("the image %s cannot be a sandbox: %s: %w", b.image.Name, text.Line(said.String(), 300), err)
	}
	found, err := b.provider.engine.ContainerInspect(ctx, keeper.name, client.ContainerInspectOptions{})
	for _, mounted := range found.Container.Mounts {
		if mounted.Destination == sandbox.TempDir {
			b.tempVolume = mounted.Name
		}
	}
	return err
}

// volume has a name of the engine's choosing if it is given none, and then goes with the keeper.
func volume(name, target string) mount.Mount {
	return mount.Mount{Type: mount.TypeVolume, Source: name, Target: target, VolumeOptions: &mount.VolumeOptions{NoCopy: true}}
}

// usage asks the keeper how many bytes the sandbox takes. It also unlocks the writable folders.
func (b *box) usage(ctx context.Context) (int64, error) {
	b.asking.Lock()
	defer b.asking.Unlock()
	if ctx.Err() != nil {
		return 0, context.Cause(ctx)
	}
	// A keeper that does not answer is lost, and the sandbox with it.
	defer time.AfterFunc(cleanUpTime, b.keeper.stream.Close).Stop()
	var kibibytes int64
	_, _ = b.keeper.stream.Conn.Write([]byte("\n")) // If this fails, so does the answer.
	_, err := fmt.Fscanln(b.answers, &kibibytes)
	return kibibytes << 10, err
}

// runInKeeper implements remote.Files.Run.
func (b *box) runInKeeper(ctx context.Context, script string, stdin io.Reader, stdout io.Writer) error {
	engine := b.provider.engine
	created, err := engine.ExecCreate(ctx, keeperName(b.id), client.ExecCreateOptions{
		Cmd:         []string{"env", "-i", "PATH=" + shell.SystemPath, "sh", "-c", script},
		AttachStdin: stdin != nil, AttachStdout: true, AttachStderr: true,
	})
	if err != nil {
		return b.provider.explain(err)
	}
	stream, err := engine.ExecAttach(ctx, created.ID, client.ExecAttachOptions{})
	if err != nil {
		return err
	}
	var sending sync.WaitGroup
	defer sending.Wait()
	defer stream.Close()
	defer context.AfterFunc(ctx, stream.Close)()
	if stdin != nil {
		sending.Go(func() {
			_, _ = io.Copy(stream.Conn, stdin) // A short input makes the script fail.
			_ = stream.CloseWrite()
		})
	}
	if stdout == nil {
		stdout = io.Discard
	}
	var said bytes.Buffer
	if _, err := stdcopy.StdCopy(stdout, output.NewBudget(1000, nil).Into(&said), stream.Reader); err != nil {
		return err
	}
	for {
		switch state, err := engine.ExecInspect(ctx, created.ID, client.ExecInspectOptions{}); {
		case err != nil:
			return err
		case state.Running:
			time.Sleep(5 * time.Millisecond)
		case state.ExitCode != 0:
			return &remote.Exit{Status: state.ExitCode, Said: text.Line(said.String(), 300)}
		default:
			return nil
		}
	}
}
