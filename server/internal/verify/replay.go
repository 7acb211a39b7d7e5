package verify

import (
	"bytes"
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
)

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
	legs *legs
}

// replayRun holds a report, or else why there is none.
type replayRun struct {
	report   *pb.ReplayReport
	trouble  string
	duration time.Duration
}

func (v *Verifier) replayBase(ctx context.Context) (*replayBaseline, error) {
	b := &replayBaseline{legs: &legs{}}
	record := b.legs.of(pb.ProofKind_PROOF_KIND_REPLAY, "replay-baseline")
	var err error
	if b.source, err = v.Lab.Base.Overlay(v.HeldOut); err != nil {
		return nil, err
	}
	own := stations{lab: v.Lab}
	defer own.close()
	var s *station
	err = v.inTurn(ctx, func() (err error) {
		if s, b.trouble, err = openService(ctx, &own, "replay-baseline", v.Lab.Base, record); err != nil {
			return err
		}
		return b.buildDriver(ctx, s, record)
	})
	if err == nil && b.trouble == "" {
		b.replayRun, err = s.drive(ctx, 0, record)
	}
	return b, err
}

// buildDriver leaves the driver in place, and keeps it for the patched runs.
func (b *replayBaseline) buildDriver(ctx context.Context, s *station, record recorder) error {
	args := s.lab.Config.Replay.DriverBuild
	if err := s.placeDriver(ctx, b); err != nil || len(args) == 0 {
		return err
	}
	result, err := s.runBuild(ctx, s.asDriver(args))
	if err != nil {
		return err
	}
	if record(s.id(), pb.Reading_READING_UNSPECIFIED, language.Command{Args: args, Result: result}); result.ExitCode != 0 {
		return fmt.Errorf("the replay's driver did not build (status %d)", result.ExitCode)
	}
	if b.driver, err = language.Get(ctx, s.workspace.Sandbox(), driverDir, nil); err == nil {
		b.source, err = language.Get(ctx, s.workspace.Sandbox(), driverTree, nil)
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
	if report.AttacksSucceeded > 0 {
		wrong = append(wrong, fmt.Sprintf("%d of %d attacks succeeded", report.AttacksSucceeded, report.Attacks))
	}
	if report.LegitimateRefused > 0 {
		wrong = append(wrong, fmt.Sprintf("%d of %d legitimate requests were refused", report.LegitimateRefused, report.Legitimate))
	}
	if broken := len(slices.DeleteFunc(slices.Clone(report.Invariants), (*pb.Invariant).GetHeld)); broken > 0 {
		wrong = append(wrong, text.Count(broken, "invariant")+" did not hold")
	}
	return strings.Join(wrong, ", and ")
}

// checkReplay drives the patched service with a driver that holds no patched code.
func (j *judgement) checkReplay(ctx context.Context) (finding, error) {
	if j.replay == nil {
		return absent("the target has no replay"), nil
	}
	record := j.legs.of(pb.ProofKind_PROOF_KIND_REPLAY, "replay")
	s, trouble, err := openService(ctx, &j.fresh, "replay", j.judged, record)
	if err != nil {
		return finding{}, err
	}
	before, err := j.replay.wait(ctx)
	if err != nil {
		return finding{}, err
	}
	j.legs.include(before.legs)
	after := replayRun{trouble: trouble}
	if trouble == "" {
		if err := s.placeDriver(ctx, before); err != nil {
			return finding{}, err
		}
		if after, err = s.drive(ctx, allowance(j.Lab, before.duration), record); err != nil {
			return finding{}, err
		}
		// A service that was killed from outside, or starved, looks like a broken one, but not twice.
		if after.report == nil && before.report != nil && after.duration < slowRetry {
			if again, err := s.drive(ctx, allowance(j.Lab, before.duration), record); err != nil || again.report != nil && objection(again.report) == "" {
				return unmeasured("with the patch, once and not again, %s", after.trouble), err
			}
		}
	}
	j.update(func() { j.result.Replay = &pb.ReplayComparison{Before: before.report, After: after.report} })
	return j.judgeReplay(before.replayRun, after), nil
}

func (j *judgement) judgeReplay(before, after replayRun) finding {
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
	return j.agreed("the replay", was != nil && objection(was) != "",
		held("0 of %d attacks succeeded, 0 of %d legitimate requests were refused, and %s held", is.Attacks, is.Legitimate, text.Count(len(is.Invariants), "invariant")))
}
