package source

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/patchlane/patchlane/internal/text"
)

// AllowRemotes is the variable that lets a Git fetch and push.
const AllowRemotes = "GIT_ALLOW_PROTOCOL=https:http:ssh:git:file"

// Git runs git on the host. Nothing in the repository's configuration can start its file monitor,
// its hooks, or the transport that a partial clone fetches with. Filters still run for a command
// that checks out or compares working files, so use only plumbing.
type Git struct {
	Dir string
	// Env holds KEY=VALUE pairs, which win over the process's own.
	Env []string
}

// With returns a Git that has more variables.
func (g Git) With(env ...string) Git { return Git{Dir: g.Dir, Env: slices.Concat(g.Env, env)} }

// Run returns what git printed, last line feed included. Its error holds no password of a URL.
func (g Git) Run(ctx context.Context, stdin []byte, args ...string) (string, error) {
	cmd := g.command(ctx, stdin, args...)
	out, err := cmd.Output()
	return string(out), explain(ctx, cmd, args[0], err)
}

// When Patchlane runs in a git hook, these point at the hook's repository.
var repositoryVariables = []string{
	"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX", "GIT_NAMESPACE",
	"GIT_OBJECT_DIRECTORY", "GIT_ALTERNATE_OBJECT_DIRECTORIES", "GIT_QUARANTINE_PATH",
}

func (g Git) command(ctx context.Context, stdin []byte, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "git", slices.Concat([]string{
		"-c", "core.fsmonitor=false", "-c", "core.hooksPath=" + os.DevNull, "-c", "gc.auto=0", "-c", "maintenance.auto=false",
		"--no-pager", "--no-replace-objects", "--no-optional-locks",
	}, args)...)
	inherited := slices.DeleteFunc(os.Environ(), func(pair string) bool {
		name, _, _ := strings.Cut(pair, "=")
		return slices.Contains(repositoryVariables, name)
	})
	cmd.Env = slices.Concat(inherited, []string{"GIT_ALLOW_PROTOCOL=none", "GIT_NO_LAZY_FETCH=1", "GIT_TERMINAL_PROMPT=0"}, g.Env)
	cmd.Dir, cmd.WaitDelay = g.Dir, time.Second
	cmd.Stdin, cmd.Stderr = bytes.NewReader(stdin), &bytes.Buffer{}
	return cmd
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
	return gitError{fmt.Errorf("git %s: %s (%w)", verb, text.Line(RedactURLs(fmt.Sprint(cmd.Stderr)), 600), err)}
}

// gitError is git's failure to answer, as opposed to an answer that Patchlane cannot use.
type gitError struct{ error }

func (e gitError) Unwrap() error { return e.error }

// saidNo reports the exit status with which git answers a question in the negative.
func saidNo(err error) bool {
	exit, ok := errors.AsType[*exec.ExitError](err)
	return ok && exit.ExitCode() == 1
}

var urlCredentials = regexp.MustCompile(`://[^/\s]*@`)

// RedactURLs removes the user and password from any URL in a text.
func RedactURLs(text string) string { return urlCredentials.ReplaceAllString(text, "://") }
