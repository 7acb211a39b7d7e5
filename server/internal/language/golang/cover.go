package golang

import (
	"bytes"
	"context"
	"path"
	"slices"
	"strings"

	"golang.org/x/tools/cover"

	"github.com/patchlane/patchlane/server/internal/language"
	"github.com/patchlane/patchlane/server/internal/sandbox"
)

const coverPrefix = sandbox.ScratchDir + "/cover-"

// coverPackages gives the import paths of a module's packages that hold the files to cover.
func (s *suite) coverPackages(module string) []string {
	var packages []string
	for _, name := range s.plan.Cover {
		dir := path.Dir(name)
		if strings.HasSuffix(name, ".go") && s.layout.packages[dir] != nil && s.layout.testedBy(dir) == module {
			packages = append(packages, s.layout.importPath(dir))
		}
	}
	slices.Sort(packages)
	return slices.Compact(packages)
}

// collectCoverage merges and removes the profiles that the package's processes wrote, and gives each of its tests the result.
func (p *packageRun) collectCoverage(ctx context.Context) error {
	const script = `echo "mode: set"; cat "$0"* | grep -v ^mode:; rm -f "$0"*`
	s := p.suite
	result, err := s.box.Exec(ctx, sandbox.Command{Args: []string{"sh", "-c", script, p.profiles}})
	if err != nil {
		return err
	}
	// A profile that tested code has spoiled is passed over, and then no line is known to have run.
	profiles, err := cover.ParseProfilesFromReader(bytes.NewReader(result.Stdout))
	p.report.Coverage = language.Lines{}
	for _, name := range s.plan.Cover {
		known := path.Join(s.layout.importPath(path.Dir(name)), path.Base(name))
		length := bytes.Count(content(s.plan.Files, name), []byte("\n")) + 1
		for _, profile := range profiles {
			if profile.FileName == known {
				p.report.Coverage[name] = linesRun(profile.Blocks, length)
			}
		}
	}
	// A process that a test ends writes no profile.
	if err != nil || p.interrupted || s.layout.startsPrograms(p.dir) {
		return nil
	}
	for id, outcome := range p.report.Tests {
		outcome.Ran = p.report.Coverage
		p.report.Tests[id] = outcome
	}
	return nil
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
