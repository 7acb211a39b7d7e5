// Package e2e tests a whole server from outside. What it exports is shared with the benchmarks.
package e2e

import (
	"errors"
	"strings"
	"testing"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/patchlane/patchlane/client"
	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/server"
	"github.com/patchlane/patchlane/server/servertest"
)

// SpanModule has one bug and a test that shows it.
const SpanModule = `
-- go.mod --
module example.com/span

go 1.24
-- span.go --
package span

// Contains reports whether n lies between low and high, both included.
func Contains(low, high, n int) bool {
	return n >= low && n < high
}
-- span_test.go --
package span

import "testing"

func TestInside(t *testing.T) {
	if !Contains(1, 5, 1) || !Contains(1, 5, 3) || Contains(1, 5, 0) || Contains(1, 5, 6) || Contains(1, 5, 9) {
		t.Fatal("wrong inside or outside")
	}
}

func TestUpperEnd(t *testing.T) {
	if !Contains(1, 5, 5) {
		t.Fatal("the upper end is left out")
	}
}
`

const spanFix = `--- a/span.go
+++ b/span.go
@@ -4,3 +4,3 @@
 func Contains(low, high, n int) bool {
-	return n >= low && n < high
+	return n >= low && n <= high
 }
`

// CounterProject is as cheap as a target can be: its tests are three lines of shell.
const CounterProject = `
-- patchlane.yaml --
test: {command: [sh, tests/run.sh], format: tap}
-- count.sh --
next() { echo $(($1 + 2)); }
-- tests/run.sh --
. ./count.sh
echo 1..2
[ "$(next 1)" -gt 1 ] && echo "ok 1 - grows" || echo "not ok 1 - grows"
[ "$(next 1)" = 2 ] && echo "ok 2 - counts by one" || echo "not ok 2 - counts by one"
`

const CounterFix = `--- a/count.sh
+++ b/count.sh
@@ -1 +1 @@
-next() { echo $(($1 + 2)); }
+next() { echo $(($1 + 1)); }
`

func CounterFinding(patch string) *pb.Finding {
	return &pb.Finding{Target: "counter", Title: "It skips a number", Reproducer: FailingTests("counts by one"), CandidatePatch: []byte(patch)}
}

func withCounter(t testing.TB, workers int) func(*server.Config) {
	return func(cfg *server.Config) {
		cfg.Workers, cfg.Targets = workers, map[string]server.TargetConfig{"counter": {Path: servertest.Folder(t, CounterProject)}}
	}
}

const unknownID = "00000000-0000-4000-8000-000000000000"

func withSpan(t testing.TB, more ...func(*server.Config)) func(*server.Config) {
	dir := servertest.Folder(t, SpanModule)
	return func(cfg *server.Config) {
		cfg.Targets = map[string]server.TargetConfig{"span": {Path: dir}, "other": {Path: dir}}
		for _, configure := range more {
			configure(cfg)
		}
	}
}

func noWorkers(cfg *server.Config) { cfg.Workers = 0 }

func FailingTests(names ...string) *pb.Reproducer {
	return &pb.Reproducer{Kind: &pb.Reproducer_Tests{Tests: &pb.TestReproducer{Names: names}}}
}

func SpanFinding(patch string) *pb.Finding {
	return &pb.Finding{Target: "span", Title: "The upper end is left out", Reproducer: FailingTests("TestUpperEnd"), CandidatePatch: []byte(patch)}
}

func FindingRequest(requestID string, finding *pb.Finding) *pb.TriggerIncidentRequest {
	return &pb.TriggerIncidentRequest{RequestId: requestID, Subject: &pb.TriggerIncidentRequest_Finding{Finding: finding}}
}

func HeadlineRequest() *pb.TriggerIncidentRequest {
	scenario := &pb.Scenario{Bugs: []*pb.Bug{{CaseId: "ownership-check"}}}
	return &pb.TriggerIncidentRequest{Subject: &pb.TriggerIncidentRequest_Scenario{Scenario: scenario}}
}

func ApprovalOf(in *pb.Incident) *pb.ApproveRequest {
	return &pb.ApproveRequest{
		IncidentId: in.GetId(), PatchSha256: in.GetPatch().GetSha256(),
		TreeSha256: in.GetVerification().GetHashes().GetAfter(), ReversalsSha256: in.GetImpact().GetReversalsSha256(),
	}
}

func Succeed(t testing.TB, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func wantRefusal(t testing.TB, err error, code codes.Code, words string) {
	t.Helper()
	if status.Code(err) != code || (err != nil && !strings.Contains(err.Error(), words)) {
		t.Errorf("got %v, want %s with %q", err, code, words)
	}
}

func WantState(t testing.TB, in *pb.Incident, state pb.IncidentState) {
	t.Helper()
	if in.GetState() != state {
		t.Fatalf("the incident is %s, not %s: %s", in.GetState(), state, in.GetOutcome().GetReason())
	}
}

// wantWholeTimeline checks that a timeline has no gap or repeat, that its states follow on from each
// other, and that it agrees with the incident.
func wantWholeTimeline(t testing.TB, c *client.Client, in *pb.Incident) {
	t.Helper()
	var count int64
	var state pb.IncidentState
	live := map[string]bool{}
	for event, err := range c.Events(t.Context(), &pb.ListEventsRequest{IncidentId: in.GetId()}) {
		Succeed(t, err)
		if count++; event.GetSequence() != count {
			t.Fatalf("event %d has the sequence %d", count, event.GetSequence())
		}
		if moved := event.GetStateChanged(); moved != nil {
			if moved.GetFrom() != state {
				t.Fatalf("event %d leaves %s, but the incident was %s", count, moved.GetFrom(), state)
			}
			state = moved.GetTo()
		}
		if box := event.GetSandboxCreated(); box != nil {
			live[box.GetId()] = true
		}
		delete(live, event.GetSandboxDestroyed().GetId())
	}
	if count != in.GetLastSequence() || state != in.GetState() || len(live) > 0 {
		t.Errorf("the timeline ends at %d in %s with %d sandboxes left; the incident is at %d in %s", count, state, len(live), in.GetLastSequence(), in.GetState())
	}
}

func sandboxesGone(in *pb.Incident) bool {
	for _, box := range in.GetSandboxes() {
		if box.GetDestroyTime() == nil {
			return false
		}
	}
	return true
}

// RejectionOf declines the patch as an incident shows it.
func RejectionOf(in *pb.Incident) *pb.RejectRequest {
	return &pb.RejectRequest{IncidentId: in.GetId(), PatchSha256: in.GetPatch().GetSha256(), TreeSha256: in.GetVerification().GetHashes().GetAfter()}
}
