package proof

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/internal/text"
	"github.com/patchlane/patchlane/server/internal/language"
	"github.com/patchlane/patchlane/server/internal/tree"
	"github.com/patchlane/patchlane/server/internal/verify/internal/measure"
)

// Tests that fail or skip on both sides say nothing about a patch. That matters where they are the
// only ones that might have run a part of it.

// passingCoverage gives the lines that passing tests ran. A test that failed may have run a changed
// line on its way, so then the others are run once more without it.
func (p *Patch) passingCoverage(ctx context.Context, run *suiteRun, reached *reach, silent []string) (language.Lines, error) {
	mayHaveRun := func(id string) bool { return run.after.Tests[id].Ran == nil || reached.runsChange(id) }
	failing := measure.Where(silent, func(id string) bool { return run.after.Tests[id].Status != language.Skipped })
	if run.after.Coverage == nil || !slices.ContainsFunc(failing, mayHaveRun) {
		return run.after.Coverage, nil
	}
	names := measure.Where(measure.Outermost(run.after.IDs(language.Passed)), mayHaveRun)
	selection := language.Selection{Names: append([]string{}, names...), Cover: true, Timeout: run.timeout}
	report, err := run.build.RunTests(ctx, selection, measure.MustFinish, p.legs.Of(run.kind, "passing tests alone"))
	if err != nil {
		return nil, err
	}
	coverage := language.Lines{}
	for file, lines := range run.after.Coverage {
		coverage[file] = map[int]bool{}
		for line := range lines {
			coverage[file][line] = report.Coverage[file][line]
		}
	}
	return coverage, nil
}

// askAboutUntested asks once for each file with a change that no passing test is known to run.
func (v *visibleRuns) askAboutUntested(needed map[hunkID]bool) []*pb.Question {
	var questions []*pb.Question
	asked, silent, unrun := map[string]bool{}, measure.Innermost(v.silent), v.unrun()
	for _, hunk := range v.reached.hunks {
		line := v.firstUntested(hunk, needed)
		if line == 0 || asked[hunk.Path] {
			continue
		}
		blind := measure.Where(silent, func(id string) bool { return v.reached.mayRead(id, hunk.Path) })
		if len(blind)+len(unrun) == 0 {
			continue
		}
		asked[hunk.Path] = true
		question := aboutFile(UntestedChange, hunk.Path, v.whySilent(blind, unrun),
			"No passing test is known to run the change at %s:%d, and %s that might have did not run or pass, with the patch or without it.",
			hunk.Path, line, text.Count(len(blind)+len(unrun), "test"))
		question.Line = int32(line)
		questions = append(questions, question)
	}
	return questions
}

// splitByDoubt sets apart the hunks that would be asked about unless the reproducer needs them.
func (v *visibleRuns) splitByDoubt(hunks []tree.Hunk) (deciding, others []tree.Hunk) {
	anySilent := len(v.silent)+len(v.unrun()) > 0
	for _, hunk := range hunks {
		if anySilent && !v.reached.isPlaced(hunk) {
			deciding = append(deciding, hunk)
		} else {
			others = append(others, hunk)
		}
	}
	return deciding, others
}

// firstUntested is zero for a hunk that passing tests ran. Where coverage cannot say, as of a constant
// or of data, the reproducer's need of it must.
func (v *visibleRuns) firstUntested(hunk tree.Hunk, needed map[hunkID]bool) int {
	if lines := missed(v.passing, hunk); len(lines) > 0 {
		return lines[0].first
	}
	if v.reached.isPlaced(hunk) || needed[idOf(hunk)] {
		return 0
	}
	return max(1, hunk.NewStart)
}

func (v *visibleRuns) whySilent(tests, packages []string) string {
	const shown = 5
	// Failures come first, since they say more than skips.
	tests = slices.SortedStableFunc(slices.Values(tests), func(a, b string) int { return int(v.run.after.Tests[b].Status - v.run.after.Tests[a].Status) })
	gist := func(failure string) string { return cmp.Or(v.run.build.Lab.Difference(failure), measure.Gist(failure)) }
	var evidence strings.Builder
	for _, name := range packages[:min(len(packages), shown)] {
		pkg, how := v.run.after.Packages[name], "does not build or load"
		if pkg.Fault == "" {
			how = "ends before its tests do"
		}
		fmt.Fprintf(&evidence, "%s %s: %s\n", packageName(name), how, gist(cmp.Or(pkg.Fault, pkg.Output)))
	}
	for _, id := range tests[:min(len(tests), shown)] {
		outcome := v.run.after.Tests[id]
		fmt.Fprintf(&evidence, "%s%s\n", measure.Ending(v.run.after, id), measure.Prefixed(": ", gist(outcome.Failure+"\n"+outcome.Output)))
	}
	return evidence.String()
}
