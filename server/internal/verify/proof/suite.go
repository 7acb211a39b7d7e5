package proof

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/internal/text"
	"github.com/patchlane/patchlane/server/internal/language"
	"github.com/patchlane/patchlane/server/internal/verify/internal/measure"
)

func init() { register(suite{}) }

// suite requires every test that passed on the base, and the reproducer's, to pass.
type suite struct{}

func (suite) Describe() Description {
	return Description{Kind: pb.ProofKind_PROOF_KIND_SUITE, Title: "Nothing broke", Public: true}
}

func (suite) Begin(context.Context, *Base) Check { return checkSuite }

func checkSuite(ctx context.Context, p *Patch) (Result, error) {
	var working sync.WaitGroup
	defer working.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	old := measure.Start(&working, func() (*oldTests, error) { return p.runOldTests(ctx) })
	delivered := measure.Start(&working, func() (Result, error) { return p.checkDelivered(ctx) })
	v, err := p.visible()
	if err != nil {
		return Result{}, err
	}
	if v.unsound.Status != 0 {
		return v.unsound, nil
	}
	counts := v.run.counts(v.compared, func(string) bool { return true })
	result := p.judgeVisible(v, counts)
	if result.Status != Failed {
		oldRun, oldErr := old.Wait(ctx)
		added, addedErr := delivered.Wait(ctx)
		if err := errors.Join(oldErr, addedErr); err != nil {
			return Result{}, err
		}
		needed := v.needed
		if needed == nil {
			needed = p.neededHunks(ctx, v)
		}
		questions := slices.Concat(v.run.askAboutUnskipped(), v.askAboutDeselected(), p.askAboutVanished(v.run), v.askAboutUntested(needed))
		result = worst(result, added, p.judgeOldTests(oldRun, v), Result{Flags: p.hunkFlags(v.reached, needed), Questions: questions})
	}
	result.Measured = &pb.Verification{Suite: counts}
	return result, nil
}

// visibleRuns is what the visible tests did with the patch.
type visibleRuns struct {
	run *suiteRun
	// unsound is set where the base's run is no ground for a comparison. The other fields are then not.
	unsound  Result
	compared *comparison
	// deselected holds the tests that the change's own settings may have left out.
	deselected map[string]bool
	reached    *reach
	rounds     int
	// silent lists the tests that fail or skip on both sides, and passing the lines that the others ran.
	silent  []string
	passing language.Lines
	// needed is what neededHunks found, where that could run beside the repeats.
	needed map[hunkID]bool
}

func (p *Patch) runVisible(ctx context.Context) (*visibleRuns, error) {
	build, err := p.suiteBuild()
	if err != nil {
		return nil, err
	}
	green, err := p.awaitGreen()
	if err != nil {
		return nil, err
	}
	run, err := p.runSuite(ctx, suitePlan{role: "verifier", kind: pb.ProofKind_PROOF_KIND_SUITE, before: p.base.suite, known: green.longest}, build)
	if err != nil {
		return nil, err
	}
	v := &visibleRuns{run: run, unsound: p.base.unsound(run.before.Report), reached: p.reachIn(run.after)}
	if v.unsound.Status != 0 {
		return v, nil
	}
	v.deselected = p.deselected(run)
	passed := measure.Where(run.before.Report.IDs(language.Passed), func(id string) bool { return !v.deselected[id] })
	// A test passes though the row that showed the bug is skipped.
	dodged := measure.Where(run.before.Report.IDs(measure.Failing...), func(id string) bool {
		return p.base.isReproducer(id) && run.after.Tests[id].Status == language.Skipped
	})
	if v.compared, err = p.compare(ctx, run, measure.Union(passed, dodged, p.base.bug.Tests), v.reached.isOutOfReach); err != nil {
		return nil, err
	}
	v.silent = slices.Concat(run.onBothSides(v.compared))
	if _, fault := newFault(run.before.Report, run.after); fault != "" || len(v.compared.broken) > 0 {
		return v, nil
	}
	if v.passing, err = p.passingCoverage(ctx, run, v.reached, v.silent); err != nil {
		return nil, err
	}
	return v, p.repeatAndProbe(ctx, v)
}

