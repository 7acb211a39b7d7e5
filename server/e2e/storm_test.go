package e2e

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc/codes"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/server"
	"github.com/patchlane/patchlane/server/internal/incident"
	"github.com/patchlane/patchlane/server/internal/store/storetest"
	"github.com/patchlane/patchlane/server/servertest"
)

// onEachDatabase runs a test with a server of each kind, whose target is the counter.
func onEachDatabase(t *testing.T, workers int, configure func(*server.Config), test func(t *testing.T, s *servertest.Server)) {
	t.Parallel()
	storetest.EachDatabase(t, func(t *testing.T, database string) {
		test(t, servertest.Start(t, func(cfg *server.Config) {
			withCounter(t, workers)(cfg)
			if cfg.Database = database; configure != nil {
				configure(cfg)
			}
		}))
	})
}

func stormFinding(severity pb.Severity, key string) *pb.Finding {
	return &pb.Finding{Target: "counter", Title: "Alert " + key, Description: "It has no reproducer.", Severity: severity, DedupKey: key}
}

func countsOf(t *testing.T, s *servertest.Server, request *pb.ListIncidentsRequest) string {
	request.WithCounts = true
	list, err := s.Admin.ListIncidents(t.Context(), request)
	Succeed(t, err)
	var counts []string
	for _, count := range list.GetCounts() {
		counts = append(counts, fmt.Sprint(count.GetCount(), " ", incident.StateName(count.GetState())))
	}
	return fmt.Sprint(len(list.GetIncidents()), counts)
}

func TestAStormOfLesserFindingsHoldsUpNoCriticalOne(t *testing.T) {
	const low, critical = pb.Severity_SEVERITY_LOW, pb.Severity_SEVERITY_CRITICAL
	onEachDatabase(t, 0, func(cfg *server.Config) { cfg.Limits.Queued = 3 }, func(t *testing.T, s *servertest.Server) {
		var lows []string
		for _, key := range []string{"a", "b", "c"} {
			lows = append(lows, s.Trigger(stormFinding(low, key)))
		}
		s.Restart() // The count of the queue is exact as of a start.
		_, err := s.Admin.TriggerIncident(t.Context(), FindingRequest("", stormFinding(low, "d")))
		wantRefusal(t, err, codes.ResourceExhausted, "limit of 3")
		s.Trigger(stormFinding(critical, "e"))
		s.Trigger(stormFinding(critical, "c"))
		s.Trigger(stormFinding(low, "c"))
		if got := countsOf(t, s, &pb.ListIncidentsRequest{Severity: critical}); got != "2 [2 QUEUED]" {
			t.Errorf("critical: %s", got)
		}

		s.Config.Workers = 1
		s.Restart()
		began := func(id string) time.Time { return s.Wait(id).GetStages()[1].GetStartTime().AsTime() }
		if !began(lows[2]).Before(began(lows[0])) {
			t.Error("the incident whose severity was raised kept its place")
		}
	})
}

func TestAFilterIsCountedBeforeItIsActedOn(t *testing.T) {
	onEachDatabase(t, 0, nil, func(t *testing.T, s *servertest.Server) {
		for _, key := range []string{"Über 1", "über 2", "ÜBER 100%", "other"} {
			s.Trigger(stormFinding(0, key))
		}
		lead := s.Client("approver", "lead")
		counted, err := lead.CancelIncidents(t.Context(), &pb.CancelIncidentsRequest{Filter: &pb.IncidentFilter{Search: "alert über"}})
		if Succeed(t, err); counted.GetResult().GetMatched() != 3 || countsOf(t, s, &pb.ListIncidentsRequest{}) != "4 [4 QUEUED]" {
			t.Fatalf("the count gave %v", counted)
		}
		s.Trigger(stormFinding(0, "über later"))
		request := &pb.CancelIncidentsRequest{Filter: counted.GetResult().GetFilter(), Confirm: true, PageSize: 2}
		for _, want := range []int32{2, 1} {
			done, err := lead.CancelIncidents(t.Context(), request)
			if request.PageToken = done.GetResult().GetNextPageToken(); err != nil || done.GetResult().GetChanged() != want {
				t.Fatalf("got %v, %v", done, err)
			}
		}
		if got := countsOf(t, s, &pb.ListIncidentsRequest{States: []pb.IncidentState{incident.Queued}}); got != "2 [2 QUEUED 3 CANCELLED]" {
			t.Error(got)
		}

		retry := &pb.RetryIncidentsRequest{Filter: &pb.IncidentFilter{Search: "%"}, Confirm: true}
		_, err = s.Client("approver", "elsewhere", "another-target").RetryIncidents(t.Context(), retry)
		if Succeed(t, err); countsOf(t, s, &pb.ListIncidentsRequest{Search: "%"}) != "1 [1 CANCELLED]" {
			t.Error("a token for another target retried it")
		}
		_, err = lead.RetryIncidents(t.Context(), retry)
		if Succeed(t, err); countsOf(t, s, &pb.ListIncidentsRequest{}) != "5 [3 QUEUED 2 CANCELLED]" {
			t.Error("the retry did not take just the one")
		}
	})
}

