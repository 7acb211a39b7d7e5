package tree

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"runtime"

	"golang.org/x/sync/errgroup"
)

// FromDir reads a folder as FromFS does. No link leads it outside the folder.
func FromDir(dir string) (*Tree, error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	return FromFS(root.FS())
}

// FromFS reads every file and link, but nothing in .git.
func FromFS(fsys fs.FS) (*Tree, error) {
	var paths []string
	err := fs.WalkDir(fsys, ".", func(path string, d fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case d.IsDir() && inGit(d.Name()):
			return fs.SkipDir
		case !d.IsDir() && !inGit(d.Name()):
			paths = append(paths, path)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return FromPaths(fsys, paths)
}

// FromPaths reads the named files and links. It passes over a path that is missing or is neither.
func FromPaths(fsys fs.FS, paths []string) (*Tree, error) {
	var budget Budget
	found := make(map[string]fs.FileInfo, len(paths))
	for _, path := range paths {
		info, err := fs.Lstat(fsys, path)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err != nil {
			return nil, err
		}
		if _, ok := modeOf(info.Mode()); ok {
			if err := budget.Add(path, info.Size()); err != nil {
				return nil, err
			}
			found[path] = info
		}
	}
	contents := make([]File, len(paths))
	var readers errgroup.Group
	workers := runtime.GOMAXPROCS(0)
	for first := range workers {
		readers.Go(func() (err error) {
			for i := first; i < len(paths) && err == nil; i += workers {
				if info, ok := found[paths[i]]; ok {
					contents[i], err = readContent(fsys, paths[i], info)
				}
			}
			return err
		})
	}
	if err := readers.Wait(); err != nil {
		return nil, fmt.Errorf("read the tree: %w", err)
	}
	files := make(map[string]File, len(found))
	for i, path := range paths {
		if _, ok := found[path]; ok {
			files[path] = contents[i]
		}
	}
	return New(files)
}

func readContent(fsys fs.FS, path string, info fs.FileInfo) (File, error) {
	mode, _ := modeOf(info.Mode())
	if mode == Symlink {
		link, err := fs.ReadLink(fsys, path)
		return File{Data: []byte(link), Mode: mode}, err
	}
	if info.Size() < LargeBytes {
		data, err := fs.ReadFile(fsys, path)
		return File{Data: data, Mode: mode}, err
	}
	large, err := fsys.Open(path)
	if err != nil {
		return File{}, err
	}
	defer large.Close()
	return Read(large, info.Size(), mode)
}

func modeOf(mode fs.FileMode) (Mode, bool) {
	switch {
	case mode&fs.ModeSymlink != 0:
		return Symlink, true
	case mode&0o100 != 0:
		return Executable, mode.IsRegular()
	default:
		return Regular, mode.IsRegular()
	}
}

// git returns the mode as git and patches write it.
func (m Mode) git() fs.FileMode { return [...]fs.FileMode{0o100644, 0o100755, 0o120000}[m] }

// GitMode reads a mode as git writes it. It reports false for a folder or a submodule.
func GitMode(mode fs.FileMode) (Mode, bool) {
	switch mode &^ 0o7777 {
	case 0o120000:
		return Symlink, true
	case 0o100000:
		return modeOf(mode.Perm())
	default:
		return Regular, false
	}
}
