package proof

import (
	"maps"
	"slices"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/internal/wording"
	"github.com/patchlane/patchlane/server/internal/language"
	"github.com/patchlane/patchlane/server/internal/tree"
	"github.com/patchlane/patchlane/server/internal/verify/internal/measure"
)

// deselected finds the tests that an orderly run left out, where a finished change edits settings
// that may choose tests. Like tests that it removes, they are for a person to judge.
func (p *Patch) deselected(run *suiteRun) map[string]bool {
	editsSettings := slices.ContainsFunc(p.changes, func(change tree.Change) bool { return p.base.Lab.ReadEdit(change).Settings })
	if !editsSettings || !p.base.bug.IsFinishedChange() || measure.TroubleOf(run.after) != "" {
		return nil
	}
	return measure.SetOf(measure.Where(run.before.Report.IDs(language.Passed), func(id string) bool {
		status := run.after.Tests[id].Status
		return (status == language.Missing || status == language.Skipped) && !p.base.isReproducer(id)
	}))
}

func (v *visibleRuns) askAboutDeselected() []*pb.Question {
	var questions []*pb.Question
	for _, id := range measure.Outermost(slices.Sorted(maps.Keys(v.deselected))) {
		questions = append(questions, aboutTest(ChangedTest, v.run.before.Report, id, "", "With the change, which edits the project's settings, %s no longer runs.", wording.Test(id)))
	}
	return byFile(questions)
}
