package e2e

import (
	"testing"
	"time"

	"google.golang.org/grpc/codes"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/server"
	"github.com/patchlane/patchlane/server/internal/incident"
	"github.com/patchlane/patchlane/server/internal/store/storetest"
	"github.com/patchlane/patchlane/server/servertest"
)

func TestABenchmarkStartsOnceStopsAndKeepsApart(t *testing.T) {
	t.Parallel()
	storetest.EachDatabase(t, func(t *testing.T, database string) {
		configure, _ := withShopCases(t, secondRowWaits(nil))
		s := servertest.Start(t, func(cfg *server.Config) {
			configure(cfg)
			cfg.Database = database
		})
		ctx, request := t.Context(), &pb.RunBenchmarkRequest{CaseSet: "shop", Runs: 2, RequestId: "nightly"}
		until := func(finished int32) *pb.Benchmark {
			b, _, err := streamBenchmark(ctx, s.Admin, request, func(b *pb.Benchmark) bool { return b.GetFinished() == finished })
			Succeed(t, err)
			return b
		}
		underWay := func(id string) string {
			for ; ; time.Sleep(20 * time.Millisecond) {
				list, err := s.Admin.ListIncidents(ctx, &pb.ListIncidentsRequest{BenchmarkId: id, States: []pb.IncidentState{incident.Reproducing, incident.Patching}})
				if Succeed(t, err); len(list.GetIncidents()) > 0 {
					return list.GetIncidents()[0].GetId()
				}
			}
		}
		id := until(1).GetId()
		_, err := s.Admin.CancelIncident(ctx, &pb.CancelIncidentRequest{IncidentId: underWay(id)})
		if Succeed(t, err); until(2).GetId() != id {
			t.Fatal("a repeat started another")
		}
		_, _, err = streamBenchmark(ctx, s.Admin, &pb.RunBenchmarkRequest{CaseSet: "shop", RequestId: "nightly"}, nil)
		wantRefusal(t, err, codes.AlreadyExists, id)

		scored, third := s.Get(getBenchmark(t, s.Admin, id).GetRows()[0].GetIncidentId()), underWay(id)
		_, err = s.Admin.Approve(ctx, ApprovalOf(scored))
		wantRefusal(t, err, codes.FailedPrecondition, "benchmark")
		_, err = s.Admin.DeleteIncident(ctx, &pb.DeleteIncidentRequest{IncidentId: scored.GetId()})
		wantRefusal(t, err, codes.FailedPrecondition, "stop that first")
		if got := countsOf(t, s, &pb.ListIncidentsRequest{}); got != "0 []" {
			t.Errorf("among real incidents: %s", got)
		}

		_, err = s.Admin.StopBenchmark(ctx, &pb.StopBenchmarkRequest{BenchmarkId: id})
		Succeed(t, err)
		WantState(t, s.Get(third), incident.Cancelled)
		s.Restart()
		b, _, err := streamBenchmark(ctx, s.Admin, request, nil)
		if Succeed(t, err); b.GetState() != pb.BenchmarkState_BENCHMARK_STATE_STOPPED || b.GetFinished() != 2 || b.GetCancelled() != 1 || b.GetPassed() != 1 {
			t.Errorf("got %v", b)
		}
		_, err = s.Admin.DeleteIncident(ctx, &pb.DeleteIncidentRequest{IncidentId: scored.GetId()})
		if Succeed(t, err); countsOf(t, s, &pb.ListIncidentsRequest{BenchmarkId: id}) != "2 [2 CANCELLED]" {
			t.Error("it went on after it was stopped")
		}
	})
}
