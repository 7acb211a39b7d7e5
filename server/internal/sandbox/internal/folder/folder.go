// Package folder reads and writes host folders whose content a sandbox controls, perhaps at that
// very moment. Nothing here follows a symbolic link, opens a FIFO or is stopped by a file's mode.
package folder

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"syscall"
)

// maxDepth bounds recursion and open descriptors. No real tree comes near it.
const maxDepth = 256

// ErrTooDeep means that folders are nested beyond reason.
var ErrTooDeep = fmt.Errorf("folders are nested more than %d deep", maxDepth)

// errReplaced means that a running command swapped a file between our look at it and our use.
var errReplaced = fmt.Errorf("replaced while being read: %w", fs.ErrNotExist)

// unlock gives the owner the permissions in need, and returns how to take them back. Root needs none.
func unlock(parent *os.Root, name string, info fs.FileInfo, need fs.FileMode) (restore func()) {
	if info.Mode()&need == need || os.Geteuid() == 0 {
		return func() {}
	}
	_ = parent.Chmod(name, info.Mode().Perm()|need) // The open that follows reports a failure.
	return func() { _ = parent.Chmod(name, info.Mode().Perm()) }
}

// enter opens the folder that info describes, with the permissions in need until leave is called.
func enter(parent *os.Root, name string, info fs.FileInfo, need fs.FileMode) (dir *os.Root, leave func(), err error) {
	restore := unlock(parent, name, info, need)
	// With "/." a FIFO that has just taken the folder's place is an error, where it would block.
	if dir, err = parent.OpenRoot(name + "/."); err != nil {
		restore()
		return nil, nil, err
	}
	leave = func() {
		_ = dir.Close()
		restore()
	}
	if opened, err := dir.Stat("."); err != nil || !os.SameFile(info, opened) {
		leave()
		return nil, nil, errReplaced
	}
	return dir, leave, nil
}

// Reopen undoes the locking of a folder that the sandbox can change the mode of, but not replace.
func Reopen(path string) {
	if info, err := os.Stat(path); err == nil && info.Mode()&0o700 != 0o700 {
		_ = os.Chmod(path, info.Mode().Perm()|0o700)
	}
}

func openTop(path string) (*os.Root, error) {
	Reopen(path)
	return os.OpenRoot(path)
}

func names(dir *os.Root) ([]string, error) {
	file, err := dir.Open(".")
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return file.Readdirnames(-1)
}

// vanished reports an error that only means that a running command changed the folder.
func vanished(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}
