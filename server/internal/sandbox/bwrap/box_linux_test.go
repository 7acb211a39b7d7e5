package bwrap

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"testing/fstest"
	"time"

	"golang.org/x/sys/unix"

	"github.com/patchlane/patchlane/server/internal/sandbox"
	"github.com/patchlane/patchlane/server/internal/sandbox/sandboxtest"
)

func TestPutAndGetStayInsideWhileACommandSwapsLinks(t *testing.T) {
	t.Parallel()
	outside := tempDir(t)
	must(t, errors.Join(os.WriteFile(outside+"/file", []byte("outside"), 0o666), os.Chmod(outside, 0o777)))
	box := sandboxtest.Create(t, newProvider(t), sandbox.Spec{})
	ended := make(chan error, 1)
	go func() {
		_, err := box.Exec(t.Context(), sandboxtest.Shell(`for i in $(seq 60); do
			mkdir d; mv -T d gone; ln -s $1 d; rm -r d gone; mkfifo d; rm -r d; mkdir d; ln -sf $1/file d/file; mkfifo d/f; mv d/f d/file; rm -r d
		done`, outside))
		ended <- err
	}()
	for len(ended) == 0 {
		// Either may fail, as the files change under it.
		_ = box.Put(t.Context(), "/work", sandboxtest.Files{"d/file": "inside"}.Tar())
		if got, _ := sandboxtest.Get(t.Context(), box, "/work"); got["d/file"] == "outside" {
			t.Fatal("Get read the host's file")
		}
	}
	must(t, <-ended)
	if content, _ := os.ReadFile(outside + "/file"); string(content) != "outside" {
		t.Errorf("the host's file now holds %q", content)
	}
}

func TestHiddenDiskUseCounts(t *testing.T) {
	t.Parallel()
	provider := newProvider(t)
	for name, script := range map[string]string{
		"in a locked folder":  `mkdir d; exec 3>d/f; chmod 0 d; head -c 9000000 /dev/zero >&3; sleep 3600`,
		"with no name":        `exec 3>f; rm f; head -c 9000000 /dev/zero >&3; sleep 3600`,
		"nested beyond sight": `for i in 1 2 3; do p=$(printf 'd/%.0s' $(seq 100)); mkdir -p $p; cd $p; done; chmod 0 /work/d; sleep 3600`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			box := sandboxtest.Create(t, provider, sandbox.Spec{Limits: sandbox.Limits{DiskBytes: 8 << 20}})
			if result, err := box.Exec(t.Context(), sandboxtest.Shell(script)); err != nil || result.Exceeded != sandbox.LimitDisk {
				t.Errorf("%+v, %v", result, err)
			}
		})
	}
}

func TestACommandGetsNoWayBackToPrivilege(t *testing.T) {
	inherited, err := syscall.Open(os.Args[0], syscall.O_RDONLY, 0)
	must(t, err)
	defer syscall.Close(inherited)
	high, err := unix.FcntlInt(uintptr(inherited), unix.F_DUPFD, 100)
	must(t, err)
	defer syscall.Close(high)
	box := sandboxtest.Create(t, newProvider(t), sandbox.Spec{})
	if got := sandboxtest.Output(t, box, `unshare --user true 2>/dev/null && echo unshared; ls /proc/$$/fd`); got != "0\n1\n2\n" {
		t.Errorf("got %q", got)
	}
	// The loader names each program that it is asked to load a library into.
	result, err := box.Exec(t.Context(), sandbox.Command{Args: []string{"true"}, Env: []string{"LD_PRELOAD=/work/none.so"}})
	if must(t, err); strings.Count(string(result.Stderr), "none.so") > 1 {
		t.Errorf("the command's variables reached a program before it: %s", result.Stderr)
	}
}

func TestOverlaysGiveWhatACopyGives(t *testing.T) {
	t.Parallel()
	tree := sourceTree(largeTree)
	const script = `echo more >>part0/package0/file0.go; rm -r part0/package1; mv part0/package2 moved; mkdir part0/package1`
	var results []sandboxtest.Files
	for _, overlays := range []bool{false, true} {
		provider := newProvider(t)
		provider.noOverlays.Store(!overlays)
		box := sandboxtest.Create(t, provider, sandbox.Spec{Files: tree})
		cmd := sandboxtest.Shell(`until [ -e served ]; do sleep 0.01; done; ` + script)
		cmd.Service = &sandbox.Service{Args: []string{"touch", "served"}}
		_, err := box.Exec(t.Context(), cmd)
		must(t, err)
		files, err := sandboxtest.Get(t.Context(), box, "/work")
		must(t, err)
		results = append(results, files)
		t.Logf("asked for an overlay: %t; got one: %t", overlays, !provider.noOverlays.Load())
	}
	if len(results[0]) != largeTree-20+1 || !maps.Equal(results[0], results[1]) {
		t.Errorf("a copy has %d files, an overlay %d", len(results[0]), len(results[1]))
	}
}

