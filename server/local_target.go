package server

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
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
	var err error
	l.Patch = options.Patch
	switch {
	case options.Change != nil:
		l.Change, err = readChange(ctx, &folder, *options.Change)
	case options.FindProject:
		l.Patch, err = movePatch(ctx, &folder, options.Patch)
	}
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
