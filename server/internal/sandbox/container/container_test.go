package container

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/moby/moby/api/types/system"

	"github.com/patchlane/patchlane/server/internal/sandbox"
	"github.com/patchlane/patchlane/server/internal/sandbox/bwraptest"
	"github.com/patchlane/patchlane/server/internal/sandbox/container/podmantest"
	"github.com/patchlane/patchlane/server/internal/sandbox/sandboxtest"
)

func open(setting string) (sandbox.Provider, error) {
	host, cacheDir, _ := strings.Cut(setting, " ")
	return New(Options{Host: host, CacheDir: cacheDir, Image: podmantest.Image})
}

func TestMain(m *testing.M) {
	sandboxtest.Main(open)
	m.Run()
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func list(t *testing.T, engine *podmantest.Engine, args ...string) []string {
	listed, err := engine.Command(append(args, "--quiet")...).Output()
	must(t, err)
	return strings.Fields(string(listed))
}

func TestConformance(t *testing.T) {
	t.Parallel()
	engine := podmantest.Start(t, "")
	t.Cleanup(func() {
		if left := list(t, engine, "ps", "--all"); len(left) > 0 {
			t.Errorf("containers are left: %v", left)
		}
		for _, volume := range list(t, engine, "volume", "ls") {
			if !strings.HasPrefix(volume, "patchlane-") {
				t.Errorf("a sandbox's volume is left: %s", volume)
			}
		}
	})
	sandboxtest.Run(t, sandboxtest.Backend{Open: open, Setting: engine.Host + " " + t.TempDir()})
}

func TestSnapshotVolumes(t *testing.T) {
	engine := podmantest.Start(t, "")
	t.Setenv("HOME", t.TempDir())
	t.Setenv("PIP_INDEX_URL", "https://reader:planted-password@index.invalid/simple")
	provider, err := New(Options{Host: engine.Host, CacheDir: t.TempDir(), Image: podmantest.Image, CacheBytes: 1})
	must(t, err)
	provider.snapshots.Grace = 0
	recipe := func(script string) sandbox.Recipe {
		return sandbox.Recipe{Name: "x", Registries: true, Trusted: true, Steps: []sandbox.Command{sandboxtest.Shell(script)}}
	}
	if _, err := provider.Prepare(t.Context(), recipe(`echo $PIP_INDEX_URL >/snapshot/x/leak`), nil); err == nil || !strings.Contains(err.Error(), "leak") {
		t.Errorf("a snapshot with a password in it gave %v", err)
	}
	untrusted := recipe(`[ "$PIP_INDEX_URL" = https://index.invalid/simple ]`)
	untrusted.Trusted = false
	_, err = provider.Prepare(t.Context(), untrusted, nil)
	must(t, err)
	last := recipe("echo kept >/snapshot/x/file")
	_, err = provider.Prepare(t.Context(), last, nil)
	must(t, err)
	volumes := list(t, engine, "volume", "ls")
	if len(volumes) != 1 {
		t.Fatalf("after a failure and an eviction the volumes are %v", volumes)
	}

	must(t, engine.Command("volume", "rm", volumes[0]).Run())
	snapshot, err := provider.Prepare(t.Context(), last, nil)
	must(t, err)
	created := sandboxtest.Create(t, provider, sandbox.Spec{Snapshots: []sandbox.Snapshot{snapshot}})
	if got := sandboxtest.Output(t, created, "cat /snapshot/x/file"); got != "kept\n" {
		t.Errorf("after its volume was pruned, the snapshot holds %q", got)
	}
	// Podman shows commands a file of its own. Docker shows them the keeper's.
	must(t, created.(*box).runInKeeper(t.Context(), "grep -q ^root: /etc/passwd && grep -q ^sandbox:x:65530: /etc/passwd", nil, nil))
}

func TestNoEngineGetsARemedy(t *testing.T) {
	provider, err := open("unix://" + t.TempDir() + "/none.sock " + t.TempDir())
	must(t, err)
	if _, err := provider.Create(t.Context(), sandbox.Spec{}); !errors.Is(err, sandbox.ErrUnavailable) || !strings.Contains(err.Error(), "Start Docker") {
		t.Errorf("got %v", err)
	}
}

func TestARemoteEngineIsNeverChosenByAVariable(t *testing.T) {
	home := t.TempDir()
	socket := filepath.Join(home, ".docker/run/docker.sock")
	must(t, errors.Join(os.MkdirAll(filepath.Dir(socket), 0o700), os.WriteFile(socket, nil, 0o600)))
	for set, want := range map[string]string{"tcp://engine.invalid:2375": "unix://" + socket, "": "unix://" + socket, "unix:///own.sock": "unix:///own.sock"} {
		if got := localHost(func(name string) string { return map[string]string{"DOCKER_HOST": set, "HOME": home}[name] }); got != want {
			t.Errorf("DOCKER_HOST=%s chose %s", set, got)
		}
	}
}

func TestEnginesThatIgnoreLimitsAreRefused(t *testing.T) {
	for name, c := range map[string]struct {
		system.Info
		want bool
	}{
		"Podman on cgroup v2":   {system.Info{CgroupVersion: "2", CgroupDriver: "systemd", PidsLimit: true}, true},
		"no cgroup driver":      {system.Info{CgroupVersion: "2", CgroupDriver: "none"}, false},
		"no memory controller":  {system.Info{CgroupVersion: "1", PidsLimit: true}, false},
		"rootless on cgroup v1": {system.Info{CgroupVersion: "1", MemoryLimit: true, PidsLimit: true, SecurityOptions: []string{"name=rootless"}}, false},
	} {
		if enforcesLimits(c.Info) != c.want {
			t.Errorf("%s: want %t", name, c.want)
		}
	}
}

// BenchmarkReady times a sandbox and its first command beside the plainest `podman run`.
func BenchmarkReady(b *testing.B) {
	engine := podmantest.Start(b, "")
	b.Run("podman run", func(b *testing.B) {
		for b.Loop() {
			must(b, engine.Command("run", "--rm", "--network=none", "--pull=never", podmantest.Image, "true").Run())
		}
	})
	for name, opened := range map[string]func() (sandbox.Provider, error){
		"container":  func() (sandbox.Provider, error) { return open(engine.Host + " " + b.TempDir()) },
		"bubblewrap": func() (sandbox.Provider, error) { return bwraptest.Provider(b), nil },
	} {
		b.Run(name, func(b *testing.B) {
			provider, err := opened()
			must(b, err)
			for b.Loop() {
				box, err := provider.Create(b.Context(), sandbox.Spec{})
				must(b, err)
				_, err = box.Exec(b.Context(), sandbox.Command{Args: []string{"true"}})
				must(b, errors.Join(err, box.Destroy(b.Context())))
			}
		})
	}
}
