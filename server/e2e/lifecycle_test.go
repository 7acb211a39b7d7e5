package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/proto"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/server"
	"github.com/patchlane/patchlane/server/internal/incident"
	"github.com/patchlane/patchlane/server/internal/refusal"
	"github.com/patchlane/patchlane/server/internal/store/storetest"
	"github.com/patchlane/patchlane/server/servertest"
)

func TestTheHeadlineIncidentIsStillThereToApproveAfterARestart(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t, nil)
	raised, err := s.Admin.TriggerIncident(t.Context(), HeadlineRequest())
	Succeed(t, err)
	in := s.Wait(raised.GetIncident().GetId())
	WantState(t, in, incident.AwaitingApproval)
	v, impact := in.GetVerification(), in.GetImpact()
	before, after := v.GetReplay().GetBefore(), v.GetReplay().GetAfter()
	got := fmt.Sprint(impact.GetTransactions(), impact.GetAmountCents(), impact.GetCustomers(), v.GetStrength(),
		before.GetAttacksSucceeded(), after.GetAttacksSucceeded(), after.GetAttacks(), after.GetLegitimateRefused(), after.GetLegitimate())
	if want := "14 754600 3 STRENGTH_INDEPENDENT 14 0 14 0 200"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	for _, proof := range v.GetProofs() {
		if proof.GetStatus() != pb.ProofStatus_PROOF_STATUS_HELD {
			t.Errorf("%v", proof)
		}
	}
	wantWholeTimeline(t, s.Admin, in)

	s.Restart()
	if again := s.Get(in.GetId()); !proto.Equal(again, in) {
		t.Fatal("the incident changed across a restart")
	}
	_, err = s.Admin.GetEvidence(t.Context(), &pb.GetEvidenceRequest{IncidentId: in.GetId(), Part: pb.EvidencePart_EVIDENCE_PART_PACKAGE})
	wantRefusal(t, err, codes.FailedPrecondition, "only after approval")
	approved, err := s.Admin.Approve(t.Context(), ApprovalOf(in))
	Succeed(t, err)
	WantState(t, approved.GetIncident(), incident.Resolved)
	if decision := approved.GetIncident().GetDecision(); decision.GetCaller() != "admin" || decision.GetTime() == nil {
		t.Errorf("decision: %v", decision)
	}
	packaged, err := s.Admin.GetEvidence(t.Context(), &pb.GetEvidenceRequest{IncidentId: in.GetId(), Part: pb.EvidencePart_EVIDENCE_PART_PACKAGE})
	if Succeed(t, err); len(packaged.GetContent()) == 0 {
		t.Error("the package is empty")
	}
}

func TestARejectedPatchCanBeRetriedOnThePinnedTree(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t, withSpan(t))
	in := s.Wait(s.Trigger(SpanFinding(strings.Replace(spanFix, "n >= low && n <= high", "n >= low", 1))))
	WantState(t, in, incident.Unfixed)
	_, err := s.Admin.Approve(t.Context(), ApprovalOf(in))
	wantRefusal(t, err, codes.FailedPrecondition, "only a patch that awaits approval")

	Succeed(t, os.Remove(filepath.Join(s.Config.Targets["span"].Path, "span.go")))
	_, err = s.Admin.RetryIncident(t.Context(), &pb.RetryIncidentRequest{IncidentId: in.GetId(), Engineers: []string{"search"}, Guidance: "look at the bounds"})
	Succeed(t, err)
	in = s.Wait(in.GetId())
	WantState(t, in, incident.AwaitingApproval)
	if attempts := in.GetAttempts(); len(attempts) != 2 || attempts[0].GetVerification().GetVerdict() != pb.Verdict_VERDICT_REJECTED || in.GetRun() != 2 {
		t.Errorf("run %d has the attempts %v", in.GetRun(), attempts)
	}
	wantWholeTimeline(t, s.Admin, in)
}

func TestAFindingWithNoReproducerWaitsForOne(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t, withSpan(t))
	finding := SpanFinding(spanFix)
	finding.Reproducer = nil
	id := s.Trigger(finding)
	WantState(t, s.Wait(id), incident.AwaitingReproducer)
	retry := func(reproducer *pb.Reproducer) error {
		_, err := s.Admin.RetryIncident(t.Context(), &pb.RetryIncidentRequest{IncidentId: id, Reproducer: reproducer})
		return err
	}
	wantRefusal(t, retry(nil), codes.FailedPrecondition, "waits for a reproducer")
	smuggler := FailingTests("TestUpperEnd")
	smuggler.Files = []*pb.File{{Path: "extra.go", Content: []byte("package span\n")}}
	wantRefusal(t, retry(smuggler), codes.InvalidArgument, "extra.go")

	for name, cause := range map[string]pb.Cause{"TestMissing": pb.Cause_CAUSE_TEST_MISSING, "TestInside": pb.Cause_CAUSE_ALREADY_GREEN} {
		Succeed(t, retry(FailingTests(name)))
		if in := s.Wait(id); in.GetState() != incident.Inconclusive || in.GetOutcome().GetCause() != cause || len(in.GetAttempts()) > 0 {
			t.Errorf("%s: %s, %v", name, in.GetState(), in.GetOutcome())
		}
	}
	Succeed(t, retry(FailingTests("TestUpperEnd")))
	in := s.Wait(id)
	if WantState(t, in, incident.AwaitingApproval); in.GetReproduction().GetAuthor() != "admin" {
		t.Errorf("the reproducer's author is %q", in.GetReproduction().GetAuthor())
	}
}

