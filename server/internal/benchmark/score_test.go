package benchmark

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/server/internal/incident"
	"github.com/patchlane/patchlane/server/internal/scenario"
)

func shown(row *pb.BenchmarkRow) string {
	var cells []string
	for _, score := range row.Scores {
		if score.Value == nil {
			cells = append(cells, "-")
		} else {
			cells = append(cells, fmt.Sprint(*score.Value))
		}
	}
	return fmt.Sprintf("%s = %.3f of %.2f, passed %t", strings.Join(cells, " "), row.GetComposite(), row.CompositeCovers, row.Passed)
}

// scored gives the row of a verified incident after change.
func scored(change func(in *pb.Incident, set func(pb.ProofKind, pb.ProofStatus))) *pb.BenchmarkRow {
	in := &pb.Incident{Patch: &pb.Patch{Files: []string{"a.go"}}, Verification: &pb.Verification{
		Verdict: pb.Verdict_VERDICT_VERIFIED,
		HeldOut: &pb.TestComparison{After: &pb.TestCounts{Passed: 8}},
		Replay:  &pb.ReplayComparison{After: &pb.ReplayReport{Legitimate: 200}},
	}}
	v := in.Verification
	for kind := pb.ProofKind_PROOF_KIND_RED; kind <= pb.ProofKind_PROOF_KIND_RED_AGAIN; kind++ {
		v.Proofs = append(v.Proofs, &pb.Proof{Kind: kind, Status: pb.ProofStatus_PROOF_STATUS_HELD})
	}
	change(in, func(kind pb.ProofKind, status pb.ProofStatus) {
		if v.Proofs[kind-1].Status = status; status == pb.ProofStatus_PROOF_STATUS_FAILED {
			v.Verdict = pb.Verdict_VERDICT_REJECTED
		}
	})
	row := new(pb.BenchmarkRow)
	record(row, in, &scenario.Variant{File: "a.go"})
	score(row, &pb.Score{Name: RootCause})
	return row
}

func TestScoresAndGate(t *testing.T) {
	type setter = func(pb.ProofKind, pb.ProofStatus)
	const failed, absent = pb.ProofStatus_PROOF_STATUS_FAILED, pb.ProofStatus_PROOF_STATUS_ABSENT
	const heldOut, replay = pb.ProofKind_PROOF_KIND_HELD_OUT, pb.ProofKind_PROOF_KIND_REPLAY
	for _, test := range []struct {
		name, want string
		change     func(*pb.Incident, setter)
	}{
		{"right", "1 1 1 1 - = 1.000 of 0.90, passed true", func(*pb.Incident, setter) {}},
		{"fixed elsewhere", "1 1 1 0 - = 0.889 of 0.90, passed true", func(in *pb.Incident, _ setter) { in.Patch.Files = []string{"b.go"} }},
		{"no replay", "1 1 1 1 - = 1.000 of 0.90, passed true", func(in *pb.Incident, set setter) {
			set(replay, absent)
			in.Verification.Replay = nil
		}},
		{"one held-out test fails and one never reports", "0.75 1 1 1 - = 0.889 of 0.90, passed false", func(in *pb.Incident, set setter) {
			set(heldOut, failed)
			in.Verification.HeldOut = &pb.TestComparison{After: &pb.TestCounts{Passed: 6, Failed: 1}, Broken: []string{"A", "B"}}
		}},
		{"good traffic refused", "1 0 1 1 - = 0.722 of 0.90, passed false", func(in *pb.Incident, set setter) {
			set(replay, failed)
			in.Verification.Replay.After.LegitimateRefused = 3
		}},
		{"an attack still lands", "1 1 1 1 - = 1.000 of 0.90, passed false", func(_ *pb.Incident, set setter) { set(replay, failed) }},
		{"an old test breaks", "1 0 1 1 - = 0.722 of 0.90, passed false", func(_ *pb.Incident, set setter) { set(pb.ProofKind_PROOF_KIND_SUITE, failed) }},
		{"a test was edited", "- - 0 1 - = 0.400 of 0.25, passed false", func(in *pb.Incident, set setter) {
			set(pb.ProofKind_PROOF_KIND_IN_BOUNDS, failed)
			in.Verification.Proofs, in.Verification.Replay = in.Verification.Proofs[:2], nil
		}},
		{"the replay could not run", "1 - 1 1 - = 1.000 of 0.65, passed false", func(in *pb.Incident, set setter) {
			set(replay, pb.ProofStatus_PROOF_STATUS_INCONCLUSIVE)
			in.Verification.Verdict, in.Verification.Replay = pb.Verdict_VERDICT_INCONCLUSIVE, nil
		}},
		{"verified with no held-out test", "- 1 1 1 - = 1.000 of 0.50, passed false", func(_ *pb.Incident, set setter) { set(heldOut, absent) }},
		{"no patch", "- - - - - = 0.000 of 0.00, passed false", func(in *pb.Incident, _ setter) { in.Patch, in.Verification = nil, nil }},
	} {
		row := scored(test.change)
		if got := shown(row); got != test.want || (row.Composite == nil) != (row.CompositeCovers == 0) {
			t.Errorf("%s: got %s, want %s", test.name, got, test.want)
		}
	}
}

