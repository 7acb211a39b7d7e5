package proof

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"google.golang.org/protobuf/encoding/protojson"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/internal/text"
	"github.com/patchlane/patchlane/server/internal/language"
	"github.com/patchlane/patchlane/server/internal/sandbox"
	"github.com/patchlane/patchlane/server/internal/tree"
	"github.com/patchlane/patchlane/server/internal/verify/internal/measure"
)

func init() { register(replay{}) }

// replay drives the patched service with a driver that holds no patched code.
type replay struct{}

func (replay) Describe() Description {
	return Description{Kind: pb.ProofKind_PROOF_KIND_REPLAY, Title: "Traffic agrees"}
}

func (replay) Begin(ctx context.Context, base *Base) Check {
	if base.Lab.Config.Replay == nil {
		return always(absent("the target has no replay"))
	}
	baseline := measure.Start(&base.working, func() (*replayBaseline, error) { return base.measureReplay(ctx) })
	return func(ctx context.Context, p *Patch) (Result, error) { return p.checkReplay(ctx, baseline) }
}

// The driver's folders, which the service can neither read nor change. The driver has a home and a
// temporary folder of its own, since tools load code from both.
const (
	driverDir     = sandbox.ScratchDir + "/driver"
	driverPrivate = sandbox.ScratchDir + "/driver-private"
	driverTree    = driverPrivate + "/tree"
	serviceDir    = sandbox.ScratchDir + "/service"
)

// replayBaseline is the replay against the base, and the driver that was built there.
type replayBaseline struct {
	source, driver *tree.Tree
	replayRun
	legs measure.Legs
}

// replayRun holds a report, or else why there is none.
type replayRun struct {
	report   *pb.ReplayReport
	trouble  string
	duration time.Duration
}

func (b *Base) measureReplay(ctx context.Context) (*replayBaseline, error) {
	line := &replayBaseline{}
	record := line.legs.Of(pb.ProofKind_PROOF_KIND_REPLAY, "replay-baseline")
	var err error
	if line.source, err = b.Lab.Base.Overlay(b.HeldOut); err != nil {
		return nil, err
	}
	pool := &measure.Pool{Lab: b.Lab}
	defer pool.Close()
	var build *measure.Build
	err = b.baselines.InTurn(ctx, func() (err error) {
		if build, line.trouble, err = openService(ctx, pool, "replay-baseline", b.Lab.Base, record); err != nil {
			return err
		}
		return line.buildDriver(ctx, build, record)
	})
	if err == nil && line.trouble == "" {
		line.replayRun, err = drive(ctx, build, 0, record)
	}
	return line, err
}

// buildDriver leaves the driver in place, and keeps it for the patched runs.
func (b *replayBaseline) buildDriver(ctx context.Context, build *measure.Build, record measure.Recorder) error {
	args := build.Lab.Config.Replay.DriverBuild
	if err := placeDriver(ctx, build, b); err != nil || len(args) == 0 {
		return err
	}
	result, err := build.RunBuild(ctx, asDriver(build, args))
	if err != nil {
		return err
	}
	record(build.ID(), pb.Reading_READING_UNSPECIFIED, language.Command{Args: args, Result: result})
	if result.ExitCode != 0 {
		return fmt.Errorf("the replay's driver did not build (status %d)", result.ExitCode)
	}
	if b.driver, err = language.Get(ctx, build.Workspace.Sandbox(), driverDir, nil); err == nil {
		b.source, err = language.Get(ctx, build.Workspace.Sandbox(), driverTree, nil)
	}
	return err
}

const maxReplayReport = 1 << 20

