package golang

import (
	"bytes"
	"context"
	"path"
	"slices"
	"strings"

	"golang.org/x/tools/cover"

	"github.com/patchlane/patchlane/server/internal/sandbox"
)

const coverPrefix = sandbox.ScratchDir + "/cover-"

// coverPackages gives the import paths of a module's packages that hold the files to cover.
func (s *suite) coverPackages(module string) []string {
	var packages []string
	for _, name := range s.plan.Cover {
		dir := path.Dir(name)
		if strings.HasSuffix(name, ".go") && s.layout.packages[dir] != nil && s.layout.moduleOf(dir) == module {
			packages = append(packages, s.layout.importPath(dir))
		}
	}
	slices.Sort(packages)
	return slices.Compact(packages)
}

// collectCoverage merges and removes the profiles that the last run wrote.
func (s *suite) collectCoverage(ctx context.Context) (map[string]map[int]bool, error) {
	const script = `echo "mode: set"; cat "$0"* | grep -v ^mode:; rm -f "$0"*`
	result, err := s.box.Exec(ctx, sandbox.Command{Args: []string{"sh", "-c", script, coverPrefix}})
	if err != nil {
		return nil, err
	}
	// Coverage is advice, so a profile that tested code has spoiled is only passed over.
	profiles, _ := cover.ParseProfilesFromReader(bytes.NewReader(result.Stdout))
	coverage := map[string]map[int]bool{}
	for _, name := range s.plan.Cover {
		known := path.Join(s.layout.importPath(path.Dir(name)), path.Base(name))
		length := bytes.Count(content(s.plan.Files, name), []byte("\n")) + 1
		for _, profile := range profiles {
			if profile.FileName == known {
				coverage[name] = linesRun(profile.Blocks, length)
			}
		}
	}
	return coverage, nil
}

func linesRun(blocks []cover.ProfileBlock, length int) map[int]bool {
	lines := map[int]bool{}
	for _, block := range blocks {
		for line := block.StartLine; line <= min(block.EndLine, length) && block.NumStmt > 0; line++ {
			lines[line] = lines[line] || block.Count > 0
		}
	}
	return lines
}
