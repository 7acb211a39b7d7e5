package proof

import (
	"slices"
	"strings"

	"github.com/patchlane/patchlane/server/internal/language"
	"github.com/patchlane/patchlane/server/internal/tree"
)

// reach tells which tests run a patch's changes, from the lines that a run of the suite covered.
type reach struct {
	report *language.Report
	// hunks are the changes to source, less those to comments alone.
	hunks []tree.Hunk
	// allPlaced says that each of them is lines that tests run, and none a constant or data that any test might read.
	allPlaced bool
	// beyondSource says that dependencies or settings changed too, which can reach any test.
	beyondSource bool
}

func (p *Patch) reachIn(report *language.Report) *reach {
	r := &reach{report: report, hunks: p.workingHunks()}
	r.beyondSource = slices.ContainsFunc(p.changes, func(change tree.Change) bool { return p.base.Lab.ReadEdit(change) != language.Edit{} })
	r.allPlaced = !r.beyondSource && !slices.ContainsFunc(r.hunks, func(hunk tree.Hunk) bool { return !r.isPlaced(hunk) })
	return r
}

// newLines gives the lines that a hunk writes. There are none where last is less than first.
func newLines(hunk tree.Hunk) (first, last int) {
	if hunk.Whole != nil && hunk.Whole.Old == nil {
		return 1, strings.Count(string(hunk.Whole.New.Data), "\n") + 1
	}
	return hunk.NewStart, hunk.NewStart + hunk.NewLines - 1
}

// ran reports whether one of a hunk's lines ran or, for a deletion, one beside the gap.
func ran(lines language.Lines, hunk tree.Hunk) bool {
	first, last := newLines(hunk)
	if last < first {
		first, last = last, first
	}
	for line := first; line <= last; line++ {
		if lines[hunk.Path][line] {
			return true
		}
	}
	return false
}

// isPlaced reports whether coverage speaks for a hunk: tests ran its lines, or could have and did not.
func (r *reach) isPlaced(hunk tree.Hunk) bool {
	if !ran(r.report.Coverage, hunk) {
		return len(missed(r.report.Coverage, hunk)) > 0
	}
	// Lines that run only as their file is loaded are declarations.
	for _, outcome := range r.report.Tests {
		if outcome.Status == language.Passed && (outcome.Ran == nil || ran(outcome.Ran, hunk)) {
			return true
		}
	}
	return false
}

// lineRange is from its first line to its last, both included.
type lineRange struct{ first, last int }

// missed lists each run of a hunk's executable lines that did not run.
func missed(coverage language.Lines, hunk tree.Hunk) []lineRange {
	var ranges []lineRange
	first, last := newLines(hunk)
	for line := first; line <= last; line++ {
		hasRun, executable := coverage[hunk.Path][line]
		switch end := len(ranges) - 1; {
		case hasRun || !executable:
		case end >= 0 && ranges[end].last == line-1:
			ranges[end].last = line
		default:
			ranges = append(ranges, lineRange{line, line})
		}
	}
	return ranges
}

// runsChange reports whether a test is known to have run a changed line.
func (r *reach) runsChange(id string) bool {
	return slices.ContainsFunc(r.hunks, func(hunk tree.Hunk) bool { return ran(r.report.Tests[id].Ran, hunk) })
}

// mayRead reports whether a changed file could have a say in a test.
func (r *reach) mayRead(id, file string) bool {
	lines := r.report.Tests[id].Ran
	_, loaded := lines[file]
	_, measured := r.report.Coverage[file]
	return lines == nil || loaded || !measured
}

// isOutOfReach reports whether a test's process is known to have loaded nothing that changed.
func (r *reach) isOutOfReach(id string) bool {
	return len(r.hunks) > 0 && !r.beyondSource && !slices.ContainsFunc(r.hunks, func(hunk tree.Hunk) bool { return r.mayRead(id, hunk.Path) })
}

// mayRunChange reports whether a test ran a changed line, or coverage cannot say.
func (r *reach) mayRunChange(id string) bool {
	return r.runsChange(id) || r.report.Tests[id].Ran == nil || !r.allPlaced && !r.isOutOfReach(id)
}
