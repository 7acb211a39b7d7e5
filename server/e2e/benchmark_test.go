package e2e

import (
	"context"
	"errors"
	"io"
	"path/filepath"
	"strings"
	"testing"

	"google.golang.org/grpc/codes"

	"github.com/patchlane/patchlane/client"
	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/server"
	"github.com/patchlane/patchlane/server/internal/benchmark/chalk/chalktest"
	"github.com/patchlane/patchlane/server/internal/engineer/engineertest"
	"github.com/patchlane/patchlane/server/servertest"
)

// shopCases has one variant that the scripted model mends, and one that it does not.
const shopCases = `
-- shop/go.mod --
module example.com/shop

go 1.22
-- shop/patchlane.yaml --
runner: go
attempts: 1
-- shop/price.go --
package shop

func Total(price, discount int) int { return price - discount }
-- cases/cases.yaml --
project: ../shop
-- cases/discount/case.yaml --
severity: 2
tests: [TestDiscount]
symptom: {title: Totals are too high}
variants:
  - {id: default, file: price.go, find: price - discount, replace: price + discount, root_cause: The sign is flipped.}
  - {id: doubled, file: price.go, find: price - discount, replace: price + discount*2, root_cause: It is added twice over.}
-- cases/discount/_incident/discount_test.go --
` + engineertest.DiscountTest + `
-- cases/discount/_held-out/free_test.go --
package shop

import "testing"

func TestGivenAway(t *testing.T) {
	if Total(5, 5) != 0 {
		t.Fail()
	}
}
`

// withShopCases seats a scripted model as engineer and judge. hold may delay its answers.
func withShopCases(t *testing.T, hold func(engineertest.Request) bool) (func(*server.Config), *engineertest.Model) {
	mend := engineertest.Steps(engineertest.Fix(), engineertest.Submit())
	model := engineertest.NewModel(t, func(request engineertest.Request) engineertest.Answer {
		switch {
		case len(request.Tools) == 0:
			return engineertest.Answer{Text: "Close enough.\nSCORE: 0.5"}
		case hold != nil && hold(request):
			return engineertest.Answer{Hang: true}
		}
		return mend(request)
	})
	dir := filepath.Join(servertest.Folder(t, shopCases), "cases")
	return func(cfg *server.Config) {
		cfg.Benchmark.CaseSets = map[string]string{"shop": dir, "lost": filepath.Join(dir, "nowhere")}
		cfg.Engineers.Model, cfg.Engineers.Default = server.ModelConfig{URL: model.URL + "/v1", Name: "scripted"}, []string{"model"}
	}, model
}

// streamBenchmark reads until enough says so or the stream ends, and returns the last update and the rows.
func streamBenchmark(ctx context.Context, c *client.Client, request *pb.RunBenchmarkRequest, enough func(*pb.Benchmark) bool) (last *pb.Benchmark, rows []*pb.BenchmarkRow, err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stream, err := c.RunBenchmark(ctx, request)
	for err == nil && (enough == nil || !enough(last)) {
		var update *pb.RunBenchmarkResponse
		if update, err = stream.Recv(); errors.Is(err, io.EOF) {
			return last, rows, nil
		} else if last = update.GetBenchmark(); update.GetRow() != nil {
			rows = append(rows, update.GetRow())
		}
	}
	return last, rows, err
}

func getBenchmark(t *testing.T, c *client.Client, id string) *pb.Benchmark {
	t.Helper()
	response, err := c.GetBenchmark(t.Context(), &pb.GetBenchmarkRequest{BenchmarkId: id})
	Succeed(t, err)
	return response.GetBenchmark()
}

// secondRowWaits holds every conversation after the first until released is closed.
func secondRowWaits(released chan struct{}) func(engineertest.Request) bool {
	return func(request engineertest.Request) bool {
		select {
		case <-released:
			return false
		default:
			return request.Turn == 0 && request.Number > 0
		}
	}
}

func oneRowIn(b *pb.Benchmark) bool { return b.GetFinished() == 1 }

