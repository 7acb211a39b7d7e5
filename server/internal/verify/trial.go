package verify

import (
	"context"
	"maps"
	"slices"
	"time"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/internal/text"
	"github.com/patchlane/patchlane/server/internal/language"
)

// trial is one set of tests, run without the patch and with it.
type trial struct {
	role  string
	proof pb.ProofKind
	plan  language.Plan
	base  *future[*baseline]

	station *station
	before  *baseline
	after   *language.Report
	timeout time.Duration
}

func (j *judgement) build(ctx context.Context, t *trial) (err error) {
	t.plan.Canaries = language.NewCanaries()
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
	t.after, err = t.station.runTests(ctx, language.Selection{Canaries: true, Timeout: t.timeout}, j.legs.of(t.proof, "%s", t.role))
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
func (t *trial) real(ctx context.Context, others ...*language.Report) (finding, error) {
	name, err := t.station.tampered(ctx, t.before.disturbed)
	if err != nil {
		return finding{}, err
	}
	findings := []finding{tampering(name)}
	usual := unreal(t.before.report)
	canaries := 0
	for _, report := range append(slices.Clone(others), t.after) {
		reasons := unreal(report)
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

func hasPass(report *language.Report, pkg string) bool {
	return slices.ContainsFunc(report.IDs(language.Passed), func(id string) bool { return report.Tests[id].Package == pkg })
}

func tampering(name string) finding {
	if name == "" {
		return finding{}
	}
	return failed("with the patch, running the tests changes %s, which judges it", name)
}