func TestCancelDestroysTheSandboxes(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t, withSpan(t))
	finding := SpanFinding("")
	finding.Reproducer = &pb.Reproducer{Kind: &pb.Reproducer_Command{Command: &pb.CommandReproducer{Run: []string{"sleep", "600"}}}}
	id := s.Trigger(finding)
	s.Until(id, func(in *pb.Incident) bool { return len(in.GetSandboxes()) > 0 })
	_, err := s.Admin.CancelIncident(t.Context(), &pb.CancelIncidentRequest{IncidentId: id, Comment: "a false alarm"})
	Succeed(t, err)
	in := s.Until(id, sandboxesGone)
	WantState(t, in, incident.Cancelled)
	wantWholeTimeline(t, s.Admin, in)
	_, err = s.Admin.CancelIncident(t.Context(), &pb.CancelIncidentRequest{IncidentId: id})
	wantRefusal(t, err, codes.FailedPrecondition, "CANCELLED")
}

func TestAStoppedServerHandsItsRunToTheNext(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t, withSpan(t))
	id := s.Trigger(SpanFinding(spanFix))
	s.Until(id, func(in *pb.Incident) bool { return in.GetPatch() != nil })
	s.Restart()
	in := s.Wait(id)
	if WantState(t, in, incident.AwaitingApproval); len(in.GetAttempts()) != 1 {
		t.Errorf("%d attempts", len(in.GetAttempts()))
	}
	wantWholeTimeline(t, s.Admin, s.Until(id, sandboxesGone))
}

func TestTheMostSevereIncidentRunsFirst(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t, withSpan(t, noWorkers))
	ids := map[pb.Severity]string{}
	for _, severity := range []pb.Severity{pb.Severity_SEVERITY_LOW, pb.Severity_SEVERITY_CRITICAL, pb.Severity_SEVERITY_MEDIUM} {
		ids[severity] = s.Trigger(&pb.Finding{Target: "span", Title: "no reproducer", Severity: severity})
	}
	s.Config.Workers = 1
	s.Restart()
	started := func(severity pb.Severity) int64 {
		return s.Wait(ids[severity]).GetStages()[1].GetStartTime().AsTime().UnixNano()
	}
	if started(pb.Severity_SEVERITY_CRITICAL) > started(pb.Severity_SEVERITY_MEDIUM) || started(pb.Severity_SEVERITY_MEDIUM) > started(pb.Severity_SEVERITY_LOW) {
		t.Error("a less severe incident ran first")
	}
}

func TestACommandAndAServerShareDataButNoJobs(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t, withSpan(t, noWorkers))
	queued := s.Trigger(SpanFinding(spanFix))
	local, err := server.StartLocal(t.Context(), s.Config, server.LocalOptions{Dir: s.Config.Targets["span"].Path})
	Succeed(t, err)
	defer local.Close()
	finding := SpanFinding(spanFix)
	finding.Target = local.Target
	raised, err := servertest.Dial(t, local.URL, local.Token).TriggerIncident(t.Context(), FindingRequest("", finding))
	Succeed(t, err)
	_, err = s.Admin.Approve(t.Context(), ApprovalOf(s.Wait(raised.GetIncident().GetId())))
	Succeed(t, err)
	WantState(t, s.Get(queued), incident.Queued)
}

func TestRepeatsAndDuplicatesRaiseOneIncident(t *testing.T) {
	t.Parallel()
	storetest.EachDatabase(t, repeatsAndDuplicatesRaiseOneIncident)
}

