package proof

import (
	"context"
	"regexp"
	"slices"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/internal/wording"
	"github.com/patchlane/patchlane/server/internal/language"
	"github.com/patchlane/patchlane/server/internal/verify/internal/measure"
	"github.com/patchlane/patchlane/server/internal/verify/reproducer"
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

// tableOf gives what holds a case, whose name may be made from what the code under test returns. It is "" for any other test.
func tableOf(id string) string {
	if parents := measure.Parents(id); len(parents) > 0 {
		return parents[0]
	}
	if table := parameters.ReplaceAllString(id, ""); table != id {
		return table
	}
	return ""
}

// newNames returns a function that lists what a vanished case may now be called. That is nothing
// unless its table ran to its end, with a new passing case for each that is gone.
func newNames(before, after *language.Report) func(id string) []string {
	gone, arrived := map[string]int{}, map[string][]string{}
	for _, id := range onlyIn(before, after) {
		gone[tableOf(id)]++
	}
	for _, id := range onlyIn(after, before, language.Passed) {
		arrived[tableOf(id)] = append(arrived[tableOf(id)], id)
	}
	return func(id string) []string {
		table := tableOf(id)
		if table == "" || after.Tests[id].Status != language.Missing || !after.Packages[before.Tests[id].Package].Finished || len(arrived[table]) < gone[table] {
			return nil
		}
		return arrived[table]
	}
}

// address matches the "0x4b4480" that a case's name has for a pointer, and that any edit can move.
var address = regexp.MustCompile(`0x[0-9a-f]{6,}`)

// askAboutRenamed leaves it to a person whether the new cases stand for the old, unless only an address has changed.
func (c *comparison) askAboutRenamed() []*pb.Question {
	if len(c.renamed) == 0 {
		return nil
	}
	arrivals := map[string]int{}
	for _, id := range onlyIn(c.after, c.before, language.Passed) {
		arrivals[address.ReplaceAllString(id, "0x")]++
	}
	var questions []*pb.Question
	for _, id := range measure.Innermost(c.renamed) {
		if masked := address.ReplaceAllString(id, "0x"); arrivals[masked] > 0 {
			arrivals[masked]--
			continue
		}
		questions = append(questions, aboutTest(ChangedTest, c.before, id, "New cases: "+measure.Listed(c.newNames(id)),
			"With the patch %s no longer runs, and a case of another name passes in its place.", wording.Test(id)))
	}
	return byFile(questions)
}

// renamesReproducer finds a run that falls short only by cases to which the patch gives other names.
func (p *Patch) renamesReproducer(ctx context.Context, built *reproducer.Built, run reproducer.Run) (Result, error) {
	if run.Report == nil || run.BuildFailed {
		return Result{}, nil
	}
	left := measure.Where(p.base.bug.Tests, func(id string) bool { return !passes(run.Report, id) })
	if len(left) == 0 || slices.ContainsFunc(left, func(id string) bool { return tableOf(id) == "" || run.Report.Tests[id].Status != language.Missing }) {
		return Result{}, nil
	}
	before, err := p.base.suite.Wait(ctx)
	if err != nil {
		return Result{}, err
	}
	selection := language.Selection{Timeout: p.allowance(suitePlan{}, before)}
	after, err := built.RunTests(ctx, selection, measure.MayHang, p.legs.Of(pb.ProofKind_PROOF_KIND_GREEN, "under other names"))
	if err != nil {
		return Result{}, err
	}
	namesOf := newNames(before.Report, after)
	if slices.ContainsFunc(left, func(id string) bool { return namesOf(id) == nil }) {
		return Result{}, nil
	}
	return unmeasured("with the patch %s reports under another name; give the cases names that do not come from the code under test", wording.Test(left[0])).
		showing("New cases: " + measure.Listed(namesOf(left[0]))), nil
}
