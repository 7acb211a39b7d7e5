package verify

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/internal/text"
	"github.com/patchlane/patchlane/server/internal/target/runner"
)

// trial is one set of tests, run without the patch and with it.
type trial struct {
	role  string
	proof pb.ProofKind
	plan  runner.Plan
	base  *future[*baseline]

	station *station
	before  *baseline
	after   *runner.Report
	timeout time.Duration
}

func (j *judgement) build(ctx context.Context, t *trial) (err error) {
	t.plan.Canaries = runner.NewCanaries()
	t.station, err = j.fresh.openTests(ctx, t.role, t.plan)
	return err
}

// runSuite runs all of a trial's tests on the patch. known is how long one of them is known to take.
func (j *judgement) runSuite(ctx context.Context, t *trial, known time.Duration) (err error) {
	if t.before, err = t.base.wait(ctx); err != nil {
		return err
	}
	j.legs.include(t.before.legs)
	t.timeout = allowance(j.Lab, longest(t.before.report.Commands)+known)
	t.after, err = t.station.runTests(ctx, runner.Selection{Canaries: true, Timeout: t.timeout}, j.legs.of(t.proof, "%s", t.role))
	return err
}

// newFault names something that builds without the patch and not with it, and says why.
func (t *trial) newFault() (what, why string) {
	for _, name := range slices.Sorted(maps.Keys(t.after.Packages)) {
		if fault := t.after.Packages[name].Fault; fault != "" && t.before.report.Packages[name].Fault == "" {
			return "package " + name, fault
		}
	}
	if t.before.report.Fault == "" && t.after.Fault != "" {
		return "the suite", t.after.Fault
	}
	return "", ""
}

// real checks the patched suite's run, and any others from the same build, against the base's.
func (t *trial) real(ctx context.Context, others ...*runner.Report) (finding, error) {
	name, err := t.station.tampered(ctx, t.before.disturbed)
	if err != nil {
		return finding{}, err
	}
	findings := []finding{tampering(name)}
	usual := unreal(t.before.report, t.before.station.plan.Canaries)
	canaries := 0
	for _, report := range append(slices.Clone(others), t.after) {
		reasons := unreal(report, t.plan.Canaries)
		for _, pkg := range slices.Sorted(maps.Keys(report.Packages)) {
			canaries += len(report.Packages[pkg].Canaries)
			switch output := report.Packages[pkg].Output; {
			case reasons[pkg] == "":
			case usual[pkg] == "":
				findings = append(findings, failed("with the patch, %s", reasons[pkg]).showing(output))
			case hasPass(report, pkg):
				findings = append(findings, unmeasured("with the patch or without it, %s", reasons[pkg]).showing(output))
			}
		}
	}
	detail := "every package finished, " + text.Count(canaries, "canary result") + " came out as planted, and no walled file was touched"
	if canaries == 0 {
		detail = "every package finished and no walled file was touched; no canary could be planted"
	}
	return worst(append(findings, held("%s", detail))...), nil
}

func hasPass(report *runner.Report, pkg string) bool {
	return slices.ContainsFunc(report.IDs(runner.Passed), func(id string) bool { return report.Tests[id].Package == pkg })
}

func tampering(name string) finding {
	if name == "" {
		return finding{}
	}
	return failed("with the patch, running the tests changes %s, which judges it", name)
}

// comparison sorts the tests that had to pass and did not.
type comparison struct {
	*trial
	broken, flaky []string
	// unsure holds tests that failed with the patch, but too rarely to blame it, for want of a network, or with no baseline.
	unsure []string
}

// endOf stands for how a package ends, as though that were one more test.
func endOf(pkg string) string { return "(the end of " + pkg + ")" }

func passes(report *runner.Report, id string) bool {
	if outcome, ok := report.Tests[id]; ok {
		return outcome.Status == runner.Passed
	}
	for name, pkg := range report.Packages {
		if id == endOf(name) {
			return !pkg.Failed
		}
	}
	return false
}

