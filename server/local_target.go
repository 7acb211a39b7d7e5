package server

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/server/internal/input"
	"github.com/patchlane/patchlane/server/internal/source"
	"github.com/patchlane/patchlane/server/internal/target/config"
	"github.com/patchlane/patchlane/server/internal/tree"
)

// localTargetPrefix keeps a folder from passing for a configured target of the same name.
const localTargetPrefix = "local-"

var notInTargetName = regexp.MustCompile(`[^A-Za-z0-9._-]+`)

func (l *Local) register(ctx context.Context, options LocalOptions) (TargetConfig, error) {
	folder := TargetConfig{Path: options.Dir, HeldOut: options.HeldOut, Config: options.TargetConfig, ownConfigOnly: options.OwnConfigOnly}
	for _, path := range []*string{&folder.Path, &folder.HeldOut, &folder.Config} {
		if *path == "" {
			continue
		}
		_, err := os.Stat(*path)
		if err == nil {
			*path, err = filepath.Abs(*path)
		}
		if err != nil {
			return folder, err
		}
	}
	l.Target = fmt.Sprintf("%s%.50s", localTargetPrefix, strings.Trim(notInTargetName.ReplaceAllString(filepath.Base(folder.Path), "-"), "-"))
	if options.Change == nil {
		return folder, nil
	}
	var err error
	l.Change, err = readChange(ctx, &folder, *options.Change)
	return folder, err
}

// RepositoryDiff returns an incident's patch, after any test that was written for it, with its paths
// from the top of the repository, which is how git apply reads them.
func RepositoryDiff(in *pb.Incident) (string, error) {
	diff := in.GetReproduction().GetDiff() + in.GetPatch().GetDiff()
	if prefix := in.GetBase().GetPrefix(); prefix != "" {
		return tree.Reroot(diff, prefix)
	}
	return diff, nil
}

// InitTarget writes a first patchlane.yaml for the project in dir, and returns its path. It never
// replaces one.
func InitTarget(dir string) (path string, err error) {
	path = filepath.Join(dir, config.FileName)
	if _, err := os.Lstat(path); err == nil {
		return "", input.Bad(fmt.Errorf("%s already exists; edit it, or remove it to start again", path))
	}
	pinned, err := source.Source{Path: dir}.Pin(context.Background())
	if err != nil {
		return "", input.Bad(err)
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
