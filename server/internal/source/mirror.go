package source

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"time"

	"github.com/patchlane/patchlane/internal/wait"
)

// defaultBranch is where a mirror keeps the remote's HEAD.
const defaultBranch = "refs/patchlane/default"

// mirror returns the cache's copy of the git URL. The URL, which may hold a token, is not stored.
func (s Source) mirror(ctx context.Context, refresh bool) (*repository, error) {
	if s.CacheDir == "" {
		return nil, errors.New("a git URL needs a cache folder")
	}
	repo := &repository{dir: filepath.Join(s.CacheDir, "git", fmt.Sprintf("%.16x.git", sha256.Sum256([]byte(s.GitURL))))}
	if err := os.MkdirAll(repo.dir, 0o700); err != nil {
		return nil, err
	}
	unlock, err := lock(ctx, repo.dir)
	if err != nil {
		return nil, err
	}
	defer unlock()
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
	fetch := repo.command(ctx, args...)
	fetch.Env = append(fetch.Env, "GIT_ALLOW_PROTOCOL=https:http:ssh:git:file")
	if err := explain(ctx, fetch, "fetch", fetch.Run()); err != nil {
		return nil, fmt.Errorf("%s: %w", redact(s.GitURL), err)
	}
	return repo, nil
}

// lock keeps other processes out of a folder until unlock is called or this one ends.
func lock(ctx context.Context, dir string) (unlock func(), err error) {
	file, err := os.Open(dir)
	if err != nil {
		return nil, err
	}
	for {
		if err = syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err == nil {
			return func() { file.Close() }, nil
		}
		if !errors.Is(err, syscall.EWOULDBLOCK) || ctx.Err() != nil {
			file.Close()
			return nil, errors.Join(ctx.Err(), err)
		}
		wait.For(ctx, 20*time.Millisecond)
	}
}

// redact removes the user and password from any URL in a text.
func redact(text string) string {
	return regexp.MustCompile(`://[^/\s]*@`).ReplaceAllString(text, "://")
}
