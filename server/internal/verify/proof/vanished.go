package proof

import (
	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/internal/wording"
	"github.com/patchlane/patchlane/server/internal/language"
	"github.com/patchlane/patchlane/server/internal/verify/internal/measure"
)

// askAboutVanished finds the reproducer's subtests that showed the bug and no longer run, as where their
// rows come from the code under test. A right fix may rename them, so as many new ones can stand in.
func (p *Patch) askAboutVanished(run *suiteRun) []*pb.Question {
	before := run.before.Report
	vanished := measure.Where(onlyIn(before, run.after, measure.Failing...), p.base.isReproducer)
	if len(vanished) <= len(measure.Where(onlyIn(run.after, before, language.Passed), p.base.isReproducer)) {
		return nil
	}
	var questions []*pb.Question
	for _, id := range vanished {
		_, output := measure.FailureOf(before, id)
		questions = append(questions, aboutTest(ChangedTest, before, id, output, "With the patch %s, which showed the bug, no longer runs.", wording.Test(id)))
	}
	return byFile(questions)
}

// onlyIn lists the innermost tests that ended in one of these ways, and that the other run lacks.
func onlyIn(report, other *language.Report, statuses ...language.Status) []string {
	return measure.Innermost(measure.Where(report.IDs(statuses...), func(id string) bool { return other.Tests[id].Status == language.Missing }))
}
