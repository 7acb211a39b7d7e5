package local

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/patchlane/patchlane/server/internal/input"
	"github.com/patchlane/patchlane/server/internal/sandbox"
	"github.com/patchlane/patchlane/server/internal/source"
	"github.com/patchlane/patchlane/server/internal/target"
	"github.com/patchlane/patchlane/server/internal/target/config"
	"github.com/patchlane/patchlane/server/internal/verify"
)

// Init writes a first patchlane.yaml for the project in dir, and returns its path. That is further
// up if the project is linked with others. It never replaces one.
func Init(ctx context.Context, dir string) (path string, err error) {
	var folder source.Source
	if folder.Path, err = filepath.Abs(dir); err != nil {
		return "", err
	}
	pinned, err := folder.Pin(ctx)
	if err != nil {
		return "", input.Bad(err)
	}
	files := pinned.Tree
	if found := findProject(ctx, folder, pinned, nil); found != nil {
		dir, files = found.dir, found.repository.Sub(found.root)
	}
	path = filepath.Join(dir, config.FileName)
	if _, err := os.Lstat(path); err == nil {
		return "", input.Bad(fmt.Errorf("%s already exists; edit it, or remove it to start again", path))
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if err != nil {
		return "", err
	}
	_, err = file.WriteString(config.Starter(files))
	if err = errors.Join(err, file.Close()); err != nil {
		return "", errors.Join(err, os.Remove(path))
	}
	return path, nil
}

// Try runs the tests of the project in dir once, as a verdict would.
func Try(ctx context.Context, provider sandbox.Provider, dir string, progress func(string)) (verify.SuiteSummary, error) {
	pinned, err := source.Source{Path: dir}.Pin(ctx)
	if err != nil {
		return verify.SuiteSummary{}, err
	}
	project, err := target.New(pinned.Tree, pinned.Config)
	if err != nil {
		return verify.SuiteSummary{}, err
	}
	lab, err := target.Prepare(ctx, provider, project, progress)
	if err != nil {
		return verify.SuiteSummary{}, err
	}
	return verify.TrySuite(ctx, lab)
}
