package source

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/patchlane/patchlane/server/internal/tree"
)

// repository runs git's plumbing in a working tree's top folder, or in a mirror.
type repository struct {
	dir string
	// remote is the URL of which this is a mirror, if it is one.
	remote string

	mu sync.Mutex
	// blobs holds the last tree's contents by object id, most of which the next commit shares.
	blobs map[string]tree.File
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

func (r *repository) git(ctx context.Context, args ...string) (string, error) {
	return Git{Dir: r.dir}.Run(ctx, nil, args...)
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
