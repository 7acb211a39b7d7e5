package verify

import (
	"cmp"
	"context"
	"math"
	"time"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/server/internal/target/config"
	"github.com/patchlane/patchlane/server/internal/tree"
)

// luck is the accepted chance that an intermittent bug which is still there hides in every run.
const luck = 0.001

// greenRuns is how often the reproducer must pass.
func (b *bug) greenRuns() int {
	declared := b.GetIntermittent()
	if declared == nil || declared.GetRed() >= declared.GetRuns() {
		return max(repeats, int(declared.GetRuns()))
	}
	rate := float64(declared.GetRed()) / float64(declared.GetRuns())
	return max(repeats, int(math.Ceil(math.Log(luck)/math.Log(1-rate))))
}

// checkGreen runs the reproducer on the patch.
func (v *visible) checkGreen(ctx context.Context) (finding, error) {
	s, err := v.reproducer.wait(ctx)
	if err != nil {
		return finding{}, err
	}
	runs := v.bug.greenRuns()
	for run := 1; run <= runs; run++ {
		// A canary fails on purpose, so the second run has none and shows how a clean one ends.
		options := runOptions{frozen: v.Reproduction, canaries: run != 2, timeout: allowance(v.Lab, redDuration(v.Reproduction))}
		options.record = v.legs.of(pb.ProofKind_PROOF_KIND_GREEN, "green %d", run)
		seen, err := v.bug.observe(ctx, s, options)
		if err != nil {
			return finding{}, err
		}
		if seen.reading == harnessFault && len(seen.timedOut) == 0 && !seen.undecided {
			// A process that was killed from outside looks the same, but not twice.
			again, err := v.bug.observe(ctx, s, options)
			if err != nil || again.reading == green {
				return unmeasured("with the patch, once and not again, %s", seen.summary).showing(seen.output), err
			}
		}
		if seen.reading != green {
			return v.blame(ctx, seen, run)
		}
		if v.bug.GetHang() && seen.duration > time.Duration(float64(v.bug.timeout)*s.slowdown)/2 {
			return unmeasured("the patched run took %s of the %s that count as a hang, which is too near to tell a fix from a faster run",
				seen.duration.Round(time.Millisecond), v.bug.timeout), nil
		}
		if v.greenDuration = max(v.greenDuration, seen.duration); seen.report != nil {
			v.greenReports = append(v.greenReports, seen.report)
		}
	}
	return held("%s passed %d times", cmp.Or(listed(v.bug.tests), "the reproducer"), runs), nil
}

// blame decides whether a run that was not green is the patch's doing. It is only if the base, run
// again now, still behaves as it did.
func (j *judgement) blame(ctx context.Context, seen observation, run int) (finding, error) {
	if seen.undecided {
		return unmeasured("with the patch, %s", seen.summary).showing(seen.output), nil
	}
	if j.changesDependencies() && seen.reading == harnessFault {
		return unmeasured("the patch changes dependencies, which are fetched only as the base names them, and then %s", seen.summary).showing(seen.output), nil
	}
	// After a green run, a flaky reproducer is as likely as a patch that works only sometimes.
	rounds := repeats
	if run > 1 {
		rounds = 10
	}
	if control, err := j.rerunBase(ctx, pb.ProofKind_PROOF_KIND_GREEN, "control", rounds); err != nil || control.status != statusHeld {
		return control, err
	}
	j.flagTiedTest(seen.output)
	detail := map[pb.Reading]string{red: "the bug is still there: ", differentBug: "the reproducer now fails in another way: "}[seen.reading]
	if len(seen.timedOut) > 0 && seen.reading != red {
		seen.summary += " (a slow test needs the finding's timeout_seconds or the target's limits.time)"
	}
	return failed("%s%s", cmp.Or(detail, "with the patch, "), seen.summary).showing(seen.output), nil
}

func (j *judgement) changesDependencies() bool {
	for _, change := range tree.Compare(j.Lab.Base, j.judged) {
		if j.Lab.Config.Class(change.Path) == config.Dependency {
			return true
		}
	}
	return false
}

// checkRedAgain takes the patch back off, and looks for the same failure.
func (j *judgement) checkRedAgain(ctx context.Context) (finding, error) {
	patch, err := tree.Diff(j.Lab.Base, j.patched)
	if err != nil {
		return finding{}, err
	}
	reverted, err := tree.Revert(j.patched, []byte(patch.GetDiff()))
	if err != nil {
		return finding{}, err
	}
	j.update(func() { j.result.Hashes.AfterRevert = reverted.Digest() })
	// The same bytes build the same program, so the base's sandbox can stand for the reverted tree.
	if reverted.Digest() != j.Lab.Base.Digest() {
		return unmeasured("reverting the patch does not restore the base"), nil
	}
	return j.rerunBase(ctx, pb.ProofKind_PROOF_KIND_RED_AGAIN, "red again", repeats)
}

// rerunBudget is the time after which the base is not run yet again.
const rerunBudget = 2 * time.Second

// rerunBase checks that the base still shows the frozen bug: in each of up to so many runs or, for an
// intermittent bug, in one of as many as make luck unlikely.
func (j *judgement) rerunBase(ctx context.Context, proof pb.ProofKind, name string, rounds int) (finding, error) {
	s, err := j.control.wait(ctx)
	if err != nil {
		return finding{}, err
	}
	// The text of a failure can vary too rarely for the first runs to have shown it.
	frozen := &pb.Reproduction{Identity: j.Reproduction.GetIdentity() + "\n" + j.Reproduction.GetSite()}
	intermittent := j.bug.GetIntermittent() != nil
	if intermittent {
		rounds = j.bug.greenRuns()
	}
	var spent time.Duration
	for run := 1; ; run++ {
		seen, err := j.bug.observe(ctx, s, runOptions{frozen: frozen, record: j.legs.of(proof, "%s %d", name, run)})
		spent += seen.duration
		switch {
		case err != nil:
			return finding{}, err
		case seen.reading == red && (intermittent || run == rounds || spent > rerunBudget):
			return held("without the patch the tree is the base byte for byte, and the same failure returns"), nil
		case seen.reading == red || seen.reading == green && intermittent && run < rounds:
		case seen.reading == green:
			return unmeasured("the reproducer now passes without the patch, so it says nothing about the patch"), nil
		default:
			return unmeasured("without the patch, the reproducer no longer fails as it did: %s", seen.summary).showing(seen.output), nil
		}
	}
}
