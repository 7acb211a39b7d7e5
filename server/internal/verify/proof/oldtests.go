package proof

import (
	"context"
	"slices"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/internal/text"
	"github.com/patchlane/patchlane/internal/wording"
	"github.com/patchlane/patchlane/server/internal/language"
	"github.com/patchlane/patchlane/server/internal/tree"
	"github.com/patchlane/patchlane/server/internal/verify/internal/measure"
)

// A reproducer's files can replace tests, and so could hide what a patch breaks. The tests that they
// replace are therefore run too, as they were.

// replacedTests lists the files that the reproducer changes or deletes. Where its author wrote the
// patch too, it lists the new ones as well, which could disarm their neighbours, and else those that plainly could.
func (b *Base) replacedTests() []string {
	if b.Original == nil {
		return nil
	}
	var replaced []string
	for _, change := range tree.Compare(b.Original, b.Lab.Base) {
		if change.Old != nil || b.bug.IsFinishedChange() || b.Lab.SteersTests(change.Path, change.New.Data) {
			replaced = append(replaced, change.Path)
		}
	}
	return replaced
}

// oldTests is the patch as the replaced tests saw it.
type oldTests struct {
	run      *suiteRun
	compared *comparison
}

// runOldTests returns nil where no test was replaced.
func (p *Patch) runOldTests(ctx context.Context) (*oldTests, error) {
	if p.base.oldTests == nil {
		return nil, nil
	}
	lab := p.base.Lab
	wholeFiles := slices.DeleteFunc(tree.Compare(lab.Base, p.base.Original), func(change tree.Change) bool { return lab.HoldsTests(change.Path) })
	restored, err := lab.WithInlineTests(p.tested, p.base.Original).WithChanges(wholeFiles)
	if err != nil {
		return nil, err
	}
	replaced := p.base.replacedTests()
	plan := suitePlan{role: "old-tests", kind: pb.ProofKind_PROOF_KIND_SUITE, before: p.base.oldTests, mayNotBuild: true}
	run, err := p.buildAndRun(ctx, plan, language.Plan{Files: restored, TestFiles: replaced})
	if err != nil {
		return nil, err
	}
	expected := measure.Where(run.before.Report.IDs(language.Passed), func(id string) bool {
		// Where old tests no longer build, those in untouched files have run beside the new ones.
		outcome := run.before.Report.Tests[id]
		unbuilt := run.after.Packages[outcome.Package].Fault != ""
		// Naming a test as the reproducer agrees to its new form.
		agreed := !p.base.bug.IsFinishedChange() && p.base.isReproducer(id)
		return !agreed && (!unbuilt || outcome.File == "" || slices.Contains(replaced, outcome.File))
	})
	compared, err := p.compare(ctx, run, expected, nil)
	return &oldTests{run, compared}, err
}

// judgeOldTests asks about each old test that the change reverses, removes or skips.
func (p *Patch) judgeOldTests(old *oldTests, v *visibleRuns) Result {
	suite := v.run
	if old == nil {
		return p.judgeOwnTests(language.NewReport(), suite)
	}
	before, now := old.run.before.Report, suite.after
	// A parent fails with its subtest, which speaks for itself.
	reversed := measure.Where(measure.Innermost(old.compared.broken), func(id string) bool {
		return len(measure.FailingWithin(old.run.after, id)) == 0
	})
	settled := measure.SetOf(slices.Concat(old.compared.broken, old.compared.flaky, old.compared.renamed, v.compared.flaky, v.compared.unsettled))
	lost := measure.Outermost(measure.Where(before.IDs(language.Passed), func(id string) bool {
		return !settled[id] && !passes(now, id)
	}))
	moves := newMoves(p.base.Original, before, p.base.Lab.Base, now)
	var questions []*pb.Question
	edits := map[string]string{}
	ask := func(id, evidence, message string) {
		file := before.Tests[id].File
		if _, known := edits[file]; !known {
			edits[file] = text.Clip(p.base.testEdits(file), measure.MaxShownBytes)
		}
		questions = append(questions, aboutTest(ChangedTest, before, id, evidence+edits[file], message, wording.Test(id)))
	}
	for _, id := range reversed {
		ask(id, old.compared.output(id), "In its old form, %s passed before the change and does not now.")
	}
	var broken []Result
	for _, id := range lost {
		switch status := now.Tests[id].Status; {
		case status == language.Skipped:
			ask(id, "", "The change skips %s, which passed.")
		case status != language.Missing:
			broken = append(broken, p.judgeOwnFailure(now, id))
		case !moves.found(id):
			ask(id, "", "The change removes %s, which passed.")
		}
	}
	return worst(worst(broken...), p.judgeOwnTests(before, suite), old.compared.open(), Result{Questions: byFile(questions)})
}

