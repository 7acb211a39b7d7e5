package delivery

import (
	"bytes"
	"context"
	"encoding/base64"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/patchlane/patchlane/internal/text"
)

var (
	urlCredentials = regexp.MustCompile(`://[^/\s]*@`)
	scpRemote      = regexp.MustCompile(`^(?:[^/@]*@)?([^/:]+):(.*)$`)
)

// splitRemote gives an empty host for a folder on this machine.
func splitRemote(remote string) (host, path string) {
	if strings.Contains(remote, "://") {
		if parsed, err := url.Parse(remote); err == nil {
			return parsed.Hostname(), parsed.Path
		}
		return "unknown", ""
	}
	if parts := scpRemote.FindStringSubmatch(remote); parts != nil {
		return parts[1], parts[2]
	}
	return "", remote
}

// workshop is a bare repository of our own. Nothing is checked out in it, so no hook, filter or
// attribute of the target's has any effect.
type workshop struct {
	dir string
	env []string
}

func (r *Repository) openWorkshop(ctx context.Context) (*workshop, error) {
	w := &workshop{dir: r.CacheDir}
	w.env = slices.DeleteFunc(os.Environ(), func(pair string) bool {
		// The operator's settings for reaching a remote stay; those that pick a repository go.
		return strings.HasPrefix(pair, "GIT_") && !slices.ContainsFunc([]string{"GIT_SSH", "GIT_SSL", "GIT_ASKPASS", "GIT_CONFIG", "GIT_EXEC_PATH"},
			func(kept string) bool { return strings.HasPrefix(pair, kept) })
	})
	w.env = append(w.env, "GIT_DIR="+w.dir, "GIT_TERMINAL_PROMPT=0", "GIT_ALLOW_PROTOCOL=https:http:ssh:git:file")
	if strings.HasPrefix(r.Remote, "https://") && r.GitHub != nil && r.GitHub.hosts(r.Remote) {
		// In the environment, other users of the machine cannot read it as they can an argument.
		w.env = append(w.env, "GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=http."+r.describe()+".extraHeader",
			"GIT_CONFIG_VALUE_0=Authorization: Basic "+base64.StdEncoding.EncodeToString([]byte("x-access-token:"+r.GitHub.token)))
	}
	if err := os.MkdirAll(w.dir, 0o700); err != nil {
		return nil, err
	}
	_, err := w.git(ctx, nil, "init", "--quiet", "--bare", "--template=")
	return w, err
}

func (w *workshop) with(env ...string) *workshop { return &workshop{w.dir, slices.Concat(w.env, env)} }

func (w *workshop) git(ctx context.Context, stdin []byte, args ...string) (string, error) {
	settings := []string{"-c", "core.hooksPath=" + os.DevNull, "-c", "gc.auto=0", "-c", "maintenance.auto=false", "--literal-pathspecs"}
	cmd := exec.CommandContext(ctx, "git", append(settings, args...)...)
	var stderr bytes.Buffer
	cmd.Dir, cmd.Env, cmd.Stdin, cmd.Stderr, cmd.WaitDelay = w.dir, w.env, bytes.NewReader(stdin), &stderr, time.Second
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("git %s: %s (%w)", args[0], text.Line(urlCredentials.ReplaceAllString(stderr.String(), "://"), 600), err)
	}
	return strings.TrimSuffix(string(out), "\n"), nil
}
