package proof

import (
	"context"
	"errors"
	"maps"
	"path"
	"slices"
	"sync"
	"time"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/server/internal/language"
	"github.com/patchlane/patchlane/server/internal/verify/internal/measure"
)

// suiteRun is one set of tests, run without the patch and with it.
type suiteRun struct {
	role   string
	kind   pb.ProofKind
	before *measure.Baseline
	build  *measure.Build
	after  *language.Report
	// timeout bounds each patched process.
	timeout time.Duration
}

// suitePlan says which tests to run with the patch, and what to compare them with.
type suitePlan struct {
	role   string
	kind   pb.ProofKind
	before *measure.Future[*measure.Baseline]
	// known is how long one of the tests is known to take with the patch.
	known time.Duration
	// mayNotBuild marks tests that a right patch can stop from building.
	mayNotBuild bool
}

func (p *Patch) buildAndRun(ctx context.Context, plan suitePlan, tests language.Plan) (*suiteRun, error) {
	build, err := p.openTests(ctx, plan.role, tests)
	if err != nil {
		return nil, err
	}
	return p.runSuite(ctx, plan, build)
}

func (p *Patch) runSuite(ctx context.Context, plan suitePlan, build *measure.Build) (*suiteRun, error) {
	run := &suiteRun{role: plan.role, kind: plan.kind, build: build}
	selection := language.Selection{Canaries: true, Cover: build.Plan.Cover != nil}
	patience := measure.MustFinish
	var err error
	if !plan.before.IsDone() {
		if run.after, err = p.runBesideBase(ctx, plan, build, selection); err != nil {
			return nil, err
		}
		patience = measure.MayHang
	}
	if run.before, err = plan.before.Wait(ctx); err != nil {
		return nil, err
	}
	p.legs.IncludeBaseline(run.kind, run.before)
	run.timeout = p.allowance(plan, run.before)
	selection.Timeout = run.timeout
	if run.after == nil || run.mayHaveLackedTime() {
		if run.after, err = build.RunTests(ctx, selection, patience, p.legs.Of(run.kind, "%s", run.role)); err != nil {
			return nil, err
		}
	}
	if _, fault := newFault(run.before.Report, run.after); fault == "" || plan.mayNotBuild {
		return run, nil
	}
	return run, p.confirmFault(ctx, run, selection)
}

func (p *Patch) allowance(plan suitePlan, before *measure.Baseline) time.Duration {
	return measure.Allowance(p.base.Lab, measure.Longest(before.Report)+plan.known)
}

var errPastAllowance = errors.New("the run is past its allowance")

// runBesideBase does not wait for the base's run, though only that says how long this one may take.
// It gives no report where it turns out to have taken longer.
func (p *Patch) runBesideBase(ctx context.Context, plan suitePlan, build *measure.Build, selection language.Selection) (*language.Report, error) {
	var watching sync.WaitGroup
	defer watching.Wait()
	bounded, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	began := time.Now()
	watching.Go(func() {
		before, err := plan.before.Wait(bounded)
		if err != nil {
			stop(err)
			return
		}
		select {
		case <-time.After(p.allowance(plan, before) - time.Since(began)):
			stop(errPastAllowance)
		case <-bounded.Done():
		}
	})
	report, err := build.RunTests(bounded, selection, measure.MustFinish, p.legs.Of(plan.kind, "%s", plan.role))
	if err != nil && errors.Is(context.Cause(bounded), errPastAllowance) {
		return nil, nil
	}
	return report, err
}

// mayHaveLackedTime reports whether the load of the base's run, beside this one, may have failed a test.
func (run *suiteRun) mayHaveLackedTime() bool {
	return slices.ContainsFunc(run.after.IDs(measure.Failing...), func(id string) bool {
		return passes(run.before.Report, id) && run.build.RacesTheClock(run.after, id)
	})
}

var errFaultOnce = errors.New("with the patch, once and not again, tests did not build, load or report")

// confirmFault builds and runs again, since a compiler or a runner that was killed looks like a broken tree, but not twice.
func (p *Patch) confirmFault(ctx context.Context, run *suiteRun, selection language.Selection) error {
	build, err := p.openTests(ctx, run.role, run.build.Plan)
	if err != nil {
		return err
	}
	again, err := build.RunTests(ctx, selection, measure.MayHang, p.legs.Of(run.kind, "%s again", run.role))
	if err != nil {
		return err
	}
	if _, fault := newFault(run.before.Report, again); fault == "" {
		return errFaultOnce
	}
	return nil
}

// newFault names something that builds in one run and not in a later one, and says why.
func newFault(before, after *language.Report) (what, why string) {
	for _, name := range slices.Sorted(maps.Keys(after.Packages)) {
		if fault := after.Packages[name].Fault; fault != "" && before.Packages[name].Fault == "" {
			return packageName(name), fault
		}
	}
	if before.Fault == "" && after.Fault != "" {
		return "the suite", after.Fault
	}
	return "", ""
}

func packageName(name string) string {
	if name == "." {
		return "the root package"
	}
	return name
}

// holds reports whether a package is a file or its folder.
func holds(pkg, file string) bool { return pkg == file || pkg == path.Dir(file) }

// maxListed bounds each list of test ids in a verdict.
const maxListed = 1000

// counts sums up the tests that counted accepts.
func (run *suiteRun) counts(compared *comparison, counted func(id string) bool) *pb.TestComparison {
	ids := func(report *language.Report, statuses ...language.Status) []string {
		return measure.Where(report.IDs(statuses...), counted)
	}
	count := func(report *language.Report) *pb.TestCounts {
		return &pb.TestCounts{
			Passed:  int32(len(ids(report, language.Passed))),
			Failed:  int32(len(ids(report, measure.Failing...))),
			Skipped: int32(len(ids(report, language.Skipped))),
		}
	}
	cut := func(ids []string) []string { return slices.Clone(ids[:min(len(ids), maxListed)]) }
	failing, skipped := run.onBothSides(compared)
	failing, skipped = measure.Where(failing, counted), measure.Where(skipped, counted)
	return &pb.TestComparison{
		Before: count(run.before.Report), After: count(run.after), Broken: cut(compared.broken), Flaky: cut(compared.flaky),
		AlreadyFailing: cut(failing), FailedOnBothSides: int32(len(failing)),
		Skipped: cut(skipped), SkippedOnBothSides: int32(len(skipped)),
	}
}

// onBothSides lists the tests that pass on neither side, and so say nothing about the patch.
func (run *suiteRun) onBothSides(compared *comparison) (failing, skipped []string) {
	judged := measure.SetOf(slices.Concat(compared.broken, compared.flaky, compared.unsettled))
	isSilent := func(id string) bool { return !passes(run.after, id) && !judged[id] && !run.stopsSkipping(id) }
	return measure.Where(run.before.Report.IDs(measure.Failing...), isSilent), measure.Where(run.before.Report.IDs(language.Skipped), isSilent)
}

// stopsSkipping reports whether a test that the base skips, or expects to fail, is a failure with the patch.
func (run *suiteRun) stopsSkipping(id string) bool {
	return run.before.Report.Tests[id].Status == language.Skipped && run.after.Tests[id].Status >= language.Failed
}
