package source

import (
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/git-pkgs/gitignore"

	"github.com/patchlane/patchlane/server/internal/tree"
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
