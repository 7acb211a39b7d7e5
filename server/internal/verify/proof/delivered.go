package proof

import (
	"context"
	"maps"
	"slices"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/server/internal/language"
	"github.com/patchlane/patchlane/server/internal/verify/internal/measure"
	"github.com/patchlane/patchlane/server/internal/verify/reproducer"
)

// The other runs leave out the tests that a patch adds, so that those prove nothing. But what a person
// approves must itself have been built and run.

// needsDeliveredRun reports whether the tree that is handed over differs from the tested one.
func (p *Patch) needsDeliveredRun() bool { return p.tested.Digest() != p.packaged.Digest() }

// checkDelivered runs the tree as it is delivered.
func (p *Patch) checkDelivered(ctx context.Context) (Result, error) {
	if !p.needsDeliveredRun() {
		return Result{}, nil
	}
	green, err := p.awaitGreen()
	if err != nil {
		return Result{}, err
	}
	plan := suitePlan{role: "delivered", kind: pb.ProofKind_PROOF_KIND_SUITE, before: p.base.suite, known: green.longest}
	run, err := p.buildAndRun(ctx, plan, language.Plan{Files: p.packaged})
	if err != nil {
		return Result{}, err
	}
	v, err := p.visible()
	if err != nil || v.unsound.Status != 0 {
		return Result{}, err
	}
	if result := p.judgeAddedFiles(v.run.after, run.after, p.addedTests); result.Status != 0 {
		return result, nil
	}
	added := measure.Where(run.after.IDs(measure.Failing...), func(id string) bool {
		return v.run.after.Tests[id].Status == language.Missing && run.before.Report.Tests[id].Status == language.Missing
	})
	settled := measure.SetOf(slices.Concat(v.compared.flaky, v.compared.unsettled))
	passed := measure.Where(v.run.after.IDs(language.Passed), func(id string) bool {
		return !settled[id] && (passes(run.before.Report, id) || p.base.isReproducer(id))
	})
	compared, err := p.compare(ctx, run, measure.Union(passed, added), nil)
	if err != nil {
		return Result{}, err
	}
	if failing := measure.Innermost(measure.Where(compared.broken, measure.Among(added))); len(failing) > 0 {
		return failed("a test that the patch adds does not pass: %s", compared.ending(failing[0])).showing(compared.output(failing...)), nil
	}
	real, err := p.checkRunWasReal(ctx, run, compared)
	if err != nil {
		return Result{}, err
	}
	reproduced, err := p.checkDeliveredReproducer(ctx)
	return worst(p.judgeComparison(run, compared), reproduced, onlyTrouble(real)), err
}

// judgeAddedFiles requires test files to build and load, given a run without them and one with them.
func (p *Patch) judgeAddedFiles(without, with *language.Report, files []string) Result {
	for _, name := range slices.Sorted(maps.Keys(with.Packages)) {
		fault := with.Packages[name].Fault
		at := slices.IndexFunc(files, func(file string) bool { return holds(name, file) })
		if fault == "" || at < 0 {
			continue
		}
		if difference := p.base.Lab.Difference(fault); difference != "" {
			return unmeasured("%s, so %s cannot be run", difference, files[at]).showing(fault)
		}
		if without.Packages[name].Fault != "" {
			return unmeasured("%s cannot be run, since its package builds or loads neither with it nor without it", files[at]).showing(fault)
		}
		return failed("%s, which comes with the patch, does not build or load", files[at]).showing(fault)
	}
	return Result{}
}

func (p *Patch) checkDeliveredReproducer(ctx context.Context) (Result, error) {
	if p.base.bug.IsTests() {
		return Result{}, nil
	}
	built, err := p.base.bug.Open(ctx, p.pool, "delivered", p.packaged)
	if err != nil {
		return Result{}, err
	}
	options := p.greenOptions("green with the added tests")
	run, err := built.Run(ctx, options)
	if err != nil || run.Reading == reproducer.Green {
		return Result{}, err
	}
	return p.blame(ctx, built, options, run, 2)
}

func onlyTrouble(result Result) Result {
	if result.Status == Held {
		return Result{Questions: result.Questions}
	}
	return result
}
