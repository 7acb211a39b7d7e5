package bwrap

import (
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/patchlane/patchlane/server/internal/sandbox"
	"github.com/patchlane/patchlane/server/internal/sandbox/internal/folder"
	"github.com/patchlane/patchlane/server/internal/sandbox/sandboxtest"
)

// open takes another bubblewrap, or a cgroup, from the environment.
func open(cacheDir string) (sandbox.Provider, error) {
	return New(Options{CacheDir: cacheDir, Program: os.Getenv("PATCHLANE_TEST_BWRAP"), Cgroup: os.Getenv("PATCHLANE_TEST_CGROUP")})
}

func TestMain(m *testing.M) {
	sandboxtest.Main(open)
	m.Run()
}

// tempDir can be removed even when a snapshot in it is read-only.
func tempDir(t testing.TB) string {
	dir, err := os.MkdirTemp("", "bwrap")
	must(t, err)
	t.Cleanup(func() { must(t, folder.Remove(dir)) })
	return dir
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newProvider(t testing.TB) *Provider {
	provider, err := open(tempDir(t))
	must(t, err)
	return provider.(*Provider)
}

func TestConformance(t *testing.T) {
	t.Parallel()
	sandboxtest.Run(t, sandboxtest.Backend{Open: open, Setting: tempDir(t)})
}

// Root and an ordinary user take different paths, so root runs the package's tests as both.
func TestAsOrdinaryUser(t *testing.T) {
	if os.Geteuid() != 0 {
		return
	}
	t.Parallel()
	const user = 65529
	home := tempDir(t)
	self, err := os.ReadFile(os.Args[0])
	must(t, err)
	program := filepath.Join(home, "ordinary.test")
	// No fork may hold the file open for writing when it is run.
	syscall.ForkLock.RLock()
	err = os.WriteFile(program, self, 0o755)
	syscall.ForkLock.RUnlock()
	must(t, err)
	must(t, os.Chown(home, user, user))
	cmd := exec.CommandContext(t.Context(), program, "-test.skip=^TestHost")
	cmd.Dir, cmd.Env = home, append(os.Environ(), "HOME="+home, "TMPDIR="+home, sandboxtest.ShareProbe(t, home))
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: user, Gid: user}}
	if said, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, said)
	}
}

// Root in a container has only these capabilities.
func TestAsRootOfAContainer(t *testing.T) {
	if os.Geteuid() != 0 {
		return
	}
	t.Parallel()
	const docker = "-all,+chown,+dac_override,+fowner,+fsetid,+kill,+setgid,+setuid,+setpcap,+setfcap,+net_bind_service,+sys_chroot"
	cmd := exec.CommandContext(t.Context(), "setpriv", "--bounding-set="+docker, os.Args[0], "-test.run=TestOverlays|TestConformance/(Service|Privilege|MemoryLimit|RemoveEnds)")
	cmd.Env = append(os.Environ(), sandboxtest.ShareProbe(t, tempDir(t)))
	if said, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, said)
	}
}
