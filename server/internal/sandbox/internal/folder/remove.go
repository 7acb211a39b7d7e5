package folder

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// Remove deletes a folder whatever the modes in it and however deep it goes.
func Remove(path string) error {
	parent, err := os.OpenRoot(filepath.Dir(path))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer parent.Close()
	return remove(parent, filepath.Base(path))
}

func remove(parent *os.Root, name string) error {
	if parent.RemoveAll(name) == nil {
		return nil
	}
	_ = parent.Chmod(name, 0o700)
	top, err := parent.OpenRoot(name + "/.")
	if err != nil {
		return err
	}
	defer top.Close()
	// Lifting each folder to the top needs no recursion, so depth cannot exhaust descriptors.
	pending, err := names(top)
	for err == nil && len(pending) > 0 {
		var lifted []string
		lifted, err = dissolve(top, pending[0])
		pending = append(pending[1:], lifted...)
	}
	if err != nil {
		return err
	}
	return parent.Remove(name)
}

// dissolve removes one entry of top, after moving the folders in it up beside it.
func dissolve(top *os.Root, name string) (lifted []string, err error) {
	if top.Remove(name) == nil {
		return nil, nil
	}
	_ = top.Chmod(name, 0o700)
	dir, err := top.OpenRoot(name + "/.")
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	children, err := names(dir)
	if err != nil {
		return nil, err
	}
	for _, child := range children {
		if dir.Remove(child) == nil {
			continue
		}
		_ = dir.Chmod(child, 0o700)
		moved := rand.Text()
		if err := top.Rename(name+"/"+child, moved); err != nil {
			return nil, err
		}
		lifted = append(lifted, moved)
	}
	return lifted, top.Remove(name)
}
