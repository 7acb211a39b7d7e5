package sandboxtest

import (
	"archive/tar"
	"bytes"
	"context"
	"crypto/sha256"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/patchlane/patchlane/server/internal/sandbox"
)

// patience bounds every wait, generously, for a slow machine.
const patience = 90 * time.Second

// Files is an Archive. Content that starts with "#!" or is a program is executable, and "-> x" is a link.
type Files map[string]string

// Digest implements sandbox.Archive.
func (f Files) Digest() string {
	hash := sha256.New()
	_ = f.WriteTar(hash)
	return fmt.Sprintf("%x", hash.Sum(nil))
}

// WriteTar implements sandbox.Archive.
func (f Files) WriteTar(w io.Writer) error {
	out := tar.NewWriter(w)
	for _, name := range slices.Sorted(maps.Keys(f)) {
		content := f[name]
		header := &tar.Header{Name: name, Mode: 0o644, Size: int64(len(content))}
		if target, ok := strings.CutPrefix(content, "-> "); ok {
			header.Typeflag, header.Linkname, header.Size, content = tar.TypeSymlink, target, 0, ""
		} else if strings.HasPrefix(content, "#!") || strings.HasPrefix(content, "\x7fELF") {
			header.Mode = 0o755
		}
		if err := out.WriteHeader(header); err != nil {
			return err
		}
		if _, err := io.WriteString(out, content); err != nil {
			return err
		}
	}
	return out.Close()
}

// Tar returns the files as Put takes them.
func (f Files) Tar() io.Reader {
	var buffer bytes.Buffer
	_ = f.WriteTar(&buffer)
	return &buffer
}

// Get reads a path of a sandbox back as Files.
func Get(ctx context.Context, box sandbox.Sandbox, path string) (Files, error) {
	var buffer bytes.Buffer
	if err := box.Get(ctx, path, &buffer); err != nil {
		return nil, err
	}
	files := Files{}
	for reader := tar.NewReader(&buffer); ; {
		header, err := reader.Next()
		if errors.Is(err, io.EOF) {
			return files, nil
		} else if err != nil {
			return nil, err
		}
		switch content, _ := io.ReadAll(reader); header.Typeflag {
		case tar.TypeReg:
			files[header.Name] = string(content)
		case tar.TypeSymlink:
			files[header.Name] = "-> " + header.Linkname
		case tar.TypeDir:
		default:
			return nil, fmt.Errorf("%s has the tar type %q", header.Name, header.Typeflag)
		}
	}
}

// Shell returns a command that runs a script.
func Shell(script string, args ...string) sandbox.Command {
	return sandbox.Command{Args: append([]string{"sh", "-c", script, "sh"}, args...), Timeout: patience}
}

// Create returns a sandbox that is destroyed with the test.
func Create(t testing.TB, provider sandbox.Provider, spec sandbox.Spec) sandbox.Sandbox {
	t.Helper()
	box, err := provider.Create(t.Context(), spec)
	if err != nil {
		t.Fatalf("Create: %v", err)
	}
	t.Cleanup(func() {
		if err := box.Destroy(context.Background()); err != nil {
			t.Errorf("Destroy: %v", err)
		}
	})
	return box
}

// Output runs a script that must succeed, and returns what it printed.
func Output(t testing.TB, box sandbox.Sandbox, script string, args ...string) string {
	t.Helper()
	result, err := box.Exec(t.Context(), Shell(script, args...))
	if err != nil || result.ExitCode != 0 || result.Exceeded != "" {
		t.Fatalf("%s\nended with %d %s, %v: %s%s", script, result.ExitCode, result.Exceeded, err, result.Stdout, result.Stderr)
	}
	return string(result.Stdout)
}

//go:embed testdata/probe/main.go
var probeSource []byte

const probeVariable = "PATCHLANE_SANDBOXTEST_PROBE"

// ShareProbe writes the suite's helper program into dir, and returns the variable with which
// another run of the suite, by a user who has no Go, finds it.
func ShareProbe(t testing.TB, dir string) string {
	t.Helper()
	program, err := buildProbe()
	path := filepath.Join(dir, "probe")
	if err = errors.Join(err, os.WriteFile(path, program, 0o644)); err != nil {
		t.Fatal(err)
	}
	return probeVariable + "=" + path
}

var buildProbe = sync.OnceValues(func() ([]byte, error) {
	if shared := os.Getenv(probeVariable); shared != "" {
		return os.ReadFile(shared)
	}
	dir, err := os.MkdirTemp("", "probe")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	if err := os.WriteFile(filepath.Join(dir, "main.go"), probeSource, 0o600); err != nil {
		return nil, err
	}
	build := exec.Command("go", "build", "-ldflags=-s -w", "-o", "probe", "main.go")
	build.Dir, build.Env = dir, append(os.Environ(), "CGO_ENABLED=0", "GOOS=linux")
	if said, err := build.CombinedOutput(); err != nil {
		return nil, fmt.Errorf("building the probe: %w: %s", err, said)
	}
	return os.ReadFile(filepath.Join(dir, "probe"))
})

// trial is one check against one provider.
type trial struct {
	testing.TB
	provider sandbox.Provider
	setting  string
}

func (t *trial) must(err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}

// probe returns a tree with ./probe in it.
func (t *trial) probe() Files {
	program, err := buildProbe()
	t.must(err)
	return Files{"probe": string(program)}
}

func (t *trial) create(spec sandbox.Spec) sandbox.Sandbox {
	t.Helper()
	return Create(t, t.provider, spec)
}

func (t *trial) exec(box sandbox.Sandbox, cmd sandbox.Command) sandbox.Result {
	t.Helper()
	result, err := box.Exec(t.Context(), cmd)
	t.must(err)
	return result
}

func (t *trial) wantFiles(box sandbox.Sandbox, path string, want Files) {
	t.Helper()
	got, err := Get(t.Context(), box, path)
	t.must(err)
	if !maps.Equal(got, want) {
		t.Errorf("%s holds %.200q, want %.200q", path, got, want)
	}
}

func (t *trial) want(what, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %.300q, want %.300q", what, got, want)
	}
}

// eventually waits for something that gives no signal.
func (t *trial) eventually(what string, happened func() bool) {
	t.Helper()
	for began := time.Now(); !happened(); time.Sleep(10 * time.Millisecond) {
		if time.Since(began) > patience {
			t.Fatalf("waited in vain until %s", what)
		}
	}
}
