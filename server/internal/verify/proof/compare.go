package proof

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/internal/wording"
	"github.com/patchlane/patchlane/server/internal/language"
	"github.com/patchlane/patchlane/server/internal/verify/internal/measure"
	"github.com/patchlane/patchlane/server/internal/verify/reproducer"
)

// comparison sorts the tests that had to pass with the patch and did not.
type comparison struct {
	// broken fail because of the patch, and flaky fail without it too or cannot reach it. unsettled
	// failed with it and never without it, too rarely to be sure.
	broken, flaky, unsettled []string
	// renamed are cases that vanish with the patch, and turnover gives those that may stand for them.
	renamed  []string
	turnover func() *turnover
	// doubts holds a result for each test whose failure could not be put down to either side.
	doubts []Result
	// failedIn holds the run in which a test failed, where that was not the suite's own.
	failedIn map[string]*language.Report
	tallies  map[string]tally
	after    *language.Report
}

func (c *comparison) doubt(id, why string) {
	const most = 100
	if len(c.doubts) < most {
		c.doubts = append(c.doubts, unmeasured("%s with the patch, but %s", c.ending(id), why).showing(c.output(id)))
	}
}

func (c *comparison) report(id string) *language.Report { return cmp.Or(c.failedIn[id], c.after) }

func (c *comparison) ending(id string) string {
	if pkg, isEnd := packageEnded(id); isEnd {
		return packageName(pkg) + " ended in failure after its tests"
	}
	return measure.Ending(c.report(id), id)
}

// output shows why tests did not pass.
func (c *comparison) output(ids ...string) string {
	var shown strings.Builder
	for _, id := range measure.Outermost(ids[:min(len(ids), 5)]) {
		if pkg, isEnd := packageEnded(id); isEnd {
			shown.WriteString(c.report(id).Packages[pkg].Output)
			continue
		}
		_, output := measure.FailureOf(c.report(id), id)
		shown.WriteString(cmp.Or(output, measure.WhyNoResult(c.report(id), id)+"\n"))
	}
	return shown.String()
}

// open gives what keeps the comparison from being whole: a doubt, or questions.
func (c *comparison) open() Result {
	if c.after.Unsound != "" {
		return unmeasured("%s", c.after.Unsound)
	}
	result := worst(c.doubts...)
	result.Questions = c.askAboutRenamed()
	for _, id := range measure.Innermost(c.unsettled) {
		t := c.tallies[id]
		without := fmt.Sprintf(", and in none of %d without it", t.basePasses)
		if t.mustPass {
			without = ""
		}
		result.Questions = append(result.Questions, aboutTest(UnsettledTest, c.report(id), id, c.output(id), "%s failed in %d of %d runs with the patch%s.",
			wording.Test(id), t.patchFailures, t.patchFailures+t.patchPasses, without))
	}
	return result
}

// endOf stands for how a package ends, as though that were one more test.
func endOf(pkg string) string { return "(the end of " + pkg + ")" }

func packageEnded(id string) (pkg string, isEnd bool) {
	pkg, isEnd = strings.CutPrefix(id, "(the end of ")
	return strings.TrimSuffix(pkg, ")"), isEnd
}

func passes(report *language.Report, id string) bool {
	if outcome, ran := report.Tests[id]; ran {
		return outcome.Status == language.Passed
	}
	name, isEnd := packageEnded(id)
	pkg, ran := report.Packages[name]
	return isEnd && ran && !pkg.Failed
}

