package golang

import (
	"bytes"
	"context"
	"crypto/rand"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/tools/cover"

	"github.com/patchlane/patchlane/server/internal/language"
	"github.com/patchlane/patchlane/server/internal/sandbox"
)

const coverPrefix = sandbox.ScratchDir + "/cover-"

// coverPatterns names the packages that hold the files to cover, for a module's -coverpkg. It goes by folder,
// since a module may link another of the tree or, under the same import path, a published copy of it.
func (s *suite) coverPatterns(module string) string {
	var patterns []string
	for _, name := range s.plan.Cover {
		if dir := path.Dir(name); strings.HasSuffix(name, ".go") && s.layout.packages[dir] != nil {
			relative, _ := filepath.Rel(module, dir) // Both are relative to the tree's root.
			patterns = append(patterns, "./"+relative)
		}
	}
	slices.Sort(patterns)
	return strings.Join(slices.Compact(patterns), ",")
}

// allWithCoverage is all for a selection that asks for coverage.
func (p *packageRun) allWithCoverage(ctx context.Context, tests []string, withCanaries bool) error {
	measuring := p
	if p.twin != nil {
		measuring = &packageRun{suite: p.suite, binary: p.twin, timeout: p.timeout, report: language.NewReport()}
	}
	if measuring.covered {
		measuring.profiles = coverPrefix + rand.Text()
	}
	if err := p.all(ctx, tests, withCanaries); err != nil || !measuring.covered {
		return err
	}
	if measuring != p {
		if err := measuring.all(ctx, tests, false); err != nil {
			return err
		}
		p.report.Commands = append(p.report.Commands, measuring.report.Commands...)
	}
	return p.collectCoverage(ctx, measuring)
}

// collectCoverage merges and removes the profiles that a run wrote, and gives each of the package's tests the result.
func (p *packageRun) collectCoverage(ctx context.Context, measuring *packageRun) error {
	const script = `echo "mode: set"; cat "$0"* | grep -v ^mode:; rm -f "$0"*`
	s := p.suite
	result, err := s.box.Exec(ctx, sandbox.Command{Args: []string{"sh", "-c", script, measuring.profiles}})
	if err != nil {
		return err
	}
	// A profile that tested code has spoiled is passed over, and a process that a test ends writes none.
	profiles, err := cover.ParseProfilesFromReader(bytes.NewReader(result.Stdout))
	whole := err == nil && !measuring.interrupted && !s.layout.startsPrograms(p.dir)
	p.report.Coverage = language.Lines{}
	wanted := map[string]string{}
	for _, name := range s.plan.Cover {
		wanted[path.Join(s.layout.importPath(path.Dir(name)), path.Base(name))] = name
	}
	for _, profile := range profiles {
		if name, ok := wanted[profile.FileName]; ok {
			p.report.Coverage[name] = linesRun(profile.Blocks, bytes.Count(content(s.plan.Files, name), []byte("\n"))+1)
		}
		// A module that replaces another goes by the other's path, which the layout does not know.
		whole = whole && s.layout.folders[path.Dir(profile.FileName)] != ""
	}
	if !whole {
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
