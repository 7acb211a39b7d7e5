package source

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/patchlane/patchlane/server/internal/target/config"
	"github.com/patchlane/patchlane/server/internal/target/tree"
)

// Commit is one commit of a History.
type Commit struct {
	ID      string
	Subject string
}

// History is a target's past, up to the pinned commit.
type History interface {
	// Commits follows first parents, newest first. In a subfolder it gives those that changed it.
	Commits(ctx context.Context, limit int) ([]Commit, error)
	// Tree returns the files of the pinned commit or one before it, less the held-out folder.
	Tree(ctx context.Context, id string) (*tree.Tree, error)
}

// History returns the past of a pinned commit, or nil outside git.
func (s Source) History(ctx context.Context, commit string) (History, error) {
	if commit == "" {
		return nil, nil
	}
	if s.GitURL != "" {
		s.Ref = commit
	}
	at, err := s.open(ctx, false)
	if err != nil || at.repo == nil {
		return nil, err
	}
	return at.history(ctx, commit)
}

type history struct {
	*location
	tip string
	// hidden lists the folders that are held out now, and so always.
	hidden []string
}

func (at *location) history(ctx context.Context, commit string) (History, error) {
	tip, err := at.repo.commit(ctx, commit)
	if err != nil {
		return nil, err
	}
	hidden, err := at.hiddenAt(ctx, tip)
	if err != nil {
		return nil, err
	}
	return &history{location: at, tip: tip, hidden: hidden}, nil
}

// hiddenAt lists the folders that a commit's configuration, the working folder's or the source holds out.
func (at *location) hiddenAt(ctx context.Context, commit string) ([]string, error) {
	files, err := at.repo.tree(ctx, commit, at.prefix)
	if err != nil {
		return nil, err
	}
	override, err := at.configFor(nil)
	if err != nil {
		return nil, err
	}
	hidden, err := at.heldOutFolders(nil, override)
	return append(hidden, ownHeldOut(files)...), err
}

// ownHeldOut passes over a mistake in the file, as an old commit may well have one.
func ownHeldOut(files *tree.Tree) []string {
	if folder, _ := config.HeldOutFolder(files, nil); folder != "" {
		return []string{folder}
	}
	return nil
}

func (h *history) Commits(ctx context.Context, limit int) ([]Commit, error) {
	args := []string{"rev-list", "--first-parent", "--encoding=UTF-8", "--format=%H %s", "--max-count=" + strconv.Itoa(cmp.Or(limit, -1)), h.tip, "--"}
	if h.prefix != "" {
		args = append(args, ":(literal)"+h.prefix)
	}
	out, err := h.repo.git(ctx, args...)
	var commits []Commit
	for line := range strings.Lines(out) {
		if id, subject, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " "); id != "commit" {
			commits = append(commits, Commit{ID: id, Subject: strings.ToValidUTF8(subject, "\uFFFD")})
		}
	}
	return commits, err
}

func (h *history) Tree(ctx context.Context, id string) (*tree.Tree, error) {
	commit, err := h.repo.commit(ctx, id)
	if err != nil {
		return nil, err
	}
	// A later commit, or one on another branch, may hold the fix.
	if _, err := h.repo.git(ctx, "merge-base", "--is-ancestor", commit, h.tip); err != nil {
		return nil, cmp.Or(ctx.Err(), fmt.Errorf("%s is not in the history of %.12s", id, h.tip))
	}
	files, err := h.repo.tree(ctx, commit, h.prefix)
	if err != nil {
		return nil, err
	}
	return without(without(files, h.hidden), ownHeldOut(files)), nil
}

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
	if parent, err = r.git(ctx, "merge-base", from, tip); err != nil {
		return "", "", cmp.Or(ctx.Err(), fmt.Errorf("the two ends of %s have no commit in common", rev))
	}
	if parent = strings.TrimSpace(parent); parent == tip {
		return "", "", fmt.Errorf("the range %s holds no commits", rev)
	}
	return parent, tip, nil
}
