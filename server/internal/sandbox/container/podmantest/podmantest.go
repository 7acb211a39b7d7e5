// Package podmantest gives tests a real container engine of their own, which needs no registry.
package podmantest

import (
	"archive/tar"
	"context"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/patchlane/patchlane/internal/needs"
	"github.com/patchlane/patchlane/server/internal/sandbox/internal/archive"
)

// Image is the name of the image that Start makes from this machine's programs.
const Image = "localhost/patchlane-test:1"

const programs = "sh bash cat chmod chown cp date dd du env find grep head id ln ls mkdir mkfifo mktemp mv rm sed sleep stat tail tar touch true wc xargs"

// Podman's default limits can be above what this process may grant.
const settings = `[containers]
default_ulimits = ["nofile=1024:1024", "nproc=4096:4096"]
[engine]
runtime = "runc"
cgroup_manager = "cgroupfs"
events_logger = "none"
lock_type = "file"
tmp_dir = "%s/state"
`

// Engine is a running Podman service with storage of its own.
type Engine struct {
	// Host is its address.
	Host string
	dir  string
}

// Start starts an engine that ends with the test. Its Image has a shell, the usual small programs,
// any others that are named, and the folder goRoot, if set, as /usr/local/go.
func Start(t testing.TB, goRoot string, others ...string) *Engine {
	t.Helper()
	needs.Program(t, "podman")
	needs.Program(t, "runc")
	// Not t.TempDir: the paths of Podman's sockets must be short.
	dir, err := os.MkdirTemp("/tmp", "pod")
	if err == nil {
		err = os.WriteFile(dir+"/containers.conf", fmt.Appendf(nil, settings, dir), 0o600)
	}
	if err != nil {
		t.Fatal(err)
	}
	e := &Engine{Host: "unix://" + dir + "/api.sock", dir: dir}
	t.Cleanup(func() {
		_ = e.Command("rm", "--all", "--force", "--volumes", "--time=0").Run()
		_ = e.Command("rmi", "--all", "--force").Run()
		_ = syscall.Unmount(dir+"/root/overlay", 0)
		_ = os.RemoveAll(dir)
	})
	err = archive.Stream(func(w io.Writer) error { return writeImage(w, goRoot, others) }, func(r io.Reader) error {
		load := e.Command("import", "--change", "ENV=PATH=/usr/local/go/bin:/usr/bin:/bin", "-", Image)
		load.Stdin = r
		if said, err := load.CombinedOutput(); err != nil {
			return fmt.Errorf("%w: %s", err, said)
		}
		return nil
	})
	if err != nil {
		needs.Skip(t, "podman cannot make an image here: "+err.Error())
	}
	service := e.Command("system", "service", "--time=0", e.Host)
	if err := service.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = service.Process.Kill()
		_ = service.Wait()
	})
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	for ; ctx.Err() == nil; time.Sleep(10 * time.Millisecond) {
		if conn, err := net.Dial("unix", dir+"/api.sock"); err == nil {
			_ = conn.Close()
			return e
		}
	}
	t.Fatal("the Podman service did not start")
	return nil
}

// Command returns podman, set to work on this engine's storage.
func (e *Engine) Command(args ...string) *exec.Cmd {
	cmd := exec.Command("podman", append([]string{"--root", e.dir + "/root", "--runroot", e.dir + "/run"}, args...)...)
	cmd.Env = append(os.Environ(), "CONTAINERS_CONF="+e.dir+"/containers.conf")
	cmd.Dir = e.dir // conmon leaves a file named oom there.
	return cmd
}

func writeImage(w io.Writer, goRoot string, others []string) error {
	files := map[string]string{"/etc/passwd": "/etc/passwd", "/etc/group": "/etc/group"}
	var paths []string
	for _, name := range append(strings.Fields(programs), others...) {
		path, err := exec.LookPath(name)
		if err != nil {
			return err
		}
		files["/bin/"+name], paths = path, append(paths, path)
	}
	linked, err := exec.Command("ldd", paths...).Output()
	if err != nil {
		return err
	}
	for _, word := range strings.Fields(string(linked)) {
		if filepath.IsAbs(word) && !strings.HasSuffix(word, ":") {
			files[word] = word
		}
	}
	for _, part := range []string{"VERSION", "go.env", "bin", "lib", "pkg", "src"} {
		if goRoot == "" {
			break
		}
		_ = filepath.WalkDir(filepath.Join(goRoot, part), func(path string, entry os.DirEntry, err error) error {
			if err == nil && (entry.Name() == "testdata" || path == goRoot+"/src/cmd") {
				return filepath.SkipDir
			} else if err == nil && entry.Type().IsRegular() && !strings.HasSuffix(path, "_test.go") {
				files["/usr/local/go"+strings.TrimPrefix(path, goRoot)] = path
			}
			return nil
		})
	}
	out := tar.NewWriter(w)
	for name, path := range files {
		content, err := os.ReadFile(path)
		if err == nil {
			err = out.WriteHeader(&tar.Header{Name: name[1:], Mode: 0o755, Size: int64(len(content))})
		}
		if err == nil {
			_, err = out.Write(content)
		}
		if err != nil {
			return err
		}
	}
	return out.Close()
}
