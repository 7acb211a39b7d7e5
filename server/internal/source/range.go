package source

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/patchlane/patchlane/server/internal/tree"
)

// Range resolves a commit, or a range A..B or A...B, to the commit that it starts from and the tree
// that it ends with. A range starts where B left A, so that A's later commits are no part of it.
func (s Source) Range(ctx context.Context, rev string) (parent string, head *tree.Tree, err error) {
	at, err := s.open(ctx, true)
	if err != nil {
		return "", nil, err
	}
	if at.repo == nil {
		return "", nil, fmt.Errorf("%s is not in a git repository, so it has no %q", at.dir, rev)
	}
	parent, tip, err := at.repo.ends(ctx, rev)
	if err != nil {
		if _, shallowErr := os.Stat(filepath.Join(at.repo.dir, ".git", "shallow")); shallowErr == nil {
			err = fmt.Errorf("%w; this clone is shallow, so try `git fetch --unshallow`", err)
		}
		return "", nil, err
	}
	hidden, err := at.hiddenAt(ctx, parent)
	if err != nil {
		return "", nil, err
	}
	if head, err = at.repo.tree(ctx, tip, at.prefix); err != nil {
		return "", nil, err
	}
	return parent, without(head, hidden), nil
}

func (r *repository) ends(ctx context.Context, rev string) (parent, tip string, err error) {
	from, to, isRange := strings.Cut(rev, "..")
	if !isRange {
		if tip, err = r.commit(ctx, rev); err != nil {
			return "", "", err
		}
		if parent, err = r.commit(ctx, tip+"^"); errors.Is(err, errNoCommit) {
			err = fmt.Errorf("%s has no parent to compare it with", rev)
		}
		return parent, tip, err
	}
	if tip, err = r.commit(ctx, cmp.Or(strings.TrimPrefix(to, "."), "HEAD")); err != nil {
		return "", "", err
	}
	if from, err = r.commit(ctx, cmp.Or(from, "HEAD")); err != nil {
		return "", "", err
	}
	if parent, err = r.git(ctx, "merge-base", from, tip); saidNo(err) {
		return "", "", fmt.Errorf("the two ends of %s have no commit in common", rev)
	} else if err != nil {
		return "", "", err
	}
	if parent = strings.TrimSpace(parent); parent == tip {
		return "", "", fmt.Errorf("the range %s holds no commits", rev)
	}
	return parent, tip, nil
}