func TestAKilledBubblewrapIsNoResult(t *testing.T) {
	t.Parallel()
	dir := tempDir(t)
	provider := newProvider(t)
	// The stand-in leaves its process id, and becomes bubblewrap.
	must(t, os.WriteFile(dir+"/bwrap", fmt.Appendf(nil, "#!/bin/sh\necho $$ >%s/pid; exec %s \"$@\"", dir, provider.host.bwrap), 0o755))
	provider.host.bwrap = dir + "/bwrap"
	box := sandboxtest.Create(t, provider, sandbox.Spec{})
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	go func() {
		for ctx.Err() == nil && box.Get(ctx, "/work/begun", io.Discard) != nil {
			time.Sleep(5 * time.Millisecond)
		}
		written, _ := os.ReadFile(dir + "/pid")
		if pid, err := strconv.Atoi(strings.TrimSpace(string(written))); err == nil && ctx.Err() == nil {
			_ = syscall.Kill(pid, syscall.SIGKILL)
		}
	}()
	if result, err := box.Exec(ctx, sandboxtest.Shell("touch begun; sleep 3600")); err == nil {
		t.Errorf("got the result %+v", result)
	}
}

func TestAFullHostDiskIsNoResult(t *testing.T) {
	// A small disk needs a mount namespace, so the test starts itself again in one.
	const small = "PATCHLANE_TEST_SMALL_DISK"
	dir := os.Getenv(small)
	if dir == "" {
		t.Parallel()
		dir = tempDir(t)
		args := []string{"--dev-bind", "/", "/", "--cap-add", "ALL", "--setenv", small, dir, "/bin/sh", "-c", `mount -t tmpfs -o size=16m none "$0" && exec "$@"`, dir, os.Args[0], "-test.run=" + t.Name()}
		if os.Geteuid() != 0 {
			args = append([]string{"--unshare-user", "--uid", "0"}, args...)
		}
		if said, err := exec.Command("bwrap", args...).CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s", err, said)
		}
		return
	}
	provider, err := New(Options{CacheDir: dir})
	must(t, err)
	box := sandboxtest.Create(t, provider, sandbox.Spec{})
	if result, err := box.Exec(t.Context(), sandboxtest.Shell("exit 1")); err != nil || result.ExitCode != 1 {
		t.Fatalf("a plain failure gave %+v, %v", result, err)
	}
	for _, script := range []string{"head -c 20000000 /dev/zero >big; rm big; exit 1", "head -c 20000000 /dev/zero >big 2>&-"} {
		if result, err := box.Exec(t.Context(), sandboxtest.Shell(script)); err == nil || !strings.Contains(err.Error(), "full") {
			t.Errorf("%s gave %+v, %v", script, result, err)
		}
	}
}

func TestRemediesFitTheMachine(t *testing.T) {
	on, off := &fstest.MapFile{Data: []byte("1\n")}, &fstest.MapFile{Data: []byte("0\n")}
	for want, machine := range map[string]fstest.MapFS{
		"profile bwrap /opt/bwrap flags=(unconfined)": {"proc/sys/kernel/apparmor_restrict_unprivileged_userns": on},
		"--security-opt seccomp=unconfined":           {".dockerenv": {}},
		"user.max_user_namespaces=15000":              {"proc/sys/user/max_user_namespaces": off},
		"unprivileged_userns_clone=1":                 {"proc/sys/kernel/unprivileged_userns_clone": off},
		"as an ordinary user":                         {"sys/kernel/security/apparmor/profiles": {Data: []byte("bwrap (enforce)\nunpriv_bwrap (enforce)\n")}},
		"needs bubblewrap":                            {"proc/sys/kernel/apparmor_restrict_unprivileged_userns": off},
	} {
		if got := remedy(machine, "/opt/bwrap"); !strings.Contains(got, want) {
			t.Errorf("want %q in:\n%s", want, got)
		}
	}
}

func TestACommandThatYieldsHasALowPriority(t *testing.T) {
	box := sandboxtest.Create(t, newProvider(t), sandbox.Spec{})
	result, err := box.Exec(t.Context(), sandbox.Command{Args: []string{"nice"}, Yields: true})
	if must(t, err); strings.TrimSpace(string(result.Stdout)) != strconv.Itoa(yieldingNice) {
		t.Errorf("its niceness is %s", result.Stdout)
	}
}