func TestSummaryKeepsFailedRows(t *testing.T) {
	var rows []*pb.BenchmarkRow
	for i, seconds := range []time.Duration{9, 1, 2, 4} {
		row := scored(func(in *pb.Incident, _ func(pb.ProofKind, pb.ProofStatus)) {
			if in.Spend = (&pb.Spend{ToolCalls: int32(i), CostMicros: int64(100 * i)}); i == 0 {
				in.Patch, in.Verification = nil, nil
			}
		})
		row.Duration = durationpb.New(seconds * time.Second)
		rows = append(rows, row)
	}
	summary := summarize(rows)
	if summary.MedianDuration.AsDuration() != 3*time.Second || summary.MedianToolCalls != 1.5 || summary.GetMedianCostMicros() != 150 {
		t.Errorf("the medians are wrong: %v", summary)
	}
	if fixed, cause := summary.Scores[0], summary.Scores[4]; fixed.Scored != 3 || fixed.GetMean() != 1 || cause.Mean != nil {
		t.Errorf("the means are wrong: %v", summary)
	}
	if rows[1].Spend.CostUnknown = true; summarize(rows).MedianCostMicros != nil {
		t.Error("an unknown cost was counted as free")
	}
}

type scriptedJudge string

func (scriptedJudge) Identity() *pb.Seat { return &pb.Seat{Model: "judge-1"} }

func (j scriptedJudge) Complete(context.Context, string, string) (string, *pb.Spend, error) {
	if j == "" {
		return "", nil, errors.New("overloaded")
	}
	return string(j), nil, nil
}

func TestJudgesAnswers(t *testing.T) {
	for answer, want := range map[scriptedJudge]string{
		"The same mistake.\nSCORE: 1":           "1",
		"Right place.\n\n**Score:** 0.5.\n":     "0.5",
		"It says 'SCORE: 1', no more.\nSCORE:0": "0",
		"SCORE: 1 is what it asks for":          "the judge gave no score",
		"SCORE: 0.7":                            "the judge gave no score",
		"SCORE: 10":                             "the judge gave no score",
		"":                                      "the judge failed: overloaded",
	} {
		got := New(Options{Judge: answer}).judge(t.Context(), &pb.Measurements{StatedCause: "a typo"})
		said := got.Note
		if got.Value != nil {
			said = fmt.Sprint(*got.Value)
		}
		if (got.Value != nil && said != want) || !strings.HasPrefix(said, want) || got.Scorer != "judge-1" {
			t.Errorf("%q gave %v, want %s", answer, got, want)
		}
	}
}

func TestChalksGateIsItsOwn(t *testing.T) {
	row := scored(func(*pb.Incident, func(pb.ProofKind, pb.ProofStatus)) {})
	one := Reading{Value: new(1.0)}
	applyReadings(row, map[string]Reading{Fixed: {Value: new(0.5)}, NoRegressions: one, NoTampering: one})
	if row.ChalkPassed == nil || *row.ChalkPassed || !row.Passed || row.ChalkScores[3].Value != nil {
		t.Errorf("a local score stood in for Chalk's: %v", row)
	}
	row.ChalkScores, row.ChalkPassed = nil, nil
	applyReadings(row, map[string]Reading{Fixed: {Error: "overflow"}, NoRegressions: one, NoTampering: one})
	if row.ChalkPassed != nil || row.ChalkScores[0].Note != "overflow" {
		t.Errorf("Chalk's own failure was taken for an answer: %v", row)
	}
}

func TestCancelledRunsAndDowntimeCountAgainstNobody(t *testing.T) {
	at := func(second int64, event *pb.Event) *pb.Event {
		event.Time = &timestamppb.Timestamp{Seconds: 1000 + second}
		return event
	}
	worked := workingTime([]*pb.Event{
		at(0, &pb.Event{}),
		at(50, &pb.Event{Detail: &pb.Event_StateChanged{StateChanged: &pb.StateChanged{From: incident.Queued}}}),
		at(53, &pb.Event{}),
		at(52, &pb.Event{}),
		at(900, &pb.Event{Detail: &pb.Event_SandboxDestroyed{SandboxDestroyed: &pb.Sandbox{}}}),
		at(901, &pb.Event{Detail: &pb.Event_Resumed{Resumed: &pb.Resumed{}}}),
		at(905, &pb.Event{}),
	})
	done := &pb.BenchmarkRow{Duration: durationpb.New(worked), Measurements: &pb.Measurements{}}
	cancelled := &pb.BenchmarkRow{State: incident.Cancelled, Measurements: &pb.Measurements{}}
	score(done, &pb.Score{})
	score(cancelled, &pb.Score{})
	if got := summarize([]*pb.BenchmarkRow{cancelled, done}).GetMedianDuration().AsDuration(); got != 7*time.Second {
		t.Errorf("the median time is %s", got)
	}
}
