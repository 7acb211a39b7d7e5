package delivery

import (
	"context"
	"encoding/base64"
	"os"
	"strings"

	"github.com/patchlane/patchlane/server/internal/source"
)

// cache is a bare repository of our own. Nothing is checked out in it, so no hook, filter or
// attribute of the target's has any effect.
type cache struct{ source.Git }

func (r *Repository) openCache(ctx context.Context) (cache, error) {
	git := source.Git{Dir: r.CacheDir}.With("GIT_DIR="+r.CacheDir, "GIT_LITERAL_PATHSPECS=1", source.AllowRemotes)
	if strings.HasPrefix(r.Remote, "https://") && r.isOnForge() {
		// In the environment, other users of the machine cannot read it as they can an argument.
		account := r.Forge.Repository()
		git = git.With("GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=http."+r.describe()+".extraHeader",
			"GIT_CONFIG_VALUE_0=Authorization: Basic "+base64.StdEncoding.EncodeToString([]byte(account.User+":"+account.Password)))
	}
	if err := os.MkdirAll(r.CacheDir, 0o700); err != nil {
		return cache{}, err
	}
	_, err := git.Run(ctx, nil, "init", "--quiet", "--bare", "--template=")
	return cache{git}, err
}

func (c cache) git(ctx context.Context, stdin []byte, args ...string) (string, error) {
	out, err := c.Run(ctx, stdin, args...)
	return strings.TrimSuffix(out, "\n"), err
}
