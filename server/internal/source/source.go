// Package source pins trees from folders and git repositories on the host. Git only lists and reads:
// it checks nothing out, so no hook, filter or attribute of a repository has any effect.
package source

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"

	"github.com/patchlane/patchlane/server/internal/target/config"
	"github.com/patchlane/patchlane/server/internal/tree"
)

// Source says where a target's files come from. Only an operator or a local user may fill it in.
type Source struct {
	// One of Path and GitURL is set. Path may be any folder of a repository, or be outside git.
	Path   string
	GitURL string
	// Ref is a branch, tag or commit. Without one, a Path gives its working tree and a GitURL its
	// default branch.
	Ref string
	// Subdir is the folder that becomes the tree's root.
	Subdir string
	// HeldOut is a folder of held-out tests: on the host if absolute, else in the tree.
	HeldOut string
	// Config is a file on the host that stands in for the tree's patchlane.yaml.
	Config string
	// OwnConfigOnly keeps a commit that has no patchlane.yaml from taking the working folder's.
	OwnConfigOnly bool
	// CacheDir keeps the mirrors of git URLs.
	CacheDir string
}

// Pinned is a source at one moment.
type Pinned struct {
	// Tree holds no held-out file. HeldOut is nil if there are none.
	Tree, HeldOut *tree.Tree
	// Config is set only when the configuration is not the tree's own.
	Config []byte
	// Commit is empty outside git. Dirty says that the files differ from it.
	Commit string
	Dirty  bool
	// Prefix is the tree's folder in its repository, or "" at the top. See tree.Reroot.
	Prefix string
}

// Pin reads the source. A working tree gives its tracked files and those that are not ignored.
func (s Source) Pin(ctx context.Context) (*Pinned, error) {
	at, err := s.open(ctx, true)
	if err != nil {
		return nil, err
	}
	pinned := &Pinned{Prefix: at.prefix}
	if s.Ref == "" && s.GitURL == "" {
		err = at.pinWorkingTree(ctx, pinned)
	} else if pinned.Commit, err = at.repo.commit(ctx, cmp.Or(s.Ref, defaultBranch)); err == nil {
		pinned.Tree, err = at.repo.tree(ctx, pinned.Commit, at.prefix)
	}
	if err != nil {
		return nil, err
	}
	if pinned.Tree.Len() == 0 {
		return nil, fmt.Errorf("%s holds no files", s.describe())
	}
	if pinned.Config, err = at.configFor(pinned.Tree); err != nil {
		return nil, err
	}
	if err := at.takeHeldOut(pinned); err != nil {
		return nil, err
	}
	return pinned, nil
}

func (s Source) describe() string {
	name := cmp.Or(RedactURLs(s.GitURL), filepath.Join(s.Path, s.Subdir))
	if s.Ref != "" {
		name += " at " + s.Ref
	}
	return name
}

// location is an opened Source.
type location struct {
	Source
	// dir is the tree's root on the host, with no links in it. It is empty for a git URL.
	dir string
	// repo is nil outside git.
	repo   *repository
	prefix string
}

// open finds the source's repository. refresh brings a git URL's mirror up to date.
func (s Source) open(ctx context.Context, refresh bool) (at *location, err error) {
	at = &location{Source: s}
	if subdir := path.Clean(s.Subdir); subdir != "." {
		if err := tree.CheckPath(subdir); err != nil {
			return nil, fmt.Errorf("subdir: %w", err)
		}
		at.prefix = subdir
	}
	if (s.Path == "") == (s.GitURL == "") {
		return nil, errors.New("a target needs either a path or a git URL")
	}
	if s.GitURL != "" {
		at.repo, err = s.mirror(ctx, refresh)
		return at, err
	}
	if at.dir, err = realFolder(filepath.Join(s.Path, s.Subdir)); err != nil {
		return nil, err
	}
	if at.repo, at.prefix, err = findRepository(ctx, at.dir); err == nil && at.repo == nil && s.Ref != "" {
		err = fmt.Errorf("%s is not in a git repository, so it has no %q", at.dir, s.Ref)
	}
	return at, err
}

func realFolder(dir string) (string, error) {
	resolved, err := filepath.Abs(dir)
	if err == nil {
		resolved, err = filepath.EvalSymlinks(resolved)
	}
	if errors.Is(err, os.ErrNotExist) {
		return "", fmt.Errorf("there is no folder %s: %w", dir, os.ErrNotExist)
	}
	if info, statErr := os.Stat(resolved); err == nil && (statErr != nil || !info.IsDir()) {
		return "", fmt.Errorf("%s is not a folder", dir)
	}
	return resolved, err
}

// configFor returns the configuration that stands in for a tree's own. A commit from before the
// project had any takes the working folder's, and so does a project that ignores the file.
func (at *location) configFor(files *tree.Tree) ([]byte, error) {
	name := at.Config
	if name == "" {
		name = filepath.Join(at.dir, config.FileName)
		if info, err := os.Lstat(name); at.dir == "" || at.OwnConfigOnly || files.Has(config.FileName) || err != nil || !info.Mode().IsRegular() {
			return nil, nil
		}
	}
	file, err := os.Open(name)
	if err != nil {
		return nil, fmt.Errorf("read the target's configuration: %w", err)
	}
	defer file.Close()
	// One byte more than the limit is enough for config to refuse it.
	data, err := io.ReadAll(io.LimitReader(file, config.MaxBytes+1))
	if err == nil && len(data) == 0 && at.Config != "" {
		// It would pass for no file, and the repository's own settings would judge in its place.
		return nil, fmt.Errorf("the target's configuration %s is empty", name)
	}
	return data, err
}
