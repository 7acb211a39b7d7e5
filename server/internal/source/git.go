package source

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"
)

// repository runs git's plumbing in a working tree's top folder, or in a mirror.
type repository struct {
	dir string

	mu sync.Mutex
	// blobs holds the last tree's contents by object id, most of which the next commit shares.
	blobs map[string][]byte
}

// findRepository returns the repository that a folder is in, if any, and the folder's path in it.
func findRepository(ctx context.Context, dir string) (*repository, string, error) {
	top := dir
	for !hasGit(top) {
		if top == filepath.Dir(top) {
			return nil, "", nil
		}
		top = filepath.Dir(top)
	}
	repo := &repository{dir: top}
	prefix := strings.TrimPrefix(strings.TrimPrefix(dir, top), "/")
	if prefix == "" {
		return repo, "", nil
	}
	// A project that merely lies in an ignored folder of some repository is not part of it.
	if _, err := repo.git(ctx, "check-ignore", "--quiet", "--", "./"+prefix); err == nil {
		if tracked, err := (&repository{dir: dir}).git(ctx, "ls-files"); err == nil && tracked == "" {
			return nil, "", nil
		}
	}
	return repo, prefix, nil
}

func hasGit(dir string) bool {
	info, err := os.Stat(filepath.Join(dir, ".git"))
	if err == nil && info.IsDir() {
		_, err = os.Stat(filepath.Join(dir, ".git", "HEAD"))
	}
	return err == nil
}

// command prepares git so that nothing in the repository's configuration can start a program: not
// its file monitor, its hooks, or the transport that a partial clone fetches with.
func (r *repository) command(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "git", slices.Concat([]string{
		"-c", "core.fsmonitor=false", "-c", "core.hooksPath=" + os.DevNull, "-c", "gc.auto=0", "-c", "maintenance.auto=false",
		"--no-pager", "--no-replace-objects", "--no-optional-locks",
	}, args)...)
	cmd.Dir, cmd.WaitDelay = r.dir, time.Second
	// When Patchlane runs in a git hook, these point at the hook's repository.
	cmd.Env = slices.DeleteFunc(os.Environ(), func(pair string) bool {
		name, _, _ := strings.Cut(pair, "=")
		return slices.Contains([]string{
			"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX", "GIT_NAMESPACE",
			"GIT_OBJECT_DIRECTORY", "GIT_ALTERNATE_OBJECT_DIRECTORIES", "GIT_QUARANTINE_PATH",
		}, name)
	})
	cmd.Env = append(cmd.Env, "GIT_ALLOW_PROTOCOL=none", "GIT_NO_LAZY_FETCH=1", "GIT_TERMINAL_PROMPT=0")
	cmd.Stderr = &bytes.Buffer{}
	return cmd
}

func (r *repository) git(ctx context.Context, args ...string) (string, error) {
	cmd := r.command(ctx, args...)
	out, err := cmd.Output()
	return string(out), explain(ctx, cmd, args[0], err)
}

func explain(ctx context.Context, cmd *exec.Cmd, verb string, err error) error {
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return ctx.Err()
	case errors.Is(err, exec.ErrNotFound):
		return gitError{errors.New("git is needed to read a repository, and is not on PATH")}
	}
	return gitError{fmt.Errorf("git %s: %s (%w)", verb, redact(strings.TrimSpace(fmt.Sprint(cmd.Stderr))), err)}
}

// gitError is git's failure to answer, as opposed to an answer that Patchlane cannot use.
type gitError struct{ error }

func (e gitError) Unwrap() error { return e.error }

// saidNo reports the exit status with which git answers a question in the negative.
func saidNo(err error) bool {
	exit, ok := errors.AsType[*exec.ExitError](err)
	return ok && exit.ExitCode() == 1
}

// isPartial reports whether the repository was cloned without some of its objects on purpose.
func (r *repository) isPartial(ctx context.Context) bool {
	_, err := r.git(ctx, "config", "--local", "--get-regexp", `^(extensions\.partialclone|remote\..*\.promisor)$`)
	return err == nil
}

// errNoCommit marks a name that is no commit of a readable repository.
var errNoCommit = errors.New("there is no such commit")

// commit resolves a branch, tag or other revision to a commit's full id.
func (r *repository) commit(ctx context.Context, rev string) (string, error) {
	// Two steps, since a suffix would become part of a revision such as :/text.
	id, err := r.git(ctx, "rev-parse", "--verify", "--quiet", "--end-of-options", rev)
	if err == nil {
		id, err = r.git(ctx, "rev-parse", "--verify", "--quiet", "--end-of-options", strings.TrimSpace(id)+"^{commit}")
	}
	if saidNo(err) || strings.HasPrefix(id, "^") {
		return "", fmt.Errorf("%q: %w", rev, errNoCommit)
	}
	return strings.TrimSpace(id), err
}

// records splits the output of a command that was given -z.
func records(out string) []string {
	return strings.FieldsFunc(out, func(r rune) bool { return r == 0 })
}