func TestBenchmarkOutlivesItsStreamAndItsServer(t *testing.T) {
	fake := chalktest.Start(t, chalktest.Behaviour{Status: "FAILED"})
	for name, value := range map[string]string{"API_SERVER": fake.URL, "CLIENT_ID": chalktest.ClientID, "CLIENT_SECRET": chalktest.ClientSecret, "ACTIVE_ENVIRONMENT": ""} {
		t.Setenv("CHALK_"+name, value)
	}
	released := make(chan struct{})
	configure, model := withShopCases(t, secondRowWaits(released))
	s := servertest.Start(t, configure)

	started, _, err := streamBenchmark(t.Context(), s.Admin, &pb.RunBenchmarkRequest{CaseSet: "shop", Chalk: true}, oneRowIn)
	Succeed(t, err)
	s.Stop()
	close(released)
	s.Restart()
	c := s.Client("admin", "after")
	ended, rows, err := streamBenchmark(t.Context(), c, &pb.RunBenchmarkRequest{BenchmarkId: started.Id}, nil)
	Succeed(t, err)
	if len(rows) != 2 || ended.Total != 2 || ended.Passed != 1 || ended.EndTime == nil || ended.Summary.GetMedianToolCalls() < 2 {
		t.Fatalf("the benchmark ended as %v, with %v", ended, rows)
	}
	mended, missed := rows[0], rows[1]
	if cause := mended.Scores[4]; !mended.Passed || mended.GetComposite() != 0.95 || cause.GetValue() != 0.5 || cause.Scorer != "scripted" || mended.Engineer != "model" {
		t.Errorf("the mended row is %v", mended)
	}
	if missed.Passed || missed.Reason == "" || missed.Scores[0].Value != nil {
		t.Errorf("the missed row is %v", missed)
	}
	incidents, err := c.ListIncidents(t.Context(), &pb.ListIncidentsRequest{BenchmarkId: started.Id})
	Succeed(t, err)
	if len(incidents.Incidents) != 2 {
		t.Errorf("two rows raised %d incidents", len(incidents.Incidents))
	}
	awaiting, err := c.ListIncidents(t.Context(), &pb.ListIncidentsRequest{States: []pb.IncidentState{pb.IncidentState_INCIDENT_STATE_AWAITING_APPROVAL}})
	if Succeed(t, err); len(awaiting.Incidents) > 0 || incidents.Incidents[0].BenchmarkId != started.Id {
		t.Errorf("of %v, a person is asked about %v", incidents, awaiting)
	}
	for _, request := range model.Requests() {
		if told := request.Body; len(request.Tools) > 0 && (strings.Contains(told, "sign is flipped") || strings.Contains(told, "GivenAway") || strings.Contains(told, "doubled")) {
			t.Errorf("the engineer was told the answer: %s", told)
		}
	}

	if b := getBenchmark(t, c, started.Id); !strings.Contains(b.Chalk.GetError(), "out of memory") || b.Rows[0].ChalkScores != nil {
		t.Errorf("after Chalk failed, the benchmark is %v", b)
	}
	fake.Behave(chalktest.Behaviour{})
	_, _, err = streamBenchmark(t.Context(), c, &pb.RunBenchmarkRequest{BenchmarkId: started.Id, Chalk: true}, nil)
	Succeed(t, err)
	b := getBenchmark(t, c, started.Id)
	if b.Chalk.Error != "" || b.Chalk.Agreed != 2 || b.Rows[0].ChalkScores[4].Value != nil {
		t.Errorf("Chalk's evaluation is %v, of %v", b.Chalk, b.Rows)
	}
	for _, row := range b.Rows {
		for i, ours := range row.Scores[:4] {
			if theirs := row.ChalkScores[i]; theirs.Scorer != "chalk" || theirs.GetValue() != ours.GetValue() || (theirs.Value == nil) != (ours.Value == nil) {
				t.Errorf("Chalk gave %v, and we gave %v", theirs, ours)
			}
		}
	}

	outsider := s.Client("viewer", "outsider", "demo-bank")
	_, err = outsider.GetBenchmark(t.Context(), &pb.GetBenchmarkRequest{BenchmarkId: started.Id})
	wantRefusal(t, err, codes.NotFound, "no benchmark")
	for caller, want := range map[*client.Client]int{outsider: 0, c: 1} {
		if list, err := caller.ListBenchmarks(t.Context(), &pb.ListBenchmarksRequest{}); err != nil || len(list.Benchmarks) != want {
			t.Errorf("listed %v, want %d: %v", list, want, err)
		}
	}
}

func TestAnotherCommandFinishesAnInterruptedBenchmark(t *testing.T) {
	t.Parallel()
	released := make(chan struct{})
	configure, _ := withShopCases(t, secondRowWaits(released))
	cfg := servertest.Config(t)
	configure(&cfg)
	command := func(cfg server.Config, request *pb.RunBenchmarkRequest, enough func(*pb.Benchmark) bool) (*pb.Benchmark, error) {
		local, err := server.StartLocal(t.Context(), cfg, server.LocalOptions{})
		Succeed(t, err)
		b, _, err := streamBenchmark(t.Context(), servertest.Dial(t, local.URL, local.Token), request, enough)
		Succeed(t, local.Close())
		return b, err
	}
	started, err := command(cfg, &pb.RunBenchmarkRequest{CaseSet: "shop", Bugs: []*pb.Bug{{CaseId: "discount"}}, Runs: 2}, oneRowIn)
	Succeed(t, err)
	close(released)
	onlooker := servertest.Start(t, func(other *server.Config) { other.DataDir = cfg.DataDir })
	if state := getBenchmark(t, onlooker.Admin, started.Id).GetState(); state != pb.BenchmarkState_BENCHMARK_STATE_INTERRUPTED {
		t.Errorf("with its command gone, it is %s", state)
	}

	resume, without := &pb.RunBenchmarkRequest{BenchmarkId: started.Id}, cfg
	without.Benchmark.CaseSets = nil
	_, err = command(without, resume, nil)
	wantRefusal(t, err, codes.NotFound, `case set "shop"`)
	if ended, err := command(cfg, resume, nil); err != nil || ended.Passed != 2 {
		t.Errorf("the interruption cost a row: %v, %v", ended, err)
	}
}

