package source

import (
	"context"
	"errors"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/patchlane/patchlane/server/internal/tree"
)

func (at *location) pinWorkingTree(ctx context.Context, pinned *Pinned) (err error) {
	if at.repo == nil {
		pinned.Tree, err = readFolder(at.dir)
		return err
	}
	paths, err := listWorkingTree(ctx, at.dir)
	if err != nil {
		return err
	}
	if pinned.Tree, err = tree.FromPaths(newDisk(at.dir), paths); err != nil {
		return err
	}
	if pinned.Commit, err = at.repo.commit(ctx, "HEAD"); errors.Is(err, errNoCommit) {
		pinned.Dirty = true
		return nil
	} else if err != nil {
		return err
	}
	pinned.Dirty, err = at.repo.differs(ctx, pinned.Commit, at.prefix, pinned.Tree)
	return err
}

// differs stands in for `git status`, which would run the repository's filters.
func (r *repository) differs(ctx context.Context, commit, prefix string, files *tree.Tree) (bool, error) {
	objects, err := r.list(ctx, commit, prefix)
	if err != nil {
		return false, err
	}
	accounted := 0
	for _, o := range objects {
		if !o.submodule {
			same := files.IsGitBlob(o.path, o.id) || o.size < maxPointerBytes && isPointerTo(o.id, files, o.path)
			if !same || files.Mode(o.path) != o.mode {
				return true, nil
			}
			accounted++
		} else if inside := files.Sub(o.path); inside.Len() > 0 {
			// A submodule that lacks the recorded commit is not at it.
			if differs, err := (&repository{dir: filepath.Join(r.dir, prefix, o.path)}).differs(ctx, o.id, "", inside); differs || err != nil {
				return true, ctx.Err()
			}
			accounted += inside.Len()
		}
	}
	return accounted != files.Len(), nil
}

// listWorkingTree lists the tracked and the unignored files under a folder of a repository, and
// those of its submodules.
func listWorkingTree(ctx context.Context, dir string) ([]string, error) {
	repo, files := &repository{dir: dir}, newDisk(dir)
	staged, err := repo.git(ctx, "ls-files", "-z", "--stage")
	if err != nil {
		return nil, err
	}
	others, err := repo.git(ctx, "ls-files", "-z", "--others", "--exclude-standard")
	if err != nil {
		return nil, err
	}
	var paths, nested []string
	for _, record := range records(staged) {
		if _, name, _ := strings.Cut(record, "\t"); strings.HasPrefix(record, "160000 ") {
			nested = append(nested, name)
		} else if files.isPlainFolder(path.Dir(name)) {
			paths = append(paths, name)
		}
	}
	unwanted := unwantedRules()
	for _, name := range records(others) {
		// Git lists another repository as a folder. A clone belongs to the project; a worktree is a copy of it.
		if clone, isRepository := strings.CutSuffix(name, "/"); unwanted.Match(name) {
			continue
		} else if !isRepository {
			paths = append(paths, name)
		} else if files.isPlainFolder(clone + "/.git") {
			nested = append(nested, clone)
		}
	}
	for _, name := range slices.Compact(nested) {
		if files.isPlainFolder(name) && hasGit(filepath.Join(dir, name)) {
			inner, err := listWorkingTree(ctx, filepath.Join(dir, name))
			if err != nil {
				return nil, err
			}
			for _, file := range inner {
				paths = append(paths, name+"/"+file)
			}
		}
	}
	return slices.Compact(paths), nil // A file in conflict is listed once for each side.
}
