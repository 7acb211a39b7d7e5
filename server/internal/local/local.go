// Package local makes a target of a folder that a command names: it finds the project, and divides a finished change.
package local

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/server/internal/source"
	"github.com/patchlane/patchlane/server/internal/tree"
)

// TargetPrefix keeps a folder from passing for a configured target of the same name.
const TargetPrefix = "local-"

var notInTargetName = regexp.MustCompile(`[^A-Za-z0-9._-]+`)

// Options names a folder, and what to judge in it.
type Options struct {
	Dir string
	// HeldOut is a folder of held-out tests, and TargetConfig a file to use as patchlane.yaml.
	HeldOut      string
	TargetConfig string
	// OwnConfigOnly ignores a patchlane.yaml that is not in the change's parent, as its author may have written it.
	OwnConfigOnly bool
	// Change, if set, is a finished change to judge. The target is then its parent.
	Change *ChangeOptions
	// Patch is a diff to judge instead.
	Patch []byte
	// FindProject lets the target be another folder of Dir's repository, as it always may for a Change: the one
	// that holds the patched project and those linked with it. It is unset where other paths start from Dir.
	FindProject bool
}

// Target is the folder as the pipeline takes it.
type Target struct {
	Name   string
	Source source.Source
	// Change is set if Options.Change is.
	Change *Change
	// Patch is Options.Patch, as it applies to Source.
	Patch []byte
}

// Open reads the folder.
func Open(ctx context.Context, options Options) (Target, error) {
	folder := source.Source{Path: options.Dir, HeldOut: options.HeldOut, Config: options.TargetConfig, OwnConfigOnly: options.OwnConfigOnly}
	for _, path := range []*string{&folder.Path, &folder.HeldOut, &folder.Config} {
		if *path == "" {
			continue
		}
		_, err := os.Stat(*path)
		if err == nil {
			*path, err = filepath.Abs(*path)
		}
		if err != nil {
			return Target{}, err
		}
	}
	name := strings.Trim(notInTargetName.ReplaceAllString(filepath.Base(folder.Path), "-"), "-")
	opened := Target{Name: fmt.Sprintf("%s%.50s", TargetPrefix, name), Source: folder, Patch: options.Patch}
	var err error
	switch {
	case options.Change != nil:
		opened.Change, err = readChange(ctx, &opened.Source, *options.Change)
	case options.FindProject:
		opened.Patch, err = movePatch(ctx, &opened.Source, options.Patch)
	}
	return opened, err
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