func repeatsAndDuplicatesRaiseOneIncident(t *testing.T, database string) {
	s := servertest.Start(t, withSpan(t, noWorkers, func(cfg *server.Config) { cfg.Database = database }))
	alert := func(n int) *pb.Finding {
		finding := SpanFinding("")
		finding.DedupKey, finding.Transactions = "rule", []*pb.Transaction{{Id: fmt.Sprint(n), CustomerId: "c", AmountCents: 100}}
		return finding
	}
	var ids sync.Map
	var group sync.WaitGroup
	for n := range 20 {
		group.Go(func() {
			raised, err := s.Admin.TriggerIncident(t.Context(), FindingRequest(fmt.Sprint("request-", n%10), alert(n%10)))
			if err != nil {
				t.Error(err)
			}
			ids.Store(raised.GetIncident().GetId(), true)
		})
	}
	group.Wait()
	list, err := s.Admin.ListIncidents(t.Context(), &pb.ListIncidentsRequest{})
	if Succeed(t, err); len(list.GetIncidents()) != 1 || list.GetIncidents()[0].GetAmountCents() != 1000 {
		t.Fatalf("got %v", list)
	}
	for id := range ids.Range {
		if id != list.GetIncidents()[0].GetId() {
			t.Errorf("a caller was given the id %q", id)
		}
	}
	_, err = s.Admin.TriggerIncident(t.Context(), FindingRequest("request-1", alert(2)))
	wantRefusal(t, err, codes.AlreadyExists, "another body")

	joined, err := s.Client("reporter", "scanner").TriggerIncident(t.Context(), FindingRequest("request-1", alert(11)))
	if Succeed(t, err); joined.GetIncident().GetImpact().GetAmountCents() != 100 {
		t.Errorf("another reporter's key reached the first one's incident: %v", joined)
	}

	for range 20 {
		group.Go(func() {
			if _, err := s.Admin.TriggerIncident(t.Context(), FindingRequest("with-no-key", SpanFinding(""))); err != nil {
				t.Error(err)
			}
		})
	}
	group.Wait()
	list, err = s.Admin.ListIncidents(t.Context(), &pb.ListIncidentsRequest{})
	if Succeed(t, err); len(list.GetIncidents()) != 3 {
		t.Errorf("repeats that came together left %v", list)
	}
}

func TestABugWithNoFixYetStaysOneIncident(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t, withSpan(t))
	report := func(reproducer *pb.Reproducer) *pb.Incident {
		return s.Wait(s.Trigger(&pb.Finding{Target: "span", Title: "An alert", DedupKey: "rule", Reproducer: reproducer}))
	}
	first := report(nil)
	WantState(t, first, incident.AwaitingReproducer)
	for range 2 {
		if in := report(FailingTests("TestMissing")); in.GetId() != first.GetId() || in.GetState() != incident.Inconclusive || in.GetRun() != 2 {
			t.Fatalf("run %d of incident %s is %s", in.GetRun(), in.GetId(), in.GetState())
		}
	}
}

func TestAReporterLearnsNoMoreThanAnEngineer(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t, withSpan(t, func(cfg *server.Config) {
		cfg.Targets["span"] = server.TargetConfig{Path: cfg.Targets["span"].Path, Engineers: []string{"search"}, HeldOut: servertest.Folder(t, `
-- held_test.go --
package span

import "testing"

func TestSecretCase(t *testing.T) { t.Fatal() }
`)}
	}))
	scanner := s.Client("reporter", "scanner")
	request := FindingRequest("", SpanFinding(spanFix))
	raised, err := scanner.TriggerIncident(t.Context(), request)
	Succeed(t, err)
	id := raised.GetIncident().GetId()
	whole := s.Wait(id)
	shown, err := scanner.Incident(t.Context(), id)
	if Succeed(t, err); !strings.Contains(whole.String(), "TestSecretCase") || strings.Contains(shown.String(), "TestSecretCase") {
		t.Errorf("an admin sees %v, and the reporter %v", whole.GetVerification().GetHeldOut(), shown.GetVerification().GetHeldOut())
	}
	request.Engineers = []string{"external"}
	_, err = scanner.TriggerIncident(t.Context(), request)
	wantRefusal(t, err, codes.PermissionDenied, "cannot choose")
}

func TestAPublicDemoRunsEachCaseOnce(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t, noWorkers)
	_, err := s.Admin.TriggerIncident(t.Context(), HeadlineRequest())
	Succeed(t, err)
	s.Config.PublicDemo = true
	s.Restart()
	s.Restart()
	list, err := servertest.Dial(t, s.URL, "").ListIncidents(t.Context(), &pb.ListIncidentsRequest{})
	if Succeed(t, err); len(list.GetIncidents()) != 12 {
		t.Errorf("a visitor sees %d incidents", len(list.GetIncidents()))
	}
}

func TestAFullIncidentRefusesMoreWithItsReason(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t, withSpan(t, noWorkers))
	var err error
	for half := range 2 {
		Succeed(t, err)
		finding := &pb.Finding{Target: "span", Title: "A storm", DedupKey: "rule"}
		for n := range incident.MaxTransactions/2 + 1 {
			finding.Transactions = append(finding.Transactions, &pb.Transaction{Id: fmt.Sprint(half, "-", n)})
		}
		_, err = s.Admin.TriggerIncident(t.Context(), FindingRequest("", finding))
	}
	if refusal.ReasonOf(err) != incident.ReasonFull {
		t.Errorf("got %v", err)
	}
}