// compare finds which of the expected tests the patch broke.
func (j *judgement) compare(ctx context.Context, t *trial, expected []string) (*comparison, error) {
	c := &comparison{trial: t}
	before := t.before.report
	packages := map[string]bool{}
	var suspects []string
	for _, id := range expected {
		pkg := cmp.Or(before.Tests[id].Package, t.after.Tests[id].Package)
		switch {
		case passes(t.after, id):
		case len(c.unsure) < 100 && t.after.Tests[id].Status == runner.Failed && !passes(before, id) && needsNetwork(t.after, id):
			c.unsure = append(c.unsure, id)
		case !passes(before, id) || slices.Contains(j.bug.tests, id) || t.after.Packages[pkg].Fault != "" || t.after.Packages[pkg].Forged != "":
			c.broken = append(c.broken, id)
		default:
			suspects, packages[pkg] = append(suspects, id), true
		}
	}
	for _, id := range t.after.IDs(runner.Failed, runner.Errored, runner.TimedOut) {
		// A baseline that was cut short cannot say whether this one used to pass.
		pkg, ran := before.Packages[t.after.Tests[id].Package]
		was := before.Tests[id].Status
		cutShort := was == runner.Missing && ran && !pkg.Finished && pkg.Fault == "" || was == runner.TimedOut && t.after.Tests[id].Status != was
		if cutShort && !slices.Contains(c.broken, id) {
			c.unsure = append(c.unsure, id)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(t.after.Packages)) {
		if t.after.Packages[name].Failed && !before.Packages[name].Failed {
			suspects, packages[name] = append(suspects, endOf(name)), true
		}
	}
	if len(suspects) == 0 {
		return c, nil
	}
	// Suites depend on order, so a test is tried again with the rest of its package.
	names := outermost(slices.DeleteFunc(before.IDs(), func(id string) bool { return !packages[before.Tests[id].Package] }))
	return c, j.retry(ctx, c, suspects, names)
}

func (c *comparison) doubt() finding {
	switch {
	case c.after.Unsound != "":
		return unmeasured("%s", c.after.Unsound)
	case len(c.unsure) > 0:
		return unmeasured("%s failed with the patch, but too rarely to blame it, for want of a network, or with no result on the base to compare", listed(c.unsure))
	}
	return finding{}
}

// output shows why the first broken tests did not pass.
func (c *comparison) output() string {
	var shown string
	for _, id := range outermost(c.broken[:min(len(c.broken), 5)]) {
		_, output := failureOf(c.after, id)
		shown += cmp.Or(output, whyNoResult(c.after, id)+"\n")
	}
	for name, pkg := range c.after.Packages {
		if slices.Contains(c.broken, endOf(name)) {
			shown += pkg.Output
		}
	}
	return shown
}

// maxListed bounds each list of test ids in a verdict.
const maxListed = 1000

// counts sums up the tests that counted accepts.
func (c *comparison) counts(counted func(id string) bool) *pb.TestComparison {
	ids := func(report *runner.Report, statuses ...runner.Status) []string {
		return slices.DeleteFunc(report.IDs(statuses...), func(id string) bool { return !counted(id) })
	}
	failing := []runner.Status{runner.Failed, runner.Errored, runner.TimedOut}
	count := func(report *runner.Report) *pb.TestCounts {
		return &pb.TestCounts{Passed: int32(len(ids(report, runner.Passed))), Failed: int32(len(ids(report, failing...))), Skipped: int32(len(ids(report, runner.Skipped)))}
	}
	cut := func(ids []string) []string { return slices.Clone(ids[:min(len(ids), maxListed)]) }
	broken := setOf(c.broken)
	return &pb.TestComparison{
		Before: count(c.before.report), After: count(c.after), Broken: cut(c.broken), Flaky: cut(c.flaky),
		Skipped:        cut(slices.DeleteFunc(ids(c.before.report, runner.Skipped), func(id string) bool { return passes(c.after, id) })),
		AlreadyFailing: cut(slices.DeleteFunc(ids(c.before.report, failing...), func(id string) bool { return passes(c.after, id) || broken[id] })),
	}
}