// compare finds which of the expected tests the patch broke. isOutOfReach may be nil.
func (p *Patch) compare(ctx context.Context, run *suiteRun, expected []string, isOutOfReach func(id string) bool) (*comparison, error) {
	before := run.before.Report
	c := &comparison{after: run.after, failedIn: map[string]*language.Report{}, tallies: map[string]tally{}}
	c.turnover = sync.OnceValue(func() *turnover { return newTurnover(before, run.after) })
	packageOf := func(id string) string { return cmp.Or(before.Tests[id].Package, run.after.Tests[id].Package) }
	packages, suspects := map[string]bool{}, map[string]tally{}
	for _, id := range expected {
		switch ended := run.after.Packages[packageOf(id)]; {
		case passes(run.after, id):
		case ended.Forged != "" || ended.Fault != "" && run.after.Tests[id].Status == language.Missing:
			c.broken = append(c.broken, id)
		default:
			packages[packageOf(id)], suspects[id] = true, tally{basePasses: 1, patchFailures: 1, mustPass: !passes(before, id)}
		}
	}
	lucky, err := p.failedByChance(ctx, run, measure.SetOf(expected))
	if err != nil {
		return nil, err
	}
	for _, id := range lucky {
		packages[packageOf(id)], suspects[id] = true, tally{baseFailures: 1, patchFailures: 1, passedAlone: true}
	}
	broken, isExpected, cutOff := measure.SetOf(c.broken), measure.Among(expected), map[string]tally{}
	for _, id := range run.after.IDs(measure.Failing...) {
		switch _, suspect := suspects[id]; {
		case suspect || broken[id]:
		case run.lacksBaseline(id):
			c.doubt(id, "has no result without it to compare")
		case !isExpected(id) && run.wasCutOff(id):
			cutOff[id] = tally{patchFailures: 1}
		}
	}
	// Suites depend on order, so a test is tried again with the rest of its package.
	names := measure.Where(measure.Union(before.IDs(), expected), func(id string) bool { return packages[packageOf(id)] })
	if err := p.settle(ctx, run, c, retry{suspects: suspects, names: names, isOutOfReach: isOutOfReach}); err != nil || len(c.broken) > 0 {
		return c, err
	}
	// These are run alone, since what stopped their parent would stop it again.
	if err := p.settle(ctx, run, c, retry{suspects: cutOff, names: slices.Sorted(maps.Keys(cutOff))}); err != nil || len(c.broken) > 0 {
		return c, err
	}
	return c, p.compareEndings(ctx, run, c)
}

// failedByChance finds the tests that fail on both sides in different ways, and pass on the base when
// asked again. Their first failure there would otherwise hide the patch's.
func (p *Patch) failedByChance(ctx context.Context, run *suiteRun, expected map[string]bool) ([]string, error) {
	before := run.before.Report
	differing := measure.Where(run.after.IDs(language.Failed, language.Errored), func(id string) bool {
		status := before.Tests[id].Status
		return !expected[id] && (status == language.Failed || status == language.Errored) && !reproducer.FailsAlike(before, run.after, id)
	})
	if len(differing) == 0 {
		return nil, nil
	}
	selection := language.Selection{Names: measure.Outermost(differing), Timeout: p.base.bug.SuiteTimeout()}
	build, err := run.before.Build(ctx)
	if err != nil {
		return nil, err
	}
	again, err := build.RunTests(ctx, selection, measure.MayHang, p.legs.Of(run.kind, "failures again without the patch"))
	if err != nil {
		return nil, err
	}
	return measure.Where(differing, func(id string) bool { return passes(again, id) }), nil
}

// compareEndings judges a package whose tests all pass and which still ends in failure. On the base a
// failing test hides how a clean run would end, so both sides run without those that fail there.
func (p *Patch) compareEndings(ctx context.Context, run *suiteRun, c *comparison) error {
	before := run.before.Report
	suspects := map[string]tally{}
	for _, name := range slices.Sorted(maps.Keys(run.after.Packages)) {
		if run.after.Packages[name].Failed && !before.Packages[name].Failed && !p.endedBadlyBefore(ctx, run.kind, name) {
			suspects[endOf(name)] = tally{patchFailures: 1}
		}
	}
	names := measure.Where(before.IDs(language.Passed), func(id string) bool {
		_, suspect := suspects[endOf(before.Tests[id].Package)]
		return suspect && !liesInFailure(before, id)
	})
	return p.settle(ctx, run, c, retry{suspects: suspects, names: names})
}

// endedBadlyBefore looks at the tests as they were before the reproducer came, where none hid the ending.
func (p *Patch) endedBadlyBefore(ctx context.Context, kind pb.ProofKind, pkg string) bool {
	if p.base.oldTests == nil || kind != pb.ProofKind_PROOF_KIND_SUITE {
		return false
	}
	old, err := p.base.oldTests.Wait(ctx)
	return err == nil && old.Report.Packages[pkg].Failed
}

// lacksBaseline reports whether there is no telling if a test that fails with the patch failed before:
// it ran out of time there, or neither it nor a test that holds it reported.
func (run *suiteRun) lacksBaseline(id string) bool {
	before := run.before.Report.Tests
	if status := before[id].Status; status != language.Missing {
		return status == language.TimedOut && run.after.Tests[id].Status != status
	}
	return !slices.ContainsFunc(measure.Parents(id), func(parent string) bool { return before[parent].Status != language.Missing })
}

// wasCutOff reports whether a test did not start on the base, where a test that holds it failed.
func (run *suiteRun) wasCutOff(id string) bool {
	return run.before.Report.Tests[id].Status == language.Missing && liesInFailure(run.before.Report, id)
}

// liesInFailure reports whether a test that holds this one did not pass, and was not skipped.
func liesInFailure(report *language.Report, id string) bool {
	return slices.ContainsFunc(measure.Parents(id), func(parent string) bool { return report.Tests[parent].Status >= language.Failed })
}
