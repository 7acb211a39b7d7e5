package tree

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/git-pkgs/gitignore"
)

// MaxPathBytes bounds the length of a path.
const MaxPathBytes = 4096

// maxLinks is how many links Linux follows in one path.
const maxLinks = 40

// ErrUnsafePath marks a path that leaves the tree, passes through a link or enters .git.
var ErrUnsafePath = errors.New("unsafe path")

// CheckPath accepts a clean, relative, slash-separated path outside .git.
func CheckPath(name string) error {
	if len(name) > MaxPathBytes {
		return fmt.Errorf("%w: %.60q... is longer than the limit of %d bytes", ErrUnsafePath, name, MaxPathBytes)
	}
	for part := range strings.SplitSeq(name, "/") {
		if part == "" || part == "." || part == ".." || strings.ContainsRune(part, 0) {
			return fmt.Errorf("%w: %q is not a plain path inside the tree", ErrUnsafePath, name)
		}
	}
	if inGit(name) {
		return fmt.Errorf("%w: %q is inside .git", ErrUnsafePath, name)
	}
	return nil
}

// inGit ignores letter case, as some file systems do.
func inGit(name string) bool {
	for part := range strings.SplitSeq(name, "/") {
		if strings.EqualFold(part, ".git") {
			return true
		}
	}
	return false
}

// parent is path.Dir for a clean path, but "" at the root.
func parent(name string) string { return name[:max(strings.LastIndexByte(name, '/'), 0)] }

// Resolve follows the links in a path as the kernel would. It reports false if they leave the
// tree or go round in a loop. The path that it returns need not exist.
func (t *Tree) Resolve(name string) (string, bool) {
	at, todo := "", strings.Split(name, "/")
	for links := 0; len(todo) > 0; {
		next := path.Join(at, todo[0])
		todo = todo[1:]
		var file File
		if t.Mode(next) == Symlink {
			file, _ = t.File(next)
		}
		switch {
		case next == "..":
			return "", false
		case file.Mode != Symlink:
			at = next
		case links == maxLinks || path.IsAbs(string(file.Data)):
			return "", false
		default:
			links++
			todo = append(strings.Split(string(file.Data), "/"), todo...)
		}
	}
	return at, true
}

// Ignored returns base's .gitignore rules as a test. As in git, a file that base holds is never ignored.
func Ignored(base *Tree) func(path string) bool {
	rules := gitignore.New("")
	files := base.Filter(func(name string) bool { return path.Base(name) == ".gitignore" }).Paths()
	// A folder's rules must come after its parents'.
	slices.SortStableFunc(files, func(a, b string) int { return len(a) - len(b) })
	for _, name := range files {
		file, _ := base.File(name)
		rules.AddPatterns(file.Data, parent(name))
	}
	return func(name string) bool { return !base.Has(name) && rules.MatchPath(name, false) }
}
