package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"google.golang.org/grpc/codes"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/server"
	"github.com/patchlane/patchlane/server/internal/incident"
	"github.com/patchlane/patchlane/server/servertest"
)

func retried(t *testing.T, s *servertest.Server, request *pb.RetryIncidentRequest) *pb.Incident {
	t.Helper()
	response, err := s.Admin.RetryIncident(t.Context(), request)
	Succeed(t, err)
	return s.Wait(response.GetIncident().GetId())
}

func TestARejectedPatchIsNeverOfferedAsNew(t *testing.T) {
	onEachDatabase(t, 1, func(cfg *server.Config) { cfg.Engineers.Default = []string{"history"} }, func(t *testing.T, s *servertest.Server) {
		lead, first := s.Client("approver", "lead"), s.Wait(s.Trigger(CounterFinding(CounterFix)))
		id, rejection := first.GetId(), RejectionOf(first)
		rejection.Comment = "Wrong layer."
		_, err := lead.Reject(t.Context(), rejection)
		Succeed(t, err)

		Succeed(t, os.WriteFile(filepath.Join(s.Config.Targets["counter"].Path, "NOTES"), []byte("A later commit.\n"), 0o600))
		rebased := retried(t, s, &pb.RetryIncidentRequest{IncidentId: id, Rebase: true})
		if earlier := rebased.GetPatch().GetRejection(); earlier.GetCaller() != "lead" || earlier.GetIncidentId() != id || rebased.GetOrigin().GetIncidentId() != id {
			t.Errorf("on the latest source: %v", rebased.GetPatch())
		}

		guided := retried(t, s, &pb.RetryIncidentRequest{IncidentId: id, Guidance: "Fix the caller."})
		if incident.LastAttempt(guided).GetEngineer() != "history" || guided.GetPatch() != nil {
			t.Errorf("with guidance: %v", guided.GetAttempts())
		}
		yielding := retried(t, s, &pb.RetryIncidentRequest{IncidentId: id, Guidance: "Once more.", Engineers: []string{"candidate", "history"}})
		if gaveUp := yielding.GetAttempts()[2].GetGaveUp(); !strings.Contains(gaveUp, "lead rejected") || yielding.GetPatch() != nil {
			t.Errorf("before another engineer: %v", yielding.GetAttempts())
		}
		retried(t, s, &pb.RetryIncidentRequest{IncidentId: id, DefaultEngineers: true})
		again := retried(t, s, &pb.RetryIncidentRequest{IncidentId: id, Engineers: []string{"candidate"}})
		if WantState(t, again, incident.AwaitingApproval); again.GetPatch().GetRejection().GetComment() != "Wrong layer." {
			t.Errorf("when it is asked for: %v", again.GetPatch())
		}

		var runs []string
		for _, run := range again.GetRuns() {
			runs = append(runs, fmt.Sprintf("%s %q %v %v %v %s", incident.StateName(run.GetState()), run.GetGuidance(), run.GetEngineers(),
				run.GetAttempts(), run.GetAuthors(), run.GetDecision().GetCaller()))
		}
		want := `DECLINED "" [candidate] [1] [admin] lead|UNFIXED "Fix the caller." [history] [2] [] |UNFIXED "Once more." [candidate history] [3 4] [] |` +
			`UNFIXED "" [history] [5] [] |AWAITING_APPROVAL "" [candidate] [6] [admin] `
		if got := strings.Join(runs, "|"); got != want || again.GetRuns()[0].GetReproduction().GetReading() != pb.Reading_READING_RED {
			t.Errorf("the runs are\n%s\nnot\n%s", got, want)
		}
	})
}

func TestATestCommittedAfterTheFindingReproducesIt(t *testing.T) {
	onEachDatabase(t, 1, func(cfg *server.Config) { cfg.Engineers.Default = []string{"history"} }, func(t *testing.T, s *servertest.Server) {
		waiting := s.Wait(s.Trigger(stormFinding(0, "")))
		WantState(t, waiting, incident.AwaitingReproducer)
		script := filepath.Join(s.Config.Targets["counter"].Path, "tests/run.sh")
		content, err := os.ReadFile(script)
		Succeed(t, err, os.WriteFile(script, []byte(strings.ReplaceAll(string(content), "counts by one", "is new")), 0o600))

		in := retried(t, s, &pb.RetryIncidentRequest{IncidentId: waiting.GetId(), Reproducer: FailingTests("is new")})
		if in.GetReproduction().GetReading() != pb.Reading_READING_RED || in.GetRuns()[0].GetBase().GetTreeSha256() != waiting.GetBase().GetTreeSha256() {
			t.Fatalf("got %v", in.GetOutcome())
		}
		Succeed(t, os.WriteFile(script, content, 0o600))
		for _, latest := range []bool{false, true} {
			again := retried(t, s, &pb.RetryIncidentRequest{IncidentId: in.GetId(), LatestSource: latest})
			if moved := again.GetBase().GetTreeSha256() != in.GetBase().GetTreeSha256(); moved != latest {
				t.Errorf("with latest_source %t, the source moved: %t", latest, moved)
			}
		}
	})
}

func TestAnEmptyPatchIsRefused(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t, withCounter(t, 0))
	request := FindingRequest("", CounterFinding(""))
	request.Engineers = []string{"candidate"}
	_, err := s.Admin.TriggerIncident(t.Context(), request)
	wantRefusal(t, err, codes.InvalidArgument, "patch is empty")
	_, err = s.Admin.TriggerIncident(t.Context(), FindingRequest("", CounterFinding("\n")))
	wantRefusal(t, err, codes.InvalidArgument, "patch")
}
