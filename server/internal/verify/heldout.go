package verify

import (
	"context"
	"slices"
	"strings"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/internal/text"
	"github.com/patchlane/patchlane/server/internal/language"
	"github.com/patchlane/patchlane/server/internal/target/config"
	"github.com/patchlane/patchlane/server/internal/tree"
)

// No finding in this file may name a held-out test or quote its output: details reach the timeline.

// heldOutTests lists the held-out files that are tests or their data, as against a replay's.
func (v *Verifier) heldOutTests() []string {
	tests := slices.DeleteFunc(slices.Clone(v.HeldOut.Paths()), func(name string) bool { return v.Lab.Config.Class(name) != config.Test })
	if len(tests) == 0 && v.Lab.Config.Replay == nil {
		return v.HeldOut.Paths()
	}
	return tests
}

func (v *Verifier) hasHeldOutTests() bool { return len(v.heldOutTests()) > 0 }

// heldOutPlan lays the held-out files over a tree last, so that nothing of a patch can stand in for one.
func (v *Verifier) heldOutPlan(files *tree.Tree) (language.Plan, error) {
	overlaid, err := files.Overlay(v.HeldOut)
	return language.Plan{Files: overlaid, TestFiles: v.heldOutTests()}, err
}

// checkHeldOut requires every held-out test to pass, whatever it did on the base.
func (j *judgement) checkHeldOut(ctx context.Context) (finding, error) {
	if j.heldOut == nil {
		return absent("the target has no held-out tests"), nil
	}
	plan, err := j.heldOutPlan(j.judged)
	if err != nil {
		return failed("the patch's files leave no room for the held-out tests"), nil
	}
	t := &trial{role: "held-out", proof: pb.ProofKind_PROOF_KIND_HELD_OUT, base: j.heldOut, plan: plan}
	if err := j.build(ctx, t); err != nil {
		return finding{}, err
	}
	if err := j.runSuite(ctx, t, 0); err != nil {
		return finding{}, err
	}
	shown, err := j.suite.wait(ctx)
	if err != nil {
		return finding{}, err
	}
	before, after := t.before.report, t.after
	isHeldOut := func(id string) bool {
		_, isShown := shown.report.Tests[id]
		return !isShown || j.HeldOut.Has(before.Tests[id].File) || j.HeldOut.Has(after.Tests[id].File)
	}
	// Held-out data can make a visible test fail, so those count here too.
	expected := slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(slices.Concat(before.IDs(), after.IDs())))), func(id string) bool {
		skipped := after.Tests[id].Status == language.Skipped && (before.Tests[id].Status == language.Skipped || before.Tests[id].Status == language.Missing)
		return skipped || !isHeldOut(id) && !passes(before, id) && !passes(shown.report, id) && !slices.Contains(j.bug.tests, id)
	})
	compared, err := j.compare(ctx, t, expected)
	if err != nil {
		return finding{}, err
	}
	counts := compared.counts(isHeldOut)
	j.update(func() { j.result.HeldOut = counts })
	real, err := t.real(ctx)
	if err != nil {
		return finding{}, err
	}
	if found := j.judgeHeldOut(compared, counts, real); found.status != statusHeld {
		return found, nil
	}
	sawBug := slices.ContainsFunc(expected, func(id string) bool {
		return before.Tests[id].Status >= language.Failed && passes(after, id) && (!slices.Contains(j.bug.tests, id) || j.HeldOut.Has(after.Tests[id].File)) &&
			(isHeldOut(id) || passes(shown.report, id))
	})
	return j.agreed("held-out tests", sawBug, held("%s passed", text.Count(counts.After.Passed, "held-out test"))), nil
}

func (j *judgement) judgeHeldOut(c *comparison, counts *pb.TestComparison, real finding) finding {
	_, fault := c.newFault()
	switch {
	case strings.Contains(fault, "redeclared") || strings.Contains(fault, "already declared"):
		return unmeasured("the patch declares a name that the held-out tests declare too, so they could not run")
	case fault != "":
		j.flag("test-tied-to-implementation", "", "the held-out tests do not build with the patch; they may rely on names that a right fix could change")
		return failed("the held-out tests build without the patch, and not with it")
	case real.status == statusFailed:
		return failed("the run of the held-out tests was not a real one")
	case len(c.broken) > 0:
		return failed("%s did not pass", text.Count(len(c.broken), "held-out test"))
	case j.heldOutUnbuilt(c):
		j.flag("test-tied-to-implementation", "", "held-out tests build neither with the patch nor without it; they may expect names that only one fix has")
		return unmeasured("held-out tests build or load neither with the patch nor without it")
	case real.status != statusHeld || c.doubt().status != 0:
		return unmeasured("the held-out tests gave no result that can be relied on")
	case counts.After.Passed == 0 && j.Lab.Config.Replay != nil && counts.After.Skipped == 0:
		return absent("the held-out files hold no tests")
	case counts.After.Passed == 0:
		return unmeasured("no held-out test ran: each was skipped, or the files are not where the runner looks for tests (they are laid over the tree's root)")
	}
	return finding{status: statusHeld}
}

// heldOutUnbuilt reports whether something that holds held-out tests gave no results with the patch.
func (j *judgement) heldOutUnbuilt(c *comparison) bool {
	for name, pkg := range c.after.Packages {
		if (pkg.Fault != "" || !pkg.Finished) && slices.ContainsFunc(c.plan.TestFiles, func(file string) bool {
			return file == name || name == "." || strings.HasPrefix(file, name+"/")
		}) {
			return true
		}
	}
	return c.after.Fault != "" && len(c.after.Tests) == 0
}
