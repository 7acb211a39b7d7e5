package sandboxtest

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/patchlane/patchlane/server/internal/sandbox"
)

const (
	victimSetting = "PATCHLANE_SANDBOXTEST_VICTIM"
	victimMark    = "PATCHLANE_SANDBOXTEST_MARK"
)

var lifeChecks = []check{
	{"LeavesNoProcessAfterExec", func(t *trial) {
		box := t.create(sandbox.Spec{Files: t.probe()})
		Output(t, box, "./probe linger /scratch/lock && ! ./probe lock /scratch/lock")
		Output(t, box, "./probe lock /scratch/lock")
	}},
	{"EndsWithItsContext", func(t *trial) {
		box := t.create(sandbox.Spec{Files: t.probe()})
		ctx, cancel := context.WithCancel(t.Context())
		ended := t.begin(ctx, box, "./probe linger /scratch/lock")
		cancel()
		if err := <-ended; !errors.Is(err, context.Canceled) {
			t.Errorf("a cancelled Exec gave %v", err)
		}
		Output(t, box, "./probe lock /scratch/lock")
	}},
	{"DestroyEndsEverything", func(t *trial) {
		box := t.create(sandbox.Spec{})
		ended := t.begin(t.Context(), box, "true")
		t.must(box.Destroy(t.Context()))
		t.wantGone(box)
		if <-ended == nil {
			t.Errorf("a command that Destroy cut short gave a result")
		}
		t.must(box.Destroy(t.Context()))
	}},
	{"RemoveEndsEverything", func(t *trial) {
		box := t.create(sandbox.Spec{})
		ended := t.begin(t.Context(), box, "true")
		t.must(t.provider.Remove(t.Context(), box.Info().ID))
		t.wantGone(box)
		if <-ended == nil {
			t.Errorf("a command that Remove cut short gave a result")
		}
		for _, id := range []string{box.Info().ID, sandbox.NewID(), "", ".."} {
			t.must(t.provider.Remove(t.Context(), id))
		}
	}},
	{"SweepsWhatAKilledOwnerLeft", func(t *trial) {
		sweeping.Lock()
		defer sweeping.Unlock()
		ours := t.create(sandbox.Spec{})
		id, _, kill := t.startVictim()
		swept, err := t.provider.Sweep(t.Context())
		t.must(err)
		if slices.Contains(swept, id) {
			t.Fatalf("Sweep took the sandbox of a living process")
		}
		kill()
		t.eventually("Sweep names "+id, func() bool {
			swept, err := t.provider.Sweep(t.Context())
			t.must(err)
			return slices.Contains(swept, id)
		})
		Output(t, ours, "true")
	}},
	{"CommandsDieWithTheirOwner", func(t *trial) {
		sweeping.Lock()
		defer sweeping.Unlock()
		id, mark, kill := t.startVictim()
		t.eventually("the command shows among this machine's processes", func() bool { return isRunning(mark) })
		kill()
		t.eventually("the command is gone", func() bool { return !isRunning(mark) })
		t.must(t.provider.Remove(t.Context(), id))
	}},
}

// begin runs a script, and returns while its command is still running.
func (t *trial) begin(ctx context.Context, box sandbox.Sandbox, script string, args ...string) <-chan error {
	ended := make(chan error, 1)
	go func() {
		_, err := box.Exec(ctx, Shell(script+"; touch /scratch/begun; sleep 3600; true", args...))
		ended <- err
	}()
	t.eventually("the command begins", func() bool { return box.Get(ctx, "/scratch/begun", io.Discard) == nil })
	return ended
}

func (t *trial) wantGone(box sandbox.Sandbox) {
	t.Helper()
	_, execErr := box.Exec(t.Context(), Shell("true"))
	putErr, getErr := box.Put(t.Context(), "/work", Files{"a": ""}.Tar()), box.Get(t.Context(), "/work", io.Discard)
	if execErr == nil || putErr == nil || getErr == nil {
		t.Fatalf("the sandbox still answers: Exec %v, Put %v, Get %v", execErr, putErr, getErr)
	}
}

// startVictim starts a process that owns a sandbox, in which a command with mark among its words runs.
func (t *trial) startVictim() (id, mark string, kill func()) {
	mark = rand.Text()
	victim := exec.Command(os.Args[0])
	victim.Env, victim.Stderr = append(os.Environ(), victimSetting+"="+t.setting, victimMark+"="+mark), os.Stderr
	stdout, err := victim.StdoutPipe()
	t.must(err)
	t.must(victim.Start())
	kill = func() {
		_ = victim.Process.Kill()
		_ = victim.Wait()
	}
	t.Cleanup(kill)
	_, err = fmt.Fscanln(stdout, &id)
	t.must(err)
	return id, mark, kill
}

func beVictim(open func(string) (sandbox.Provider, error), setting string) {
	ctx := context.Background()
	provider, err := open(setting)
	if err != nil {
		panic(err)
	}
	box, err := provider.Create(ctx, sandbox.Spec{})
	if err != nil {
		panic(err)
	}
	go func() {
		for box.Get(ctx, "/scratch/begun", io.Discard) != nil {
			time.Sleep(10 * time.Millisecond)
		}
		fmt.Println(box.Info().ID)
	}()
	cmd := Shell("touch /scratch/begun; sleep 300; true", os.Getenv(victimMark))
	cmd.Timeout = 4 * patience
	_, err = box.Exec(ctx, cmd)
	panic(fmt.Sprint("the victim was not killed: ", err))
}

func isRunning(mark string) bool {
	lines, _ := filepath.Glob("/proc/[0-9]*/cmdline")
	return slices.ContainsFunc(lines, func(path string) bool {
		line, _ := os.ReadFile(path)
		return bytes.Contains(line, []byte(mark))
	})
}

// sweeping keeps one check's Sweep from doing what another expects to happen unaided.
var sweeping sync.Mutex
