package source

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/patchlane/patchlane/server/internal/target/config"
	"github.com/patchlane/patchlane/server/internal/tree"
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
	// Tree returns the files of the pinned commit or one before it, less the held-out folder. An
	// error that is not ErrGap is a fault.
	Tree(ctx context.Context, id string) (*tree.Tree, error)
}

// ErrGap marks a commit that a sound repository cannot give: a partial clone or a submodule lacks its
// files, or they pass the limits on a tree.
var ErrGap = errors.New("the history has a gap")

// Unreadable is a History that could not be opened. It fails only the engineers that read it.
func Unreadable(cause error) History { return unreadable{cause} }

type unreadable struct{ cause error }

func (u unreadable) Commits(context.Context, int) ([]Commit, error)   { return nil, u.cause }
func (u unreadable) Tree(context.Context, string) (*tree.Tree, error) { return nil, u.cause }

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
	files, err := at.pastTree(ctx, commit)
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
	if _, err := h.repo.git(ctx, "merge-base", "--is-ancestor", commit, h.tip); saidNo(err) {
		return nil, fmt.Errorf("%s is not in the history of %.12s", id, h.tip)
	} else if err != nil {
		return nil, err
	}
	files, err := h.pastTree(ctx, commit)
	if err != nil {
		return nil, err
	}
	return without(without(files, h.hidden), ownHeldOut(files)), nil
}

// pastTree tells a gap from a fault.
func (at *location) pastTree(ctx context.Context, commit string) (*tree.Tree, error) {
	files, err := at.repo.tree(ctx, commit, at.prefix)
	if _, failed := errors.AsType[gitError](err); err == nil || ctx.Err() != nil || failed && !at.repo.isPartial(ctx) {
		return files, err
	}
	return nil, fmt.Errorf("%w at %.12s: %w", ErrGap, commit, err)
}
