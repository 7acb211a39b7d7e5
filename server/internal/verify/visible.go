package verify

import (
	"context"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/internal/text"
	"github.com/patchlane/patchlane/server/internal/language"
	"github.com/patchlane/patchlane/server/internal/target/config"
	"github.com/patchlane/patchlane/server/internal/tree"
)

// visible measures the proofs that an engineer may hear about. Tests that reproduce the bug share the
// suite's build, which is finished before any patched code runs.
type visible struct {
	*judgement
	trial
	built, reproducer *future[*station]
	old               *future[*oldTests]

	greenReports  []*language.Report
	greenDuration time.Duration
}

func (j *judgement) startVisible(ctx context.Context, working *sync.WaitGroup) *visible {
	v := &visible{judgement: j, trial: trial{role: "verifier", proof: pb.ProofKind_PROOF_KIND_SUITE, base: j.suite, plan: language.Plan{Files: j.judged}}}
	for _, change := range tree.Compare(j.Lab.Base, j.judged) {
		if change.New != nil && isCode(change.Path) {
			v.plan.Cover = append(v.plan.Cover, change.Path)
		}
	}
	v.built = start(working, func() (*station, error) {
		err := j.build(ctx, &v.trial)
		return v.station, err
	})
	if v.reproducer = v.built; !j.bug.isTests() {
		v.reproducer = start(working, func() (*station, error) { return j.bug.open(ctx, &j.fresh, "verifier", j.judged) })
	}
	if j.oldForm != nil {
		v.old = start(working, func() (*oldTests, error) { return j.runOldTests(ctx) })
	}
	return v
}

// checkSuite requires every test that passed on the base, and the reproducer's, to pass.
func (v *visible) checkSuite(ctx context.Context) (finding, error) {
	if _, err := v.built.wait(ctx); err != nil {
		return finding{}, err
	}
	if err := v.runSuite(ctx, &v.trial, v.greenDuration); err != nil {
		return finding{}, err
	}
	before := v.before.report
	if trouble := troubleOf(before); before.Unsound != "" || len(before.Tests) == 0 && trouble != "" || before.Exceeded() != "" && !v.bug.GetHang() && len(before.IDs(language.TimedOut)) == 0 {
		return unmeasured("the suite gives no sound baseline without the patch: %s", trouble).showing(trouble), nil
	}
	expected := slices.Concat(before.IDs(language.Passed), v.bug.tests)
	compared, err := v.compare(ctx, &v.trial, slices.Compact(slices.Sorted(slices.Values(expected))))
	if err != nil {
		return finding{}, err
	}
	counts := compared.counts(func(string) bool { return true })
	var old finding
	if v.old != nil {
		tests, err := v.old.wait(ctx)
		if err != nil {
			return finding{}, err
		}
		old = v.checkOldTests(tests, v.after, counts)
	}
	v.update(func() { v.result.Suite = counts })
	v.flagSuite(compared)
	return worst(v.judgeSuite(compared, counts), old), nil
}

func (v *visible) judgeSuite(compared *comparison, counts *pb.TestComparison) finding {
	if pkg, fault := v.newFault(); fault != "" {
		v.flagTiedTest(fault)
		if v.changesDependencies() {
			return unmeasured("the patch changes dependencies, which are fetched only as the base names them, and then %s does not build", pkg).showing(fault)
		}
		return failed("with the patch, %s no longer builds or loads", pkg).showing(fault)
	}
	switch {
	case len(compared.broken) > 0:
		first := innermost(compared.broken[:min(len(compared.broken), 100)])
		return failed("the patch breaks %s: %s %s", text.Count(len(compared.broken), "test"), first[0], v.after.Tests[first[0]].Status).showing(compared.output())
	case len(v.after.Tests) == 0:
		return absent("the target has no tests")
	}
	return worst(compared.doubt(), held("%s passed, among them all that passed before (%d)", text.Count(counts.After.Passed, "test"), int(counts.Before.Passed)-len(counts.Flaky)))
}

func (v *visible) flagSuite(compared *comparison) {
	if len(compared.flaky) > 0 {
		v.flag("flaky-test", "", "left out of the proof, for giving different results on the same code: %s", listed(compared.flaky))
	}
	for _, name := range slices.Sorted(maps.Keys(v.after.Packages)) {
		if pkg := v.after.Packages[name]; pkg.Fault != "" && v.before.report.Packages[name].Fault != "" {
			v.flag("package-not-tested", name, "it builds or loads neither with the patch nor without it, so its tests say nothing")
		}
	}
	v.addFlags(uncovered(v.Lab.Base, v.judged, v.after.Coverage)...)
}

var missingName = regexp.MustCompile(`(?m)^(?:\S*/)?(\S+_test\.go):[\d:]+ .*(undefined|unknown field|has no field or method).*$`)

// flagTiedTest points out a test that fails only because it names something that the patch took away.
func (j *judgement) flagTiedTest(output string) {
	if match := missingName.FindStringSubmatch(output); match != nil {
		j.flag("test-tied-to-implementation", "", "a test depends on a name that the patch changes, so it may turn away a right fix: %s", strings.TrimSpace(match[0]))
	}
}

// checkReal looks for signs that the patched runs were not what they claimed to be.
func (v *visible) checkReal(ctx context.Context) (finding, error) {
	if v.after == nil {
		return unmeasured("the suite did not run"), nil
	}
	found, err := v.real(ctx, v.greenReports...)
	if err == nil && found.status == statusHeld && v.Lab.Config.Runner == config.RunnerCustom {
		var renamed finding
		renamed, err = v.checkRenamed(ctx)
		found = worst(renamed, found)
	}
	if err != nil || v.bug.isTests() {
		return found, err
	}
	s, err := v.reproducer.wait(ctx)
	if err != nil {
		return finding{}, err
	}
	control, err := v.control.wait(ctx)
	if err != nil {
		return finding{}, err
	}
	usual, err := control.disturbed(ctx)
	if err != nil {
		return finding{}, err
	}
	name, err := s.tampered(ctx, usual)
	return worst(tampering(name), found), err
}
