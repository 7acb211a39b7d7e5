package e2e

import (
	"slices"
	"strings"
	"testing"

	"google.golang.org/grpc/codes"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/internal/wording"
	"github.com/patchlane/patchlane/server"
	"github.com/patchlane/patchlane/server/internal/engineer/engineertest"
	"github.com/patchlane/patchlane/server/internal/incident"
	"github.com/patchlane/patchlane/server/servertest"
)

// patientShop gives the search for examples the time to finish on a busy machine.
func patientShop(t *testing.T) string {
	return servertest.Folder(t, engineertest.FailingShop+"-- patchlane.yaml --\nexamples: {count: 10, time: 1m}\n")
}

func shopPatch(body string) []byte {
	return []byte("--- a/price.go\n+++ b/price.go\n@@ -4,3 +4,4 @@\n func Total(price, discount int) int {\n+\t" + body + "\n \treturn price + discount\n }\n")
}

func exampleOf(t *testing.T, in *pb.Incident, matches func(*pb.Example) bool) *pb.Example {
	t.Helper()
	shown := in.GetVerification().GetExamples()
	at := slices.IndexFunc(shown, matches)
	if at < 0 {
		t.Fatalf("no such example: %s\n%s", in.GetVerification().GetReason(), strings.Join(wording.Examples(in.GetVerification()), "\n"))
	}
	return shown[at]
}

func TestAnExampleMarkedAsWrongJoinsTheReproducerAndStopsThatPatch(t *testing.T) {
	t.Parallel()
	for kind, body := range map[pb.ExampleKind]string{
		pb.ExampleKind_EXAMPLE_KIND_AS_BEFORE: "if discount == 30 { return price - 30 }",
		pb.ExampleKind_EXAMPLE_KIND_CHANGED:   "if discount != 0 || price < 0 { return 70 }",
	} {
		s := startShop(t, patientShop(t), nil)
		finding := shopFinding("TestDiscount")
		finding.CandidatePatch = shopPatch(body)
		in := s.Wait(s.Trigger(finding))
		WantState(t, in, incident.AwaitingApproval)
		wrong := exampleOf(t, in, func(e *pb.Example) bool { return e.GetKind() == kind && e.GetVariation() != "" })

		retry := &pb.RetryIncidentRequest{IncidentId: in.GetId(), Engineers: []string{incident.Candidate}, WrongExamples: []*pb.WrongExample{{Name: "example-000000"}}}
		_, err := s.Admin.RetryIncident(t.Context(), retry)
		wantRefusal(t, err, codes.InvalidArgument, "is no example")
		retry.WrongExamples[0].Name = wrong.GetName()
		_, err = s.Admin.RetryIncident(t.Context(), retry)
		Succeed(t, err)

		in = s.Wait(in.GetId())
		WantState(t, in, incident.Unfixed)
		if reason := in.GetVerification().GetReason(); !strings.Contains(reason, "TestExample_") && !strings.Contains(reason, "another way") {
			t.Errorf("the same patch was rejected because %s", reason)
		}
		if said := in.GetAttempts()[0].GetDecision().GetComment(); !strings.Contains(said, wrong.GetCall()+" must") || in.GetGuidance() != said {
			t.Errorf("the rejection says %q, and the guidance %q", said, in.GetGuidance())
		}
	}
}

func TestAModelSeesItsExamplesAndRevisesOnce(t *testing.T) {
	t.Parallel()
	edit := func(old, now string) engineertest.Answer {
		return engineertest.Use("sandbox_edit_file", "path", "price.go", "old_text", old, "new_text", now)
	}
	const fitted = "if discount == 30 { return 70 }\n\treturn price + discount"
	s := startShop(t, patientShop(t), engineertest.Steps(
		edit("return price + discount", fitted), engineertest.Submit(), edit(fitted, "return price - discount"), engineertest.Submit(),
	))
	in := s.fixedBy("model", s.Trigger(shopFinding("TestDiscount"), "model"))
	if heard := s.model.Heard(); !strings.Contains(heard, "as before: Total(100, 31): 131") || len(in.GetAttempts()) != 1 {
		t.Errorf("in %d attempts the model heard %s", len(in.GetAttempts()), heard)
	}
}

func TestTheSearchAsksAboutAnInputOnWhichItsBestEditsDiffer(t *testing.T) {
	t.Parallel()
	dir := servertest.Folder(t, `-- patchlane.yaml --
examples: {count: 10, time: 1m}
-- go.mod --
module example.com/post
-- post.go --
package post

func Letter(count, length, weight int) bool {
	return count < 10
}
-- post_test.go --
package post

import "testing"

func TestLetter(t *testing.T) {
	if !Letter(50, 5, 5) || Letter(50, 50, 50) || Letter(5, 50, 50) {
		t.Fatal()
	}
}
`)
	s := servertest.Start(t, func(cfg *server.Config) { cfg.Targets = map[string]server.TargetConfig{"shop": {Path: dir}} })
	in := s.Wait(s.Trigger(shopFinding("TestLetter"), "search"))
	if said := in.GetAttempts()[0].GetGaveUp(); !strings.Contains(said, "Letter(5, 0, 50) gives true with the first, and false with the second") || !strings.HasSuffix(said, "Which is right?") {
		t.Errorf("the search said %q", said)
	}
}

func TestTheDemosOwnershipFixShowsTheStrangerRefused(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t, func(cfg *server.Config) { cfg.Examples = 10 })
	response, err := s.Admin.TriggerIncident(t.Context(), HeadlineRequest())
	Succeed(t, err)
	in := s.Wait(response.GetIncident().GetId())
	first := exampleOf(t, in, (*pb.Example).GetFromReproducer)
	if in.GetVerification().GetVerdict() != pb.Verdict_VERDICT_VERIFIED || first.GetCall() != `b.transfer("cust_005", "acct_001", "acct_006", 50000)` ||
		!strings.HasPrefix(first.GetBefore(), "reply{status: 201") || !strings.HasPrefix(first.GetAfter(), "reply{status: 403") {
		t.Errorf("%s: %s", in.GetVerification().GetReason(), wording.Example(first))
	}
}