func TestANodeThatCannotMakeSandboxesLeavesTheQueueAlone(t *testing.T) {
	t.Parallel()
	bwrap, err := exec.LookPath("bwrap")
	dir, dirErr := os.MkdirTemp("", "patchlane-bwrap-") // The sandboxes' user must be able to read it.
	Succeed(t, err, dirErr, os.Chmod(dir, 0o755))
	t.Cleanup(func() { os.RemoveAll(dir) })
	program, broken := filepath.Join(dir, "bwrap"), filepath.Join(dir, "broken")
	Succeed(t, os.WriteFile(program, fmt.Appendf(nil, "#!/bin/sh\n[ ! -e %s ] || { echo out of order >&2; exit 1; }\nexec %s \"$@\"\n", broken, bwrap), 0o755))
	s := servertest.Start(t, func(cfg *server.Config) {
		withCounter(t, 1)(cfg)
		cfg.Sandbox.Bubblewrap.Program = program
	})
	WantState(t, s.Wait(s.Trigger(CounterFinding(CounterFix))), incident.AwaitingApproval)

	Succeed(t, os.WriteFile(broken, nil, 0o644))
	ids := []string{s.Trigger(CounterFinding(CounterFix)), s.Trigger(CounterFinding(CounterFix))}
	answer := CallHTTP(t, "GET", s.URL+"/readyz", nil)
	for ; answer.status == http.StatusOK; answer = CallHTTP(t, "GET", s.URL+"/readyz", nil) {
		if in := s.Get(ids[0]); incident.Final(in.GetState()) {
			t.Fatal(in.GetOutcome().GetReason())
		}
		time.Sleep(20 * time.Millisecond)
	}
	if !strings.Contains(answer.Body, "cannot make sandboxes") || s.Get(ids[1]).GetState() != incident.Queued {
		t.Errorf("got %v, and the second incident is %s", answer, s.Get(ids[1]).GetState())
	}

	Succeed(t, os.Remove(broken))
	for _, id := range ids {
		WantState(t, s.Wait(id), incident.AwaitingApproval)
	}
	if answer := CallHTTP(t, "GET", s.URL+"/readyz", nil); answer.status != http.StatusOK {
		t.Error(answer)
	}
}

func TestAServerBehindPgBouncerTakesAnIncidentToItsDeletion(t *testing.T) {
	t.Parallel()
	database := storetest.PgBouncer(t, "transaction") + "&default_query_exec_mode=cache_describe"
	s := servertest.Start(t, func(cfg *server.Config) {
		withCounter(t, 1)(cfg)
		Succeed(t, cfg.Retention.UnmarshalText([]byte("1ms")))
		cfg.Database = database
	})
	finding := CounterFinding(CounterFix)
	finding.Transactions = []*pb.Transaction{{Id: "1", AmountCents: 1250, Currency: "KWD"}, {Id: "1", AmountCents: 1250, Currency: "JPY"}}
	in := s.Wait(s.Trigger(finding))
	list, err := s.Admin.GetEvidence(t.Context(), &pb.GetEvidenceRequest{IncidentId: in.GetId(), Part: pb.EvidencePart_EVIDENCE_PART_REVERSALS})
	if Succeed(t, err); !strings.HasSuffix(string(list.GetContent()), "\n1,,,,,1.250,1250,,,,KWD,false\n1,,,,,1250,1250,,,,JPY,true\n") {
		t.Errorf("the reversal list is:\n%s", list.GetContent())
	}
	_, err = s.Client("approver", "lead").Approve(t.Context(), ApprovalOf(in))
	for Succeed(t, err); err == nil; time.Sleep(50 * time.Millisecond) {
		_, err = s.Admin.Incident(t.Context(), in.GetId())
	}
	wantRefusal(t, err, codes.NotFound, "no incident")
}
