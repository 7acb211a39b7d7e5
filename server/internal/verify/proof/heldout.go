package proof

import (
	"bytes"
	"cmp"
	"context"
	"slices"
	"strings"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/internal/text"
	"github.com/patchlane/patchlane/server/internal/language"
	"github.com/patchlane/patchlane/server/internal/tree"
	"github.com/patchlane/patchlane/server/internal/verify/internal/measure"
)

func init() { register(heldOut{}) }

// heldOut requires every held-out test to pass, whatever it did on the base.
type heldOut struct{}

func (heldOut) Describe() Description {
	return Description{Kind: pb.ProofKind_PROOF_KIND_HELD_OUT, Title: "Held-out tests"}
}

func (heldOut) Begin(_ context.Context, base *Base) Check {
	files := base.heldOutTests()
	if len(files) == 0 {
		return always(absent("the target has no held-out tests"))
	}
	// The held-out files go over a tree last, so that nothing of a patch can stand in for one.
	overlaid, err := base.unfixed.Overlay(base.HeldOut)
	if err != nil {
		return func(context.Context, *Patch) (Result, error) { return Result{}, err }
	}
	plan := suitePlan{role: "held-out", kind: pb.ProofKind_PROOF_KIND_HELD_OUT}
	plan.before = base.measureTests("held-out-baseline", language.Plan{Files: overlaid, TestFiles: files})
	return func(ctx context.Context, p *Patch) (Result, error) {
		tested, err := p.testedAsPackaged()
		if err != nil {
			return Result{}, err
		}
		overlaid, err := tested.Overlay(base.HeldOut)
		if err != nil {
			return failed("the patch's files leave no room for the held-out tests"), nil
		}
		run, err := p.buildAndRun(ctx, plan, language.Plan{Files: overlaid, TestFiles: files})
		if err != nil {
			return Result{}, err
		}
		return p.checkHeldOut(ctx, run)
	}
}

// heldOutTests lists the held-out files that are tests or their data, as against a replay's.
func (b *Base) heldOutTests() []string {
	tests := measure.Where(b.HeldOut.Paths(), b.Lab.IsTest)
	if len(tests) == 0 && b.Lab.Config.Replay == nil {
		return b.HeldOut.Paths()
	}
	return tests
}

func (p *Patch) checkHeldOut(ctx context.Context, run *suiteRun) (Result, error) {
	shown, err := p.base.suite.Wait(ctx)
	if err != nil {
		return Result{}, err
	}
	before, after := run.before.Report, run.after
	inHeldOutFile := func(id string) bool {
		file := cmp.Or(after.Tests[id].File, before.Tests[id].File)
		return p.base.HeldOut.Has(file) || file == "" && quotesTitle(p.base.HeldOut, id)
	}
	isHeldOut := func(id string) bool { return shown.Report.Tests[id].Status == language.Missing || inHeldOutFile(id) }
	// Held-out data can make a visible test fail, so those count here too.
	expected := measure.Where(measure.Union(before.IDs(), after.IDs()), func(id string) bool {
		was := before.Tests[id].Status
		skipped := after.Tests[id].Status == language.Skipped && (was == language.Skipped || was == language.Missing)
		return !skipped && (isHeldOut(id) || passes(before, id) || passes(shown.Report, id) || slices.Contains(p.base.bug.Tests, id))
	})
	compared, err := p.compare(ctx, run, expected, nil)
	if err != nil {
		return Result{}, err
	}
	real, err := p.checkRunWasReal(ctx, run, compared)
	if err != nil {
		return Result{}, err
	}
	counts := run.counts(compared, isHeldOut)
	result := p.judgeHeldOut(run, compared, counts, real)
	if result.Status == Held {
		result = result.independent("held-out tests", slices.ContainsFunc(expected, func(id string) bool {
			isOwn := !slices.Contains(p.base.bug.Tests, id) || inHeldOutFile(id)
			return before.Tests[id].Status >= language.Failed && passes(after, id) && isOwn && (isHeldOut(id) || passes(shown.Report, id))
		}))
	}
	result.Measured = &pb.Verification{HeldOut: counts}
	return result, nil
}

// quotesTitle places a test whose runner does not say which file it is from.
func quotesTitle(files *tree.Tree, id string) bool {
	for _, name := range files.Paths() {
		file, _ := files.File(name)
		for _, title := range titles(id) {
			for _, quote := range []string{`"`, `'`, "`"} {
				if bytes.Contains(file.Data, []byte(quote+title+quote)) {
					return true
				}
			}
		}
	}
	return false
}

func (p *Patch) judgeHeldOut(run *suiteRun, c *comparison, counts *pb.TestComparison, real Result) Result {
	const tied = "test-tied-to-implementation"
	_, fault := newFault(run.before.Report, run.after)
	open := c.open()
	switch {
	case p.base.Lab.DeclaredTwice(fault):
		return unmeasured("the patch declares a name that the held-out tests declare too, so they could not run")
	case fault != "":
		return failed("the held-out tests build without the patch, and not with it").
			flagged(tied, "", "the held-out tests do not build with the patch; they may rely on names that a right fix could change")
	case real.Status == Failed:
		return failed("the run of the held-out tests was not a real one")
	case len(c.broken) > 0:
		return failed("%s did not pass", text.Count(len(c.broken), "held-out test"))
	case heldOutUnbuilt(run):
		return unmeasured("held-out tests build or load neither with the patch nor without it").
			flagged(tied, "", "held-out tests build neither with the patch nor without it; they may expect names that only one fix has")
	case real.Status != Held || open.Status != 0 || len(open.Questions)+len(real.Questions) > 0:
		return unmeasured("the held-out tests gave no result that can be relied on")
	case counts.After.Passed == 0 && p.base.Lab.Config.Replay != nil && counts.After.Skipped == 0:
		return absent("the held-out files hold no tests")
	case counts.After.Passed == 0:
		return unmeasured("no held-out test ran: each was skipped, or the files are not where the runner looks for tests (they are laid over the tree's root)")
	}
	return held("%s passed", text.Count(counts.After.Passed, "held-out test"))
}

// heldOutUnbuilt reports whether something that holds held-out tests gave no results with the patch.
func heldOutUnbuilt(run *suiteRun) bool {
	for name, pkg := range run.after.Packages {
		if fallsShort(pkg) && slices.ContainsFunc(run.build.Plan.TestFiles, func(file string) bool {
			return file == name || name == "." || strings.HasPrefix(file, name+"/")
		}) {
			return true
		}
	}
	return run.after.Fault != "" && len(run.after.Tests) == 0
}