func TestBadBenchmarksAndScenariosCreateNothing(t *testing.T) {
	t.Parallel()
	configure, _ := withShopCases(t, nil)
	s := servertest.Start(t, configure)
	bugs := func(names ...string) (all []*pb.Bug) {
		for _, name := range names {
			caseID, variantID, _ := strings.Cut(name, "/")
			all = append(all, &pb.Bug{CaseId: caseID, VariantId: variantID})
		}
		return all
	}
	for words, bad := range map[string]struct {
		*pb.RunBenchmarkRequest
		code codes.Code
	}{
		`no case "nope"`:   {&pb.RunBenchmarkRequest{Bugs: bugs("nope")}, codes.NotFound},
		"listed twice":     {&pb.RunBenchmarkRequest{Bugs: bugs("fee-quote", "fee-quote/default")}, codes.InvalidArgument},
		"runs":             {&pb.RunBenchmarkRequest{Runs: -1}, codes.InvalidArgument},
		`"oracle"`:         {&pb.RunBenchmarkRequest{Engineers: []string{"oracle"}}, codes.InvalidArgument},
		"no candidate":     {&pb.RunBenchmarkRequest{Engineers: []string{"candidate"}}, codes.InvalidArgument},
		"case_set":         {&pb.RunBenchmarkRequest{CaseSet: "../cases"}, codes.InvalidArgument},
		`case set "other"`: {&pb.RunBenchmarkRequest{CaseSet: "other"}, codes.NotFound},
		"no cases.yaml":    {&pb.RunBenchmarkRequest{CaseSet: "lost"}, codes.FailedPrecondition},
		"no benchmark":     {&pb.RunBenchmarkRequest{BenchmarkId: unknownID}, codes.NotFound},
		"no other field":   {&pb.RunBenchmarkRequest{BenchmarkId: unknownID, Runs: 2}, codes.InvalidArgument},
	} {
		_, _, err := streamBenchmark(t.Context(), s.Admin, bad.RunBenchmarkRequest, nil)
		wantRefusal(t, err, bad.code, words)
	}
	_, _, err := streamBenchmark(t.Context(), s.Client("admin", "narrow", "demo-bank"), &pb.RunBenchmarkRequest{CaseSet: "shop"}, nil)
	wantRefusal(t, err, codes.PermissionDenied, "cases-shop")

	for words, bad := range map[string]struct {
		bugs []*pb.Bug
		code codes.Code
	}{
		"at least 1":     {nil, codes.InvalidArgument},
		"no more than 3": {bugs("fee-quote", "history-leak", "limit-units", "double-debit"), codes.InvalidArgument},
		"different case": {bugs("fee-quote", "fee-quote/floored"), codes.InvalidArgument},
		"case_id":        {bugs("Fee Quote"), codes.InvalidArgument},
		"no variant":     {bugs("fee-quote/nope"), codes.NotFound},
		"is masked":      {bugs("fee-quote", "fee-rounding"), codes.FailedPrecondition},
	} {
		scenario := &pb.Scenario{Bugs: bad.bugs}
		_, err := s.Admin.TriggerIncident(t.Context(), &pb.TriggerIncidentRequest{Subject: &pb.TriggerIncidentRequest_Scenario{Scenario: scenario}})
		wantRefusal(t, err, bad.code, words)
		answer, checkErr := s.Admin.CheckScenario(t.Context(), &pb.CheckScenarioRequest{Scenario: scenario})
		if bad.code != codes.FailedPrecondition {
			wantRefusal(t, checkErr, bad.code, words)
		} else if checkErr != nil || answer.GetAllowed() || answer.Reason == "" || !strings.HasSuffix(err.Error(), answer.Reason) {
			t.Errorf("CheckScenario says %v, %v; TriggerIncident says %v", answer, checkErr, err)
		}
	}

	incidents, err := s.Admin.ListIncidents(t.Context(), &pb.ListIncidentsRequest{})
	benchmarks, listErr := s.Admin.ListBenchmarks(t.Context(), &pb.ListBenchmarksRequest{})
	Succeed(t, err, listErr)
	if len(incidents.Incidents)+len(benchmarks.Benchmarks) > 0 {
		t.Errorf("refused calls left %v and %v", incidents, benchmarks)
	}
}
