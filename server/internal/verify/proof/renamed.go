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

// turnover holds, by table, how many cases a later run has lost, and its new ones that pass.
type turnover struct {
	before, after *language.Report
	gone          map[string]int
	arrived       map[string][]string
}

func newTurnover(before, after *language.Report) *turnover {
	t := &turnover{before: before, after: after, gone: map[string]int{}, arrived: map[string][]string{}}
	for _, id := range onlyIn(before, after) {
		t.gone[tableOf(id)]++
	}
	for _, id := range onlyIn(after, before, language.Passed) {
		table := tableOf(id)
		t.arrived[table] = append(t.arrived[table], id)
	}
	return t
}

// newNames lists what a vanished case may now be called. That is nothing unless its table ran to
// its end, with a new passing case for each that is gone.
func (t *turnover) newNames(id string) []string {
	table := tableOf(id)
	finished := t.after.Packages[t.before.Tests[id].Package].Finished
	if table == "" || t.after.Tests[id].Status != language.Missing || !finished || len(t.arrived[table]) < t.gone[table] {
		return nil
	}
	return t.arrived[table]
}

// address matches the "0x4b4480" that a case's name has for a pointer, and that any edit can move.
var address = regexp.MustCompile(`0x[0-9a-f]{6,}`)

// askAboutRenamed leaves it to a person whether the new cases stand for the old, unless only an address has changed.
func (c *comparison) askAboutRenamed() []*pb.Question {
	if len(c.renamed) == 0 {
		return nil
	}
	cases, arrivals := c.turnover(), map[string]int{}
	for _, ids := range cases.arrived {
		for _, id := range ids {
			arrivals[address.ReplaceAllString(id, "0x")]++
		}
	}
	var questions []*pb.Question
	for _, id := range measure.Innermost(c.renamed) {
		if masked := address.ReplaceAllString(id, "0x"); arrivals[masked] > 0 {
			arrivals[masked]--
			continue
		}
		questions = append(questions, aboutTest(ChangedTest, cases.before, id, "New cases: "+measure.Listed(cases.newNames(id)),
			"With the patch %s no longer runs, and a case of another name passes in its place.", wording.Test(id)))
	}
	return byFile(questions)
}

// renamesReproducer finds a run that falls short only by cases to which the patch gives other names.
func (p *Patch) renamesReproducer(ctx context.Context, built *reproducer.Built, run reproducer.Run) (Result, error) {
	if run.Report == nil || run.BuildFailed {
		return Result{}, nil
	}
	left := p.notYetGreen(run)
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
	cases := newTurnover(before.Report, after)
	if slices.ContainsFunc(left, func(id string) bool { return cases.newNames(id) == nil }) {
		return Result{}, nil
	}
	return unmeasured("with the patch %s reports under another name; give the cases names that do not come from the code under test", wording.Test(left[0])).
		showing("New cases: " + measure.Listed(cases.newNames(left[0]))), nil
}
