package source

import (
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/patchlane/patchlane/server/internal/target/config"
	"github.com/patchlane/patchlane/server/internal/tree"
)

// takeHeldOut moves the held-out tests out of a pinned tree. Those that the source names lie over
// those that the configuration names.
func (at *location) takeHeldOut(pinned *Pinned) error {
	folders, err := at.heldOutFolders(pinned.Tree, pinned.Config)
	if err != nil {
		return err
	}
	if len(folders) == 0 && at.HeldOut == "" {
		return nil
	}
	configured, _ := config.HeldOutFolder(pinned.Tree, pinned.Config)
	var tests *tree.Tree
	for _, folder := range slices.Compact([]string{configured, at.HeldOut}) {
		if folder == "" {
			continue
		}
		found, err := at.readHeldOut(pinned.Tree, folder)
		if err == nil && found.Len() == 0 && (folder == at.HeldOut || at.HeldOut == "") {
			err = fmt.Errorf("the held-out folder %s is missing or holds no files", folder)
		}
		if err != nil {
			return err
		}
		if tests, err = tests.Overlay(found); err != nil {
			return fmt.Errorf("held-out tests: %w", err)
		}
	}
	pinned.Tree, pinned.HeldOut = without(pinned.Tree, folders), tests
	return nil
}

func (at *location) readHeldOut(files *tree.Tree, folder string) (*tree.Tree, error) {
	if filepath.IsAbs(folder) {
		dir, err := realFolder(folder)
		if err != nil {
			return nil, fmt.Errorf("held-out tests: %w", err)
		}
		return readFolder(dir)
	}
	if folder = path.Clean(folder); files.HasDir(folder) || at.dir == "" {
		return files.Sub(folder), nil
	}
	// The folder may be ignored, or newer than the commit. A link must not lead to the host's files.
	if !newDisk(at.dir).isPlainFolder(folder) {
		return nil, nil
	}
	return readFolder(filepath.Join(at.dir, folder))
}

// heldOutFolders lists the folders of a tree that the source or the configuration holds out.
func (at *location) heldOutFolders(files *tree.Tree, override []byte) ([]string, error) {
	var folders []string
	configured, err := config.HeldOutFolder(files, override)
	if err != nil {
		return nil, err
	}
	if configured != "" {
		folders = append(folders, configured)
	}
	switch {
	case at.HeldOut == "":
	case !filepath.IsAbs(at.HeldOut):
		if err := tree.CheckPath(path.Clean(at.HeldOut)); err != nil {
			return nil, fmt.Errorf("the held-out folder must be inside the project, or be an absolute path: %w", err)
		}
		folders = append(folders, path.Clean(at.HeldOut))
	case at.dir != "":
		dir, err := realFolder(at.HeldOut)
		if err != nil {
			return nil, fmt.Errorf("held-out tests: %w", err)
		}
		if up, _ := filepath.Rel(dir, at.dir); filepath.IsLocal(up) {
			return nil, fmt.Errorf("the held-out folder %s holds the whole project: keep held-out tests in a folder of their own", at.HeldOut)
		}
		if down, _ := filepath.Rel(at.dir, dir); filepath.IsLocal(down) {
			folders = append(folders, down)
		}
	}
	return folders, nil
}

func without(files *tree.Tree, folders []string) *tree.Tree {
	return files.Filter(func(name string) bool {
		return !slices.ContainsFunc(folders, func(folder string) bool { return strings.HasPrefix(name, folder+"/") })
	})
}
