package server

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/patchlane/patchlane/server/internal/source"
	"github.com/patchlane/patchlane/server/internal/target/config"
)

// InitTarget writes a first patchlane.yaml for the project in dir, and returns its path. It never
// replaces one.
func InitTarget(dir string) (path string, err error) {
	path = filepath.Join(dir, config.FileName)
	if _, err := os.Lstat(path); err == nil {
		return "", badInput(fmt.Errorf("%s already exists; edit it, or remove it to start again", path))
	}
	pinned, err := source.Source{Path: dir}.Pin(context.Background())
	if err != nil {
		return "", badInput(err)
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if err != nil {
		return "", err
	}
	_, err = file.WriteString(config.Starter(pinned.Tree))
	if err = errors.Join(err, file.Close()); err != nil {
		return "", errors.Join(err, os.Remove(path))
	}
	return path, nil
}