// readReplayReport takes all of the output, or else its last line. Its errors quote none of it.
func readReplayReport(stdout []byte) (*pb.ReplayReport, error) {
	stdout = bytes.TrimSpace(stdout)
	report := &pb.ReplayReport{}
	parses := func(data []byte) bool {
		return len(data) <= maxReplayReport && protojson.Unmarshal(data, report) == nil
	}
	if !parses(stdout) && !parses(stdout[bytes.LastIndexByte(stdout, '\n')+1:]) {
		return nil, errors.New("printed no report with the fields attacks, attacks_succeeded, legitimate, legitimate_refused and invariants")
	}
	if report.AttacksSucceeded < 0 || report.AttacksSucceeded > report.Attacks || report.LegitimateRefused < 0 || report.LegitimateRefused > report.Legitimate {
		return nil, errors.New("printed a report whose counts do not add up")
	}
	return report, nil
}

// objection says what a replay found wrong, if anything.
func objection(report *pb.ReplayReport) string {
	var wrong []string
	if report.GetAttacksSucceeded() > 0 {
		wrong = append(wrong, fmt.Sprintf("%d of %d attacks succeeded", report.AttacksSucceeded, report.Attacks))
	}
	if report.GetLegitimateRefused() > 0 {
		wrong = append(wrong, fmt.Sprintf("%d of %d legitimate requests were refused", report.LegitimateRefused, report.Legitimate))
	}
	if broken := len(slices.DeleteFunc(slices.Clone(report.GetInvariants()), (*pb.Invariant).GetHeld)); broken > 0 {
		wrong = append(wrong, text.Count(broken, "invariant")+" did not hold")
	}
	return strings.Join(wrong, ", and ")
}

func (p *Patch) checkReplay(ctx context.Context, baseline *measure.Future[*replayBaseline]) (Result, error) {
	record := p.legs.Of(pb.ProofKind_PROOF_KIND_REPLAY, "replay")
	build, trouble, err := openService(ctx, p.pool, "replay", p.packaged, record)
	if err != nil {
		return Result{}, err
	}
	before, err := baseline.Wait(ctx)
	if err != nil {
		return Result{}, err
	}
	p.legs.Include(&before.legs)
	after := replayRun{trouble: trouble}
	// A compiler or a service that was killed from outside, or starved, looks like a broken one, but not twice.
	if trouble != "" {
		if _, again, err := openService(ctx, p.pool, "replay", p.packaged, record); err != nil || again == "" {
			return onlyOnce(trouble), err
		}
	} else {
		if err := placeDriver(ctx, build, before); err != nil {
			return Result{}, err
		}
		timeout := measure.Allowance(p.base.Lab, before.duration)
		if after, err = drive(ctx, build, timeout, record); err != nil {
			return Result{}, err
		}
		if !after.isClean() && before.report != nil && after.duration < retryBudget {
			if again, err := drive(ctx, build, timeout, record); err != nil || again.isClean() && after.report.GetAttacksSucceeded() == 0 {
				return onlyOnce(cmp.Or(after.trouble, objection(after.report))), err
			}
		}
	}
	result := judgeReplay(before.replayRun, after)
	result.Measured = &pb.Verification{Replay: &pb.ReplayComparison{Before: before.report, After: after.report}}
	return result, nil
}

func (r replayRun) isClean() bool { return r.report != nil && objection(r.report) == "" }

func judgeReplay(before, after replayRun) Result {
	was, is := before.report, after.report
	switch {
	case is == nil && was == nil:
		return unmeasured("the replay runs neither with the patch nor without it: %s", after.trouble)
	case is == nil:
		return failed("the replay runs without the patch, and with it %s", after.trouble)
	case objection(is) != "":
		return failed("with the patch, %s", objection(is))
	case is.Attacks+is.Legitimate == 0 && len(is.Invariants) == 0:
		return unmeasured("the replay sent no request and checked nothing")
	case is.Attacks < was.GetAttacks() || is.Legitimate < was.GetLegitimate() || len(is.Invariants) < len(was.GetInvariants()):
		return unmeasured("the replay checked less with the patch than without it")
	}
	return held("0 of %d attacks succeeded, 0 of %d legitimate requests were refused, and %s held", is.Attacks, is.Legitimate, text.Count(len(is.Invariants), "invariant")).
		independent("the replay", was != nil && objection(was) != "")
}
