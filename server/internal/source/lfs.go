package source

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/patchlane/patchlane/server/internal/tree"
)

// A commit holds a Git LFS file as a pointer of three lines, which is shorter than maxPointerBytes.
var lfsPointer = regexp.MustCompile(`\Aversion https://git-lfs\.github\.com/spec/v1\noid sha256:([0-9a-f]{64})\nsize (\d{1,18})\n\z`)

const maxPointerBytes = 200

// isPointerTo reports whether a blob is the pointer that stands for one of a tree's files.
func isPointerTo(blob string, files *tree.Tree, name string) bool {
	pointer := fmt.Appendf(nil, "version https://git-lfs.github.com/spec/v1\noid sha256:%s\nsize %d\n", files.Hash(name), files.Size(name))
	return tree.File{Data: pointer}.IsGitBlob(blob)
}

// replacePointers gives a commit's LFS files their content, as a checkout would. It reads git-lfs's
// own store, since the filter is a program of the repository's choosing.
func (r *repository) replacePointers(ctx context.Context, commit, prefix string, files map[string]tree.File, budget *tree.Budget) error {
	var pointers []string
	for name, file := range files {
		if len(file.Data) < maxPointerBytes && file.Mode != tree.Symlink && lfsPointer.Match(file.Data) {
			pointers = append(pointers, name)
		}
	}
	if skip, _ := strconv.ParseBool(os.Getenv("GIT_LFS_SKIP_SMUDGE")); skip || pointers == nil {
		return nil
	}
	store, err := r.lfsStore(ctx)
	if err != nil {
		return err
	}
	tracked, err := r.trackedByLFS(ctx, commit)
	if err != nil {
		return err
	}
	slices.Sort(pointers)
	for _, name := range pointers {
		if !tracked[path.Join(prefix, name)] {
			continue
		}
		content, err := readLFSFile(store, name, files[name], budget)
		if errors.Is(err, fs.ErrNotExist) && r.remote != "" {
			if _, err = (Git{Dir: r.dir}).With(AllowRemotes).Run(ctx, nil, "lfs", "fetch", "--", r.remote, commit); err == nil {
				content, err = readLFSFile(store, name, files[name], budget)
			}
		}
		if errors.Is(err, fs.ErrNotExist) {
			err = fmt.Errorf("its content is not here: run `git lfs fetch origin %.12s`", commit)
		}
		if err != nil {
			return fmt.Errorf("%s is in Git LFS, and %w (if no test reads such files, set GIT_LFS_SKIP_SMUDGE=1)", name, err)
		}
		files[name] = content
	}
	return nil
}

func (r *repository) lfsStore(ctx context.Context) (string, error) {
	common, err := r.git(ctx, "rev-parse", "--git-common-dir")
	storage, _ := r.git(ctx, "config", "lfs.storage") // It is seldom set.
	dir := r.dir
	for _, step := range []string{strings.TrimSuffix(common, "\n"), cmp.Or(strings.TrimSuffix(storage, "\n"), "lfs")} {
		if dir = filepath.Join(dir, step); filepath.IsAbs(step) {
			dir = step
		}
	}
	return filepath.Join(dir, "objects"), err
}

// trackedByLFS asks the commit's own attributes, through an index of its own and no working files.
func (r *repository) trackedByLFS(ctx context.Context, commit string) (map[string]bool, error) {
	scratch, err := os.MkdirTemp("", "patchlane-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(scratch)
	git := Git{Dir: r.dir}.With("GIT_INDEX_FILE="+scratch+"/index", "GIT_WORK_TREE="+scratch)
	if _, err := git.Run(ctx, nil, "read-tree", "--no-recurse-submodules", commit); err != nil {
		return nil, err
	}
	listed, err := git.Run(ctx, nil, "ls-files", "-z", "--full-name", "--", ":(top,attr:filter=lfs)")
	tracked := map[string]bool{}
	for _, name := range records(listed) {
		tracked[name] = true
	}
	return tracked, err
}

func readLFSFile(store, name string, pointer tree.File, budget *tree.Budget) (tree.File, error) {
	fields := lfsPointer.FindSubmatch(pointer.Data)
	id := string(fields[1])
	size, _ := strconv.ParseInt(string(fields[2]), 10, 64) // Eighteen digits fit.
	stored, err := os.Open(filepath.Join(store, id[:2], id[2:4], id))
	if err != nil {
		return tree.File{}, err
	}
	defer stored.Close()
	if err := budget.Add(name, size); err != nil {
		return tree.File{}, err
	}
	file, err := tree.Read(stored, size, pointer.Mode)
	if err == nil && file.SHA256() != id {
		err = errors.New("its stored content is damaged: run `git lfs fsck`")
	}
	return file, err
}
