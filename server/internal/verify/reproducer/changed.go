package reproducer

import (
	"cmp"
	"context"
	"slices"
	"time"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/server/internal/language"
	"github.com/patchlane/patchlane/server/internal/tree"
	"github.com/patchlane/patchlane/server/internal/verify/internal/measure"
)

// findChangedTests makes the reproducer of those tests that fail with its files and did not without
// them. It ends the reproduction if there are none.
func (r *reproduction) findChangedTests(ctx context.Context) (*Built, error) {
	earlier, err := r.measureOldTests()
	if err != nil {
		return nil, err
	}
	if err := r.giveDeclarations(ctx); err != nil {
		return nil, err
	}
	build, now, err := r.runChangedFiles(ctx)
	if err == nil && measure.TroubleOf(now) != "" && len(now.IDs(language.Failed)) == 0 {
		var given bool
		if given, err = r.giveDependencies(); given {
			build, now, err = r.runChangedFiles(ctx)
		}
	}
	if err != nil {
		return nil, err
	}
	var before *language.Report
	if earlier != nil {
		r.fillWait(ctx, earlier, measure.Longest(now))
		old, err := earlier.Wait(ctx)
		if err != nil {
			return nil, err
		}
		r.legs.IncludeBaseline(pb.ProofKind_PROOF_KIND_RED, old)
		before = old.Report
	}
	built := r.bug.On(build)
	r.bug.Tests = measure.Outermost(built.newlyFailing(before, now))
	if len(r.bug.Tests) == 0 {
		if r.bug.Tests, err = r.findMendedTests(ctx, now); err != nil {
			return nil, err
		}
	}
	if len(r.bug.Tests) == 0 {
		r.explainNoFailure(before, now)
	}
	return built, nil
}

// findMendedTests is for a bug that the changed files' tests showed already. It picks those that pass with the fix.
func (r *reproduction) findMendedTests(ctx context.Context, unfixed *language.Report) ([]string, error) {
	failing := measure.Where(unfixed.IDs(language.Failed), func(id string) bool { return slices.Contains(r.bug.FilePaths(), unfixed.Tests[id].File) })
	if len(failing) == 0 || r.fixed.Digest() == r.pool.Lab.Base.Digest() {
		return nil, nil
	}
	// A fix that is out of bounds is not run. The chain rejects it, whichever of these it would mend.
	if mayRun, err := r.isInBounds(); err != nil || !mayRun {
		return measure.Outermost(failing), err
	}
	build, err := r.pool.OpenTests(ctx, "mended-tests", language.Plan{Files: r.fixed, Names: failing})
	if err != nil {
		return nil, err
	}
	selection := language.Selection{Names: failing, Timeout: r.bug.Timeout}
	fixed, err := build.RunTests(ctx, selection, measure.MayHang, r.legs.Of(pb.ProofKind_PROOF_KIND_RED, "mended-tests"))
	if err != nil {
		return nil, err
	}
	return measure.Outermost(measure.Where(failing, func(id string) bool { return fixed.Tests[id].Status == language.Passed })), nil
}

// measureOldTests starts the changed files' tests as they were. It returns nil where that is not known.
func (r *reproduction) measureOldTests() (*measure.Future[*measure.Baseline], error) {
	files := r.bug.GetChangedTests().GetBefore()
	old, err := tree.WithFiles(r.pool.Lab.Base, files)
	if err != nil || len(files) == 0 {
		return nil, err
	}
	return r.baselines.Measure(r.bug.Baseline(OldTestsRole, language.Plan{Files: old, TestFiles: r.bug.FilePaths()})), nil
}

// fillWait starts the whole suite where the old tests take far longer than the changed ones did.
func (r *reproduction) fillWait(ctx context.Context, old *measure.Future[*measure.Baseline], changed time.Duration) {
	soon, cancel := context.WithTimeout(ctx, changed)
	defer cancel()
	if _, err := old.Wait(soon); err != nil && !old.IsDone() {
		r.baselines.Measure(r.bug.Baseline(SuiteRole, language.Plan{Files: r.unfixed}))
	}
}

