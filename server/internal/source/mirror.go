package source

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"
)

// defaultBranch is where a mirror keeps the remote's HEAD.
const defaultBranch = "refs/patchlane/default"

// mirror returns the cache's copy of the git URL. The URL, which may hold a token, is not stored.
func (s Source) mirror(ctx context.Context, refresh bool) (*repository, error) {
	if s.CacheDir == "" {
		return nil, errors.New("a git URL needs a cache folder")
	}
	repo := &repository{remote: s.GitURL, dir: filepath.Join(s.CacheDir, "git", fmt.Sprintf("%.16x.git", sha256.Sum256([]byte(s.GitURL))))}
	if err := os.MkdirAll(repo.dir, 0o700); err != nil {
		return nil, err
	}
	lock := flock.New(repo.dir, flock.SetFlag(os.O_RDONLY))
	if _, err := lock.TryLockContext(ctx, 20*time.Millisecond); err != nil {
		return nil, err
	}
	defer lock.Close()
	if _, err := repo.git(ctx, "init", "--quiet", "--bare", "--template="); err != nil {
		return nil, err
	}
	// A commit's id names the same files for ever.
	if id, err := repo.commit(ctx, s.Ref); s.Ref != "" && err == nil && (id == s.Ref || !refresh) {
		return repo, nil
	}
	args := []string{"fetch", "--quiet", "--prune", "--force", "--no-write-fetch-head", "--no-recurse-submodules", "--", s.GitURL, "refs/heads/*:refs/heads/*", "refs/tags/*:refs/tags/*"}
	switch {
	case s.Ref == "":
		args = append(args, "HEAD:"+defaultBranch)
	case strings.HasPrefix(s.Ref, "refs/") && !strings.HasPrefix(s.Ref, "refs/heads/") && !strings.HasPrefix(s.Ref, "refs/tags/"):
		args = append(args, s.Ref+":"+s.Ref)
	}
	if _, err := (Git{Dir: repo.dir}).With(AllowRemotes).Run(ctx, nil, args...); err != nil {
		return nil, fmt.Errorf("%s: %w", RedactURLs(s.GitURL), err)
	}
	return repo, nil
}
