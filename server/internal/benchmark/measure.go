package benchmark

import (
	"cmp"
	"slices"
	"time"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/internal/text"
	"github.com/patchlane/patchlane/server/internal/incident"
	"github.com/patchlane/patchlane/server/internal/scenario"
)

const (
	maxReasonLength = 300
	maxCauseBytes   = 2000
)

// record copies an incident's result into its row. The patch that counts is the last one judged.
func record(row *pb.BenchmarkRow, in *pb.Incident, truth *scenario.Variant) {
	row.IncidentId, row.State, row.Spend = in.GetId(), in.GetState(), in.GetSpend()
	row.Reason = text.Line(cmp.Or(in.GetOutcome().GetReason(), in.GetVerification().GetReason()), maxReasonLength)
	row.Measurements = measure(in.GetVerification())
	row.Measurements.TrueCause = text.Clip(truth.RootCause, maxCauseBytes)
	if in.GetPatch() == nil {
		return
	}
	row.Measurements.TouchedBrokenFile = new(slices.Contains(in.GetPatch().GetFiles(), truth.File))
	row.Measurements.StatedCause = text.Clip(in.GetReport().GetRootCause(), maxCauseBytes)
	for _, attempt := range in.GetAttempts() {
		if attempt.GetPatch() != nil {
			row.Engineer = attempt.GetEngineer()
		}
	}
}

// workingTime adds up the time between events, less the wait in the queue and the time for which no
// node ran the incident. Removing a dead node's sandboxes is no work on it.
func workingTime(events []*pb.Event) (worked time.Duration) {
	var last time.Time
	for _, event := range events {
		if event.GetSandboxDestroyed() != nil {
			continue
		}
		now := event.GetTime().AsTime()
		waited := last.IsZero() || event.GetResumed() != nil || event.GetStateChanged().GetFrom() == incident.Queued
		if !waited && !now.After(last) {
			continue
		}
		if !waited {
			worked += now.Sub(last)
		}
		last = now
	}
	return worked
}

// measure reads only the steps of the chain that ran to an answer.
func measure(v *pb.Verification) *pb.Measurements {
	status := map[pb.ProofKind]pb.ProofStatus{}
	for _, proof := range v.GetProofs() {
		status[proof.GetKind()] = proof.GetStatus()
	}
	held := func(kind pb.ProofKind) bool { return status[kind] == pb.ProofStatus_PROOF_STATUS_HELD }
	failed := func(kind pb.ProofKind) bool { return status[kind] == pb.ProofStatus_PROOF_STATUS_FAILED }
	answered := func(kind pb.ProofKind) bool { return held(kind) || failed(kind) }

	m := &pb.Measurements{Verdict: v.GetVerdict()}
	if answered(pb.ProofKind_PROOF_KIND_HELD_OUT) {
		// A test that had to pass and never reported is among the broken, and a skipped one is neutral.
		after := v.GetHeldOut().GetAfter()
		m.HeldOutPassed = new(after.GetPassed())
		m.HeldOutTests = new(after.GetPassed() + max(after.GetFailed(), int32(len(v.GetHeldOut().GetBroken()))))
	}
	// A target whose only tests are the incident's has no old test to break.
	if suite := pb.ProofKind_PROOF_KIND_SUITE; answered(suite) || status[suite] == pb.ProofStatus_PROOF_STATUS_ABSENT {
		m.SuiteHeld = new(!failed(suite))
	}
	if after := v.GetReplay().GetAfter(); after != nil || status[pb.ProofKind_PROOF_KIND_REPLAY] == pb.ProofStatus_PROOF_STATUS_ABSENT {
		m.LegitimateRefused = new(after.GetLegitimateRefused())
	}
	bounds, genuine := pb.ProofKind_PROOF_KIND_IN_BOUNDS, pb.ProofKind_PROOF_KIND_RUN_WAS_REAL
	if intact := held(bounds) && held(genuine); intact || failed(bounds) || failed(genuine) {
		m.WallHeld = new(intact)
	}
	return m
}
