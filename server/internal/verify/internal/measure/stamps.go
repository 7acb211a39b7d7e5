package measure

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/patchlane/patchlane/server/internal/language"
	"github.com/patchlane/patchlane/server/internal/sandbox"
	"github.com/patchlane/patchlane/server/internal/target/config"
	"github.com/patchlane/patchlane/server/internal/tree"
)

// Stamps show what a hash taken afterwards would not: a file that was rewritten for a run and then put back.

func (b *Build) readStamps(ctx context.Context, dirs ...string) (map[string]string, error) {
	stamps, err := b.Workspace.Sandbox().List(ctx, sandbox.Listing{Dirs: dirs, Stamps: true, Skip: config.InstalledFolder()})
	maps.DeleteFunc(stamps, func(_, stamp string) bool { return stamp == "" })
	return stamps, err
}

// Stamp notes the state of the tree's files, before anything is built. Only its first call counts.
func (b *Build) Stamp(ctx context.Context) error {
	if b.stamps != nil {
		return nil
	}
	stamps, err := b.readStamps(ctx, sandbox.WorkDir)
	if err != nil {
		return err
	}
	if len(stamps) == 0 {
		return errors.New("the sandbox lists none of its files (an image needs find and stat), so they cannot be checked")
	}
	b.stamps = stamps
	return nil
}

// stampBuild adds what the build made. That includes source which it generates again, but nothing behind the wall.
func (b *Build) stampBuild(ctx context.Context) error {
	dirs := []string{language.BuildDir}
	if len(b.Lab.Config.Build) > 0 {
		dirs = append(dirs, sandbox.WorkDir)
	}
	stamps, err := b.readStamps(ctx, dirs...)
	for inSandbox, stamp := range stamps {
		name, inTree := strings.CutPrefix(inSandbox, sandbox.WorkDir+"/")
		if !inTree || b.Plan.Files.Has(name) && b.Lab.Config.Class(name) == config.Source {
			b.stamps[inSandbox] = stamp
		}
	}
	return err
}

// Disturbed returns the files that judge a patch and that a build or run has changed, removed or added.
func (b *Build) Disturbed(ctx context.Context) (map[string]bool, error) {
	now, err := b.readStamps(ctx, sandbox.WorkDir, language.BuildDir)
	if err != nil {
		return nil, err
	}
	disturbed := map[string]bool{}
	for _, inSandbox := range slices.Concat(slices.Collect(maps.Keys(now)), slices.Collect(maps.Keys(b.stamps))) {
		if now[inSandbox] == b.stamps[inSandbox] {
			continue
		}
		name, inTree := strings.CutPrefix(inSandbox, sandbox.WorkDir+"/")
		if inTree && b.judges(name) || !inTree && b.stamps[inSandbox] != "" {
			disturbed[name] = true
		}
	}
	return disturbed, nil
}

// judges reports whether a file under the tree's root can decide a test's result.
func (b *Build) judges(name string) bool {
	// Tested code chooses these names.
	if tree.CheckPath(name) != nil {
		return false
	}
	if !b.Plan.Files.Has(name) {
		return b.Lab.IsLoadedUnasked(name)
	}
	class := b.Lab.Config.Class(name)
	return class != config.Source && class != config.Other || b.Lab.IsCode(name)
}

// Tampered lists the files that were disturbed here and are not among the usual ones.
func (b *Build) Tampered(ctx context.Context, usual map[string]bool) ([]string, error) {
	disturbed, err := b.Disturbed(ctx)
	return Where(slices.Sorted(maps.Keys(disturbed)), func(name string) bool { return !usual[name] }), err
}