// runChangedFiles builds the whole suite, since a finished change is judged next and needs it.
func (r *reproduction) runChangedFiles(ctx context.Context) (*measure.Build, *language.Report, error) {
	build, err := r.baselines.Build(r.bug.Baseline(SuiteRole, language.Plan{Files: r.unfixed})).Wait(ctx)
	if err != nil {
		return nil, nil, err
	}
	selection := language.Selection{TestFiles: r.bug.FilePaths(), Timeout: r.bug.Timeout}
	report, err := build.RunTests(ctx, selection, r.bug.UnfixedPatience(), r.legs.Of(pb.ProofKind_PROOF_KIND_RED, "changed-tests"))
	return build, report, err
}

// newlyFailing picks the change's own failures. before is nil where the old tests are not known.
func (b *Built) newlyFailing(before, now *language.Report) []string {
	failing := measure.Where(now.IDs(measure.Failing...), func(id string) bool {
		return now.Tests[id].Status != language.Errored || b.ranAway(now.Exceeded(), now.Tests[id].Output)
	})
	if before == nil {
		return measure.Where(failing, func(id string) bool {
			return now.Tests[id].File == "" || slices.Contains(b.bug.FilePaths(), now.Tests[id].File)
		})
	}
	own := measure.Where(failing, func(id string) bool {
		_, output := measure.FailureOf(now, id)
		return before.Tests[id].Status < language.Failed && b.Lab.Difference(output) == ""
	})
	if len(own) > 0 {
		return own
	}
	// A test that failed before is the change's own only if it now fails in another way.
	return measure.Where(failing, func(id string) bool { return !FailsAlike(before, now, id) })
}

// keepSteadyTests narrows a finished change's reproducer to the tests that failed in every run, if some
// did. A flaky neighbour shows nothing of the bug, and the suite watches over it.
func (r *reproduction) keepSteadyTests(built *Built, reds []Run) []Run {
	steady := measure.Where(r.bug.Tests, func(id string) bool {
		return !slices.ContainsFunc(reds, func(run Run) bool { return run.Report.Tests[id].Status == language.Passed })
	})
	if len(steady) == 0 || len(steady) == len(r.bug.Tests) {
		return reds
	}
	all := r.bug.Tests
	r.bug.Tests = steady
	var narrowed []Run
	for _, run := range reds {
		narrowed = append(narrowed, built.read(built.ofTests(run.Report), nil))
	}
	if slices.ContainsFunc(narrowed, func(run Run) bool { return run.Reading != Red }) {
		r.bug.Tests = all
		return reds
	}
	return narrowed
}

func (r *reproduction) explainNoFailure(before, now *language.Report) {
	isChanged := func(id string) bool {
		return before == nil || before.Tests[id].Status != now.Tests[id].Status
	}
	cause := func(failure string) string { return cmp.Or(r.pool.Lab.Difference(failure), failure) }
	errored := measure.Where(now.IDs(language.Errored), isChanged)
	skipped := measure.Where(now.IDs(language.Skipped), isChanged)
	switch trouble := measure.TroubleOf(now); {
	case trouble != "" && r.pool.Lab.MissingName(trouble) != "":
		r.end(HarnessFault, trouble, "no test shows the bug: without the fix, the changed tests only lack a name (%s)", r.pool.Lab.MissingName(trouble))
	case now.Exceeded() != "" && !r.bug.GetHang():
		r.end(HarnessFault, trouble, "without the fix, %s; if the bug is an endless loop, say so with --hang", trouble)
	case trouble != "":
		r.end(HarnessFault, trouble, "the changed tests could not be run: %s", cause(trouble))
	case len(errored) > 0:
		output := now.Tests[errored[0]].Output
		r.end(HarnessFault, output, "%s, and no changed test fails without the fix: %s", measure.Ending(now, errored[0]), cause(output))
	case len(skipped) > 0:
		output := now.Tests[skipped[0]].Output
		r.end(HarnessFault, output, "%s, and no changed test that ran fails without the fix%s", measure.Ending(now, skipped[0]), measure.Prefixed(": ", measure.Gist(output)))
	case len(r.Declarations) > 0:
		r.end(Green, "", "no test shows the bug: the changed tests pass without the fix's edits, once the parent has the new names that they use")
	default:
		r.end(Green, "", "no test shows the bug: none of the changed tests fails without the fix")
	}
}
