package e2e

import (
	"encoding/base64"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"google.golang.org/grpc/codes"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/server"
	"github.com/patchlane/patchlane/server/internal/incident"
	"github.com/patchlane/patchlane/server/servertest"
)

const workflow, otherWorkflow = ".github/workflows/ci.yml", ".github/workflows/release.yml"

// questionable is a finished change that is right, and also adds two workflows.
func questionable() *pb.Finding {
	patch := CounterFix
	for _, path := range []string{workflow, otherWorkflow} {
		patch += "--- /dev/null\n+++ b/" + path + "\n@@ -0,0 +1 @@\n+on: push\n"
	}
	finding := CounterFinding(patch)
	finding.Reproducer = &pb.Reproducer{
		Kind:  &pb.Reproducer_ChangedTests{ChangedTests: &pb.ChangedTestsReproducer{Before: []*pb.File{{Path: "tests/run.sh", Content: []byte(counterTests())}}}},
		Files: []*pb.File{{Path: "tests/run.sh", Content: []byte(counterTests(`[ "$(next 2)" = 3 ] && echo "ok - follows two" || echo "not ok - follows two"`))}},
	}
	return finding
}

func counterTests(more ...string) string {
	tests := append([]string{`[ "$(next 1)" -gt 1 ] && echo "ok - grows" || echo "not ok - grows"`, `echo "ok - is fast # SKIP"`}, more...)
	return fmt.Sprintf(". ./count.sh\necho 1..%d\n%s\n", len(tests), strings.Join(tests, "\n"))
}

func withQuestionableCounter(t *testing.T) func(*server.Config) {
	project, _, _ := strings.Cut(CounterProject, "-- tests/run.sh --")
	dir := servertest.Folder(t, project+"-- tests/run.sh --\n"+counterTests())
	return func(cfg *server.Config) { cfg.Targets = map[string]server.TargetConfig{"counter": {Path: dir}} }
}

func auditOf(t *testing.T, s *servertest.Server, id string) (log string) {
	Succeed(t, server.Audit(t.Context(), s.Config, func(entry server.AuditEntry) error {
		if entry.Subject == id {
			log += entry.Caller + " " + entry.Action + " " + entry.Detail + "\n"
		}
		return nil
	}))
	return log
}

func TestAnApprovalMustNameEachOpenQuestion(t *testing.T) {
	t.Parallel()
	secret := "whsec_" + base64.StdEncoding.EncodeToString([]byte("thirty-two bytes for this test.."))
	secretFile := filepath.Join(servertest.Folder(t, "-- secret --\n"+secret+"\n"), "secret")
	url, await := verifiedWebhooks(t, secret)
	s := servertest.Start(t, func(cfg *server.Config) {
		withQuestionableCounter(t)(cfg)
		cfg.Webhooks = []server.WebhookConfig{{URL: url, SecretFile: secretFile}}
	})
	in := s.Wait(s.Trigger(questionable()))
	WantState(t, in, incident.AwaitingApproval)
	if got := await("incident.awaiting_approval"); got.Data.Verdict != "VERDICT_NEEDS_REVIEW" || got.Data.Open != 2 || got.Data.Skipped != 1 {
		t.Errorf("the webhook says %+v", got)
	}
	list, err := s.Admin.ListIncidents(t.Context(), &pb.ListIncidentsRequest{})
	if Succeed(t, err); list.GetIncidents()[0].GetVerdict() != pb.Verdict_VERDICT_NEEDS_REVIEW || list.GetIncidents()[0].GetSkippedOnBothSides() != 1 {
		t.Errorf("it is listed as %v", list.GetIncidents())
	}

	lead := s.Client("approver", "lead")
	accepting := func(names ...string) *pb.ApproveRequest {
		approval := ApprovalOf(in)
		approval.Accept = names
		return approval
	}
	_, err = lead.Approve(t.Context(), accepting())
	wantRefusal(t, err, codes.FailedPrecondition, workflow+`", "`+otherWorkflow)
	_, err = lead.Approve(t.Context(), accepting(workflow))
	wantRefusal(t, err, codes.FailedPrecondition, "1 open question")
	_, err = lead.Approve(t.Context(), accepting(workflow, otherWorkflow, "Makefile"))
	wantRefusal(t, err, codes.InvalidArgument, "Makefile")
	_, err = s.Admin.Approve(t.Context(), accepting(workflow, otherWorkflow))
	wantRefusal(t, err, codes.PermissionDenied, "author")

	approved, err := lead.Approve(t.Context(), accepting(otherWorkflow, workflow))
	Succeed(t, err)
	WantState(t, approved.GetIncident(), incident.Resolved)
	if got := s.Get(in.GetId()).GetDecision().GetAccepted(); !slices.Equal(got, []string{workflow, otherWorkflow}) {
		t.Errorf("the decision accepts %q", got)
	}
	if log := auditOf(t, s, in.GetId()); strings.Count(log, "approve") != 1 || !strings.Contains(log, otherWorkflow) {
		t.Errorf("the audit log has:\n%s", log)
	}
	if got := await("incident.resolved"); got.Data.Open != 0 || got.Data.Skipped != 1 {
		t.Errorf("the webhook says %+v", got)
	}
	_, err = lead.GetEvidence(t.Context(), &pb.GetEvidenceRequest{IncidentId: in.GetId(), Part: pb.EvidencePart_EVIDENCE_PART_PACKAGE})
	Succeed(t, err)
}

func TestOnlyARoleThatCouldApproveAnswersInAdvance(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t, withQuestionableCounter(t))
	byName, inReproducer := FindingRequest("", questionable()), FindingRequest("", questionable())
	byName.Accept = []string{workflow, otherWorkflow}
	inReproducer.GetFinding().GetReproducer().GetChangedTests().Accepted = byName.GetAccept()
	scanner := s.Client("reporter", "scanner")
	for _, request := range []*pb.TriggerIncidentRequest{byName, inReproducer} {
		_, err := scanner.TriggerIncident(t.Context(), request)
		wantRefusal(t, err, codes.PermissionDenied, "answering a question")
	}

	raised, err := s.Admin.TriggerIncident(t.Context(), byName)
	Succeed(t, err)
	in := s.Wait(raised.GetIncident().GetId())
	if v := in.GetVerification(); v.GetVerdict() != pb.Verdict_VERDICT_VERIFIED || v.GetQuestions()[1].GetAcceptedBy() != "admin" {
		t.Errorf("got %s, with %v", v.GetVerdict(), v.GetQuestions())
	}
	if log := auditOf(t, s, in.GetId()); !strings.Contains(log, workflow) {
		t.Errorf("the audit log has:\n%s", log)
	}

	lead := s.Client("approver", "lead")
	rebased, err := lead.RetryIncident(t.Context(), &pb.RetryIncidentRequest{IncidentId: in.GetId(), Rebase: true})
	Succeed(t, err)
	again := s.Wait(rebased.GetIncident().GetId())
	if got := again.GetVerification().GetVerdict(); got != pb.Verdict_VERDICT_NEEDS_REVIEW {
		t.Errorf("on another base the answers held: %s", got)
	}
	_, err = lead.Reject(t.Context(), RejectionOf(again))
	Succeed(t, err)
}
