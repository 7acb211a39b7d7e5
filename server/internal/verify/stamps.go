package verify

import (
	"context"
	"errors"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/patchlane/patchlane/server/internal/language"
	"github.com/patchlane/patchlane/server/internal/sandbox"
	"github.com/patchlane/patchlane/server/internal/target/config"
	"github.com/patchlane/patchlane/server/internal/tree"
)

// Stamps show what a hash taken afterwards would not: a file that was rewritten for a run and then put back.

func (s *station) readStamps(ctx context.Context, dirs ...string) (map[string]string, error) {
	stamps, err := s.workspace.Sandbox().List(ctx, sandbox.Listing{Dirs: dirs, Stamps: true, Skip: "node_modules"})
	maps.DeleteFunc(stamps, func(_, stamp string) bool { return stamp == "" })
	return stamps, err
}

func (s *station) stamp(ctx context.Context, dir string) error {
	stamps, err := s.readStamps(ctx, dir)
	if err != nil {
		return err
	}
	if dir == sandbox.WorkDir && len(stamps) == 0 {
		return errors.New("the sandbox lists none of its files (an image needs find and stat), so they cannot be checked")
	}
	maps.Copy(stamps, s.stamps)
	s.stamps = stamps
	return nil
}

// disturbed returns the files that judge a patch and that a build or run has changed, removed or added.
func (s *station) disturbed(ctx context.Context) (map[string]bool, error) {
	now, err := s.readStamps(ctx, sandbox.WorkDir, language.BuildDir)
	if err != nil {
		return nil, err
	}
	changed := map[string]bool{}
	for _, inSandbox := range slices.Concat(slices.Collect(maps.Keys(now)), slices.Collect(maps.Keys(s.stamps))) {
		if now[inSandbox] == s.stamps[inSandbox] {
			continue
		}
		name, inTree := strings.CutPrefix(inSandbox, sandbox.WorkDir+"/")
		if !inTree {
			changed[name] = s.stamps[inSandbox] != ""
			continue
		}
		// Tested code chooses these names.
		if tree.CheckPath(name) != nil {
			continue
		}
		switch class := s.lab.Config.Class(name); {
		case s.plan.Files.Has(name):
			changed[name] = class != config.Source && class != config.Other || isCode(name)
		default:
			changed[name] = isRunnerHook(name) || class == config.Protected && (isCode(name) || slices.Contains(settingsExtensions, path.Ext(name)))
		}
	}
	maps.DeleteFunc(changed, func(_ string, matters bool) bool { return !matters })
	return changed, nil
}

var (
	codeExtensions     = strings.Fields(".go .py .js .mjs .cjs .jsx .ts .mts .cts .tsx .c .h .cc .cpp .hpp .java .kt .rs .rb")
	settingsExtensions = strings.Fields(".ini .toml .cfg .pth")
)

func isCode(name string) bool { return slices.Contains(codeExtensions, path.Ext(name)) }

// isRunnerHook reports whether a runner loads a file just because it is there, and lets it change results.
func isRunnerHook(name string) bool { return path.Base(name) == "conftest.py" }

// tampered names a file that was disturbed with the patch and not without it, if there is one.
func (s *station) tampered(ctx context.Context, usual map[string]bool) (string, error) {
	disturbed, err := s.disturbed(ctx)
	for _, name := range slices.Sorted(maps.Keys(disturbed)) {
		if !usual[name] {
			return name, nil
		}
	}
	return "", err
}
