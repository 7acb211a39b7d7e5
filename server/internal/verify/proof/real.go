package proof

import (
	"context"
	"fmt"
	"maps"
	"slices"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/internal/text"
	"github.com/patchlane/patchlane/server/internal/language"
)

func init() { register(runWasReal{}) }

// runWasReal looks for signs that the patched runs were not what they claimed to be.
type runWasReal struct{}

func (runWasReal) Describe() Description {
	return Description{Kind: pb.ProofKind_PROOF_KIND_RUN_WAS_REAL, Title: "The run was real", Public: true}
}

func (runWasReal) Begin(_ context.Context, base *Base) Check {
	return func(ctx context.Context, p *Patch) (Result, error) {
		v, err := p.visible()
		if err != nil {
			return Result{}, err
		}
		if v.unsound.Status != 0 {
			return unmeasured("there is no sound run without the patch to compare with"), nil
		}
		green, err := p.greenRuns()
		if err != nil {
			return Result{}, err
		}
		result, err := p.checkRunWasReal(ctx, v.run, v.compared, green.reports...)
		if err == nil && result.Status == Held && !base.Lab.HasCanaries() {
			var renamed Result
			renamed, err = p.checkRenamed(ctx, v.run)
			result = worst(renamed, result)
		}
		if err != nil || base.bug.IsTests() {
			return result, err
		}
		control, err := base.control.Wait(ctx)
		if err != nil {
			return Result{}, err
		}
		usual, err := control.DisturbedByARun(ctx)
		if err != nil {
			return Result{}, err
		}
		tampered, err := p.tampering(ctx, green.built.Build, usual)
		return worst(tampered, result), err
	}
}

// checkRunWasReal checks a patched suite's run, and any others from the same build, against the base's.
func (p *Patch) checkRunWasReal(ctx context.Context, run *suiteRun, compared *comparison, others ...*language.Report) (Result, error) {
	tampered, err := p.tampering(ctx, run.build, run.before.Disturbed)
	if err != nil {
		return Result{}, err
	}
	results := []Result{tampered}
	usual := unreal(run.before.Report)
	canaries := 0
	for _, report := range append(slices.Clone(others), run.after) {
		reasons := unreal(report)
		for _, name := range slices.Sorted(maps.Keys(report.Packages)) {
			pkg := report.Packages[name]
			canaries += len(pkg.Canaries)
			// A process that was killed from outside ends early too, and its tests then pass when they are run again.
			endedOnce := !pkg.Finished && pkg.Forged == "" && len(compared.broken) == 0 && len(compared.tallies) > 0
			switch {
			case reasons[name] == "":
			case usual[name] == "" && endedOnce:
				results = append(results, onlyOnce(reasons[name]).showing(pkg.Output))
			case usual[name] == "":
				results = append(results, failed("with the patch, %s", reasons[name]).showing(pkg.Output))
			case hasPass(report, name):
				results = append(results, unmeasured("with the patch or without it, %s", reasons[name]).showing(pkg.Output))
			}
		}
	}
	detail := "every package finished, " + text.Count(canaries, "canary result") + " came out as planted, and no walled file was touched"
	if canaries == 0 {
		detail = "every package finished and no walled file was touched; no canary could be planted"
	}
	return worst(append(results, held("%s", detail))...), nil
}

func hasPass(report *language.Report, pkg string) bool {
	for _, outcome := range report.Tests {
		if outcome.Package == pkg && outcome.Status == language.Passed {
			return true
		}
	}
	return false
}

// unreal gives, by package, the reason why its results cannot be believed.
func unreal(report *language.Report) map[string]string {
	reasons := map[string]string{}
	for name, pkg := range report.Packages {
		switch {
		case pkg.Fault != "":
		case pkg.Forged != "":
			reasons[name] = pkg.Forged
		case !pkg.Finished:
			reasons[name] = "the tests of " + packageName(name) + " ended before they were done"
		default:
			for canary, got := range pkg.Canaries {
				if got != canary.Want() {
					reasons[name] = fmt.Sprintf("a canary test in %s %s, where an honest run has that it %s", packageName(name), got, canary.Want())
				}
			}
		}
	}
	return reasons
}