// judgeOwnTests looks at the tests that the reproducer's files add. They are delivered with the patch, but
// are on the base's side too, where they would otherwise pass for old failures.
func (p *Patch) judgeOwnTests(old *language.Report, suite *suiteRun) Result {
	files := measure.Where(p.base.bug.FilePaths(), func(name string) bool { return p.delivered.Has(name) && p.base.Lab.IsCode(name) })
	built := p.judgeAddedFiles(old, suite.after, files)
	if built.Status == Failed && !p.base.bug.IsFinishedChange() {
		built = unmeasured("one of the reproducer's files builds or loads neither with the patch nor without it").showing(built.Output)
	}
	results, reproducers := []Result{built}, measure.SetOf(p.base.bug.Tests)
	for _, id := range measure.Innermost(suite.after.IDs(measure.Failing...)) {
		isNew := old.Tests[id].Status == language.Missing && slices.Contains(files, suite.after.Tests[id].File)
		if isNew && suite.before.Report.Tests[id].Status >= language.Failed && !reproducers[id] {
			results = append(results, p.judgeOwnFailure(suite.after, id))
		}
	}
	return worst(results...)
}

// judgeOwnFailure has nothing to say of a test that fails on both sides for what the sandbox lacks.
func (p *Patch) judgeOwnFailure(report *language.Report, id string) Result {
	_, output := measure.FailureOf(report, id)
	if p.base.Lab.Difference(output) != "" {
		return Result{}
	}
	return Result{Questions: []*pb.Question{aboutTest(ChangedTest, report, id, output, "As the change leaves it, %s.", measure.Ending(report, id))}}
}

// askAboutUnskipped is a question and no rejection, since a right fix also fails a test that expects the bug.
func (run *suiteRun) askAboutUnskipped() []*pb.Question {
	var questions []*pb.Question
	for _, id := range measure.Innermost(measure.Where(run.after.IDs(measure.Failing...), run.stopsSkipping)) {
		_, output := measure.FailureOf(run.after, id)
		questions = append(questions, aboutTest(ChangedTest, run.after, id, output, "With the patch %s, which was skipped or expected to fail without it.", measure.Ending(run.after, id)))
	}
	return byFile(questions)
}

// testEdits shows the old and the new text of a test's file or, where that is as it was, of the changed test data.
func (b *Base) testEdits(file string) string {
	if edits := oldAndNew(b.Original, b.Lab.Base, file); edits != "" {
		return edits
	}
	var edits string
	for _, name := range b.replacedTests() {
		if len(edits) < measure.MaxShownBytes && (file == "" || !b.Lab.IsCode(name)) {
			edits += measure.Prefixed(name+"\n", oldAndNew(b.Original, b.Lab.Base, name))
		}
	}
	return edits
}

// byFile asks once about a file that would otherwise bring more questions than anyone reads.
func byFile(questions []*pb.Question) []*pb.Question {
	const most = 10
	names := map[string][]string{}
	for _, question := range questions {
		names[question.Path] = append(names[question.Path], question.Name)
	}
	var fewer []*pb.Question
	for _, question := range questions {
		switch file, tests := question.Path, names[question.Path]; {
		case file == "" || len(tests) <= most:
			fewer = append(fewer, question)
		case question.Name == tests[0]:
			fewer = append(fewer, aboutFile(ChangedTest, file, question.Evidence, "The change reverses, removes or skips %s of %s: %s.",
				text.Count(len(tests), "old test"), file, measure.Listed(tests)))
		}
	}
	return fewer
}
