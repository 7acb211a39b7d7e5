package verify

import (
	"cmp"
	"context"
	"maps"
	"slices"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/server/internal/language"
)

// comparison sorts the tests that had to pass and did not.
type comparison struct {
	*trial
	broken, flaky []string
	// unsure holds tests that failed with the patch, but too rarely to blame it, for want of a network, or with no baseline.
	unsure []string
}

// endOf stands for how a package ends, as though that were one more test.
func endOf(pkg string) string { return "(the end of " + pkg + ")" }

func passes(report *language.Report, id string) bool {
	if outcome, ok := report.Tests[id]; ok {
		return outcome.Status == language.Passed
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
		case len(c.unsure) < 100 && t.after.Tests[id].Status == language.Failed && !passes(before, id) && needsNetwork(t.after, id):
			c.unsure = append(c.unsure, id)
		case !passes(before, id) || slices.Contains(j.bug.tests, id) || t.after.Packages[pkg].Fault != "" || t.after.Packages[pkg].Forged != "":
			c.broken = append(c.broken, id)
		default:
			suspects, packages[pkg] = append(suspects, id), true
		}
	}
	broken := setOf(c.broken)
	for _, id := range t.after.IDs(language.Failed, language.Errored, language.TimedOut) {
		if t.lacksBaseline(id) && !broken[id] {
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

// lacksBaseline reports whether there is no telling if a test that fails with the patch failed before:
// it ran out of time there, or neither it nor a test that holds it reported.
func (t *trial) lacksBaseline(id string) bool {
	before := t.before.report.Tests
	if status := before[id].Status; status != language.Missing {
		return status == language.TimedOut && t.after.Tests[id].Status != status
	}
	for i := range len(id) {
		if within(id[:i], id) && before[id[:i]].Status != language.Missing {
			return false
		}
	}
	return true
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
	ids := func(report *language.Report, statuses ...language.Status) []string {
		return slices.DeleteFunc(report.IDs(statuses...), func(id string) bool { return !counted(id) })
	}
	failing := []language.Status{language.Failed, language.Errored, language.TimedOut}
	count := func(report *language.Report) *pb.TestCounts {
		return &pb.TestCounts{Passed: int32(len(ids(report, language.Passed))), Failed: int32(len(ids(report, failing...))), Skipped: int32(len(ids(report, language.Skipped)))}
	}
	cut := func(ids []string) []string { return slices.Clone(ids[:min(len(ids), maxListed)]) }
	broken := setOf(c.broken)
	return &pb.TestComparison{
		Before: count(c.before.report), After: count(c.after), Broken: cut(c.broken), Flaky: cut(c.flaky),
		Skipped:        cut(slices.DeleteFunc(ids(c.before.report, language.Skipped), func(id string) bool { return passes(c.after, id) })),
		AlreadyFailing: cut(slices.DeleteFunc(ids(c.before.report, failing...), func(id string) bool { return passes(c.after, id) || broken[id] })),
	}
}
