package engineertest

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"
)

// Repository is a git repository that a test builds, commit by commit.
type Repository struct {
	Dir string
	t   testing.TB
}

// NewRepository returns an empty repository.
func NewRepository(t testing.TB) *Repository {
	t.Helper()
	r := &Repository{Dir: t.TempDir(), t: t}
	r.Git("init", "-q")
	return r
}

// Git runs git with none of the user's settings, and returns what it printed.
func (r *Repository) Git(args ...string) string {
	r.t.Helper()
	git := exec.Command("git", append([]string{"-c", "user.name=Test", "-c", "user.email=test@example.com"}, args...)...)
	git.Dir, git.Env = r.Dir, []string{"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1"}
	output, err := git.CombinedOutput()
	if err != nil {
		r.t.Fatalf("git %v: %v\n%s", args, err, output)
	}
	return strings.TrimSpace(string(output))
}

// Write lays a txtar archive over the working tree.
func (r *Repository) Write(archive string) {
	r.t.Helper()
	for _, file := range txtar.Parse([]byte(archive)).Files {
		path := filepath.Join(r.Dir, file.Name)
		_ = os.MkdirAll(filepath.Dir(path), 0o755) // The write reports a failure.
		if err := os.WriteFile(path, file.Data, 0o644); err != nil {
			r.t.Fatal(err)
		}
	}
}

// Replace changes the first occurrence of some text in a file.
func (r *Repository) Replace(name, from, to string) {
	r.t.Helper()
	content, err := os.ReadFile(filepath.Join(r.Dir, name))
	if err != nil || !bytes.Contains(content, []byte(from)) {
		r.t.Fatalf("%s has no %q: %v", name, from, err)
	}
	r.Write("-- " + name + " --\n" + strings.Replace(string(content), from, to, 1))
}

// Commit writes an archive, commits everything, and returns the commit's id.
func (r *Repository) Commit(subject, archive string) string {
	r.t.Helper()
	r.Write(archive)
	r.Git("add", "-A")
	r.Git("commit", "-q", "-m", subject)
	return r.Git("rev-parse", "HEAD")
}
