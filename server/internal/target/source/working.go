package source

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/git-pkgs/gitignore"

	"github.com/patchlane/patchlane/server/internal/target/tree"
)

// neverWanted is left out unless git tracks it, even where no .gitignore says so: secrets, and what
// tools leave behind. The patterns are in .gitignore's form.
const neverWanted = `.env
.env.*
!.env.example
!.env.sample
!.env.test
.envrc
.netrc
.pypirc
node_modules/
__pycache__/
*.pyc
*.egg-info/
.venv/
/venv/
.tox/
.nox/
.pytest_cache/
.mypy_cache/
.ruff_cache/
.hg/
.svn/
.jj/
.DS_Store
`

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
			if file, ok := files.File(o.path); !ok || file.Mode != o.mode || !file.IsGitBlob(o.id) {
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

func unwantedRules() *gitignore.Matcher {
	rules := gitignore.New("")
	rules.AddPatterns([]byte(neverWanted), "")
	return rules
}

// readFolder reads a folder without git, by its own .gitignore files.
func readFolder(dir string) (*tree.Tree, error) {
	files, rules := newDisk(dir), unwantedRules()
	var paths []string
	var budget tree.Budget
	err := fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case name != "." && (strings.EqualFold(entry.Name(), ".git") || rules.MatchPath(name, entry.IsDir())):
			if entry.IsDir() {
				return fs.SkipDir
			}
		case entry.IsDir():
			if info, err := files.Lstat(name + "/.gitignore"); err == nil && info.Mode().IsRegular() {
				rules.AddFromFile(filepath.Join(dir, name, ".gitignore"), strings.TrimPrefix(path.Join("/", name), "/"))
			}
		default:
			paths = append(paths, name)
			return budget.Add(name, 0)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return tree.FromPaths(files, paths)
}

// disk is a folder as a file system. Unlike os.DirFS, it takes names that are not UTF-8.
type disk struct {
	dir   string
	plain map[string]bool
}

func newDisk(dir string) disk { return disk{dir: dir, plain: map[string]bool{".": true}} }

func (d disk) Open(name string) (fs.File, error)      { return os.Open(d.dir + "/" + name) }
func (d disk) ReadFile(name string) ([]byte, error)   { return os.ReadFile(d.dir + "/" + name) }
func (d disk) ReadLink(name string) (string, error)   { return os.Readlink(d.dir + "/" + name) }
func (d disk) Lstat(name string) (fs.FileInfo, error) { return os.Lstat(d.dir + "/" + name) }

// isPlainFolder reports whether a folder exists and is reached through no link.
func (d disk) isPlainFolder(name string) bool {
	plain, known := d.plain[name]
	if !known {
		info, err := d.Lstat(name)
		plain = err == nil && info.IsDir() && d.isPlainFolder(path.Dir(name))
		d.plain[name] = plain
	}
	return plain
}
