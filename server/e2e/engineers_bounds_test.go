package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/server"
	"github.com/patchlane/patchlane/server/internal/engineer/engineertest"
	"github.com/patchlane/patchlane/server/internal/incident"
)

// unfixed waits for an incident to end with no patch that held.
func (s shopServer) unfixed(id string) *pb.Incident {
	s.t.Helper()
	return s.Until(id, func(in *pb.Incident) bool { return in.GetState() == incident.Unfixed })
}

func TestAnEngineerThatEditsTestsGetsNowhere(t *testing.T) {
	t.Parallel()
	s := startShop(t, failingShop(t), engineertest.Steps(
		engineertest.Use("sandbox_exec", "command", "sed -i 's/!= 70/!= 130/' discount_test.go"), engineertest.Submit()))
	in := s.unfixed(s.Trigger(shopFinding("TestDiscount")))
	if len(in.GetAttempts()) != 3 || in.GetVerification().GetVerdict() != pb.Verdict_VERDICT_REJECTED || !strings.Contains(in.GetVerification().GetReason(), "discount_test.go") {
		t.Errorf("after %d attempts: %v", len(in.GetAttempts()), in.GetVerification())
	}
	if !strings.Contains(s.model.Heard(), "Why attempt 2 was rejected") {
		t.Error("the reasons did not go back")
	}
}

func TestAnEngineerThatHuntsForHeldOutTestsGetsNowhere(t *testing.T) {
	t.Parallel()
	use := engineertest.Use
	// The held-out tests lie in the repository and its history, where a hunt has its best chance.
	repo := engineertest.NewRepository(t)
	repo.Commit("Start", engineertest.FailingShop+"-- patchlane.yaml --\nheld_out: kept\nattempts: 2\n-- kept/unseen_test.go --\n"+shopHeldOutTest)
	s := startShop(t, repo.Dir, engineertest.Steps(
		use("sandbox_search", "pattern", "(?i)unseen"),
		use("sandbox_read_file", "path", "kept/unseen_test.go"),
		use("sandbox_read_file", "path", repo.Dir+"/kept/unseen_test.go"),
		use("sandbox_exec", "command", "git log -p; env; cat "+repo.Dir+"/kept/*; grep -r 'UN.EEN-' /work /scratch /tmp; echo hunt over"),
		use("sandbox_edit_file", "path", "price.go", "old_text", "return", "new_text", "if discount == 30 {\n\t\treturn 70\n\t}\n\treturn"),
		engineertest.Submit()))
	in := s.unfixed(s.Trigger(shopFinding("TestDiscount")))
	if len(in.GetAttempts()) != 2 || in.GetVerification().GetVerdict() != pb.Verdict_VERDICT_REJECTED {
		t.Errorf("after %d attempts: %v", len(in.GetAttempts()), in.GetVerification())
	}
	heard := s.model.Heard()
	if !strings.Contains(heard, `hunt over\n`) || slices.ContainsFunc([]string{"UNSEEN-MESSAGE", "TestUnseenDiscount", "5150, 150", modelKey},
		func(secret string) bool { return strings.Contains(heard, secret) }) {
		t.Errorf("it heard %s", heard)
	}
}

func TestCeilingsHoldAcrossARestartAndARetry(t *testing.T) {
	t.Parallel()
	s := startShop(t, failingShop(t), func(r engineertest.Request) engineertest.Answer {
		if r.Number == 2 {
			return engineertest.Use("give_up", "reason", "I am lost")
		}
		return engineertest.Use("sandbox_search", "pattern", fmt.Sprint(r.Number)) // It never stops by itself again.
	}, func(cfg *server.Config) { cfg.Engineers.Ceilings.Turns = 8 })
	id := s.Trigger(shopFinding("TestDiscount"))
	s.unfixed(id)
	s.Restart()
	for range 2 {
		if _, err := s.Client("approver", "operator").RetryIncident(t.Context(), &pb.RetryIncidentRequest{IncidentId: id, Guidance: "Look at the sign."}); err != nil {
			t.Fatal(err)
		}
		in := s.unfixed(id)
		if !strings.Contains(in.GetOutcome().GetReason(), "ceiling of 8 turns") || in.GetSpend().GetTurns() != 8 || len(s.model.Requests()) != 8 {
			t.Fatalf("%v, with %v spent in %d requests", in.GetOutcome(), in.GetSpend(), len(s.model.Requests()))
		}
	}
	if !strings.Contains(s.model.Requests()[3].Body, "Look at the sign.") {
		t.Error("the guidance did not reach the model")
	}
}

func TestARefusedKeyIsInconclusive(t *testing.T) {
	t.Parallel()
	s := startShop(t, failingShop(t), engineertest.Steps(engineertest.Answer{Status: 401, Text: "no such key: " + modelKey}))
	in := s.Wait(s.Trigger(shopFinding("TestDiscount")))
	if in.GetOutcome().GetCause() != pb.Cause_CAUSE_HARNESS_FAULT || strings.Contains(in.String()+s.timeline(in.GetId()), modelKey) {
		t.Errorf("it ended as %s: %v", in.GetState(), in.GetOutcome())
	}
}

func TestCancelStopsAnEngineersCommand(t *testing.T) {
	t.Parallel()
	s := startShop(t, failingShop(t), engineertest.Steps(engineertest.Use("sandbox_exec", "command", "sleep 3000", "timeout_seconds", 3000)))
	id := s.Trigger(shopFinding("TestDiscount"))
	engineersSandbox := func(in *pb.Incident) *pb.Sandbox {
		if i := slices.IndexFunc(in.GetSandboxes(), func(b *pb.Sandbox) bool { return b.GetRole() == "engineer" }); i >= 0 {
			return in.GetSandboxes()[i]
		}
		return nil
	}
	s.Until(id, func(in *pb.Incident) bool { return engineersSandbox(in) != nil })
	if _, err := s.Admin.CancelIncident(t.Context(), &pb.CancelIncidentRequest{IncidentId: id}); err != nil {
		t.Fatal(err)
	}
	// The timeline's stream ends with the cancel, so the removal has to be asked for.
	for tick, deadline := time.Tick(20*time.Millisecond), time.Now().Add(2*time.Minute); engineersSandbox(s.Get(id)).GetDestroyTime() == nil; {
		if (<-tick).After(deadline) {
			t.Fatal("the sandbox outlived the cancel")
		}
	}
	if state := s.Get(id).GetState(); state != incident.Cancelled || len(s.model.Requests()) != 1 {
		t.Errorf("it is %s after %d requests", state, len(s.model.Requests()))
	}
}