// repeatAndProbe does two things at once only where the load of one can fail no test of the other.
func (p *Patch) repeatAndProbe(ctx context.Context, v *visibleRuns) (err error) {
	names := p.worthRepeating(v)
	bearsLoad := !slices.ContainsFunc(names, func(id string) bool { return v.run.build.UsesClock(v.run.after.Tests[id].File) })
	var probing sync.WaitGroup
	defer probing.Wait()
	probes, abandon := context.WithCancel(ctx)
	defer abandon()
	if bearsLoad && !p.needsDeliveredRun() {
		probing.Go(func() { v.needed = p.neededHunks(probes, v) })
	}
	if v.rounds, err = p.repeatTests(ctx, v, names, bearsLoad); err == nil && len(v.compared.broken) == 0 {
		probing.Wait()
	}
	return err
}

// unsound says why the base's run of the suite is no ground for a comparison, if it is not.
func (b *Base) unsound(report *language.Report) Result {
	trouble := measure.TroubleOf(report)
	cutShort := report.Exceeded() != "" && !b.bug.GetHang() && len(report.IDs(language.TimedOut)) == 0
	if report.Unsound != "" || len(report.Tests) == 0 && trouble != "" || cutShort {
		return unmeasured("the suite gives no sound baseline without the patch: %s", trouble).showing(trouble)
	}
	return Result{}
}

// unrun lists the packages that on both sides do not build or load, or end before their tests do.
func (v *visibleRuns) unrun() []string {
	return measure.Where(slices.Sorted(maps.Keys(v.run.after.Packages)), func(name string) bool {
		return fallsShort(v.run.after.Packages[name]) && fallsShort(v.run.before.Report.Packages[name])
	})
}

func fallsShort(pkg language.Package) bool { return pkg.Fault != "" || !pkg.Finished }

func (p *Patch) judgeVisible(v *visibleRuns, counts *pb.TestComparison) Result {
	result := p.judgeComparison(v.run, v.compared)
	kept := measure.Where(v.run.before.Report.IDs(language.Passed), func(id string) bool { return passes(v.run.after, id) })
	passed := held("%s passed, among them all that passed before (%d)", text.Count(counts.After.Passed, "test"), len(kept))
	if gone := len(v.deselected) + len(v.compared.renamed); gone > 0 {
		passed = held("%s passed, and %d that passed before no longer run", text.Count(counts.After.Passed, "test"), gone)
	}
	if v.rounds > 0 {
		passed.Detail += "; the quick ones that run the change ran " + text.Count(v.rounds, "more time")
	}
	if len(v.run.after.Tests) == 0 {
		passed = absent("the target has no tests")
	}
	result = worst(result, passed)
	if flaky := v.compared.flaky; len(flaky) > 0 {
		result = result.flagged("flaky-test", "", "left out of the proof, for giving different results on the same code: %s", measure.Listed(flaky))
	}
	for _, name := range v.unrun() {
		result = result.flagged("package-not-tested", name, "it does not build, load or run to its end, with the patch or without it, so its tests say nothing")
	}
	return result
}

// judgeComparison has nothing to say where every expected test passed.
func (p *Patch) judgeComparison(run *suiteRun, c *comparison) Result {
	if what, fault := newFault(run.before.Report, run.after); fault != "" {
		return p.flagTiedTest(failed("with the patch, %s no longer builds or loads", what).showing(fault), fault)
	}
	if len(c.broken) == 0 {
		return c.open()
	}
	first := measure.Innermost(c.broken)[0]
	how := c.ending(first)
	if t := c.tallies[first]; t.patchPasses > 0 {
		how += fmt.Sprintf(" in %d of %d runs", t.patchFailures, t.patchFailures+t.patchPasses)
	}
	return failed("the patch breaks %s: %s", text.Count(len(c.broken), "test"), how).showing(c.output(c.broken...))
}
