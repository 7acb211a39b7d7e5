package e2e

import (
	"slices"
	"strings"
	"testing"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/server"
	"github.com/patchlane/patchlane/server/internal/engineer/engineertest"
	"github.com/patchlane/patchlane/server/servertest"
)

func TestATraceBecomesARowInAnOldTestAndThenAPatch(t *testing.T) {
	t.Parallel()
	s := startShop(t, servertest.Folder(t, engineertest.ShopWithTable), func(r engineertest.Request) engineertest.Answer {
		if slices.Contains(r.Tools, "submit_reproducer") {
			return engineertest.Steps(engineertest.AddRow(), engineertest.Use("submit_reproducer", "tests", []string{"TestTable"}))(r)
		}
		return engineertest.Steps(engineertest.Fix(), engineertest.Submit())(r)
	}, func(cfg *server.Config) { cfg.Engineers.Model.Protocol = "responses" })
	finding := &pb.Finding{Target: "shop"}
	server.DescribeFinding(finding, "panic: overcharged ann@example.com\n\ngoroutine 1 [running]:\nexample.com/shop.Total(0x64, 0x1e)\n\t/srv/build/price.go:5 +0x1d")
	in := s.fixedBy("model", s.Trigger(finding))

	if heard := s.model.Heard(); strings.Contains(heard, "ann@") || !strings.Contains(heard, "- price.go:5") || !strings.Contains(heard, "its neighbours") {
		t.Errorf("the model heard %s", s.model.Requests()[0].Body)
	}
	diff, err := server.RepositoryDiff(in)
	if err != nil || !strings.Contains(diff, "+\t\t{100, 30, 70},") || !strings.Contains(diff, "+\treturn price - discount") {
		t.Errorf("the diff is %s (%v)", diff, err)
	}
	if verdict := in.GetVerification().GetVerdict(); verdict != pb.Verdict_VERDICT_VERIFIED {
		t.Errorf("the verdict is %s", verdict)
	}
}

func TestAnAgentHearsTheEndBeforeTheCommandsServerStops(t *testing.T) {
	t.Parallel()
	local, err := server.StartLocal(t.Context(), servertest.Config(t), server.LocalOptions{Dir: servertest.Folder(t, engineertest.ShopWithTable)})
	Succeed(t, err)
	defer local.Close()
	operator := servertest.Dial(t, local.URL, local.Token)
	raised, err := operator.TriggerIncident(t.Context(), &pb.TriggerIncidentRequest{
		Subject:   &pb.TriggerIncidentRequest_Finding{Finding: &pb.Finding{Target: local.Target, Title: "A discount raises the price"}},
		Engineers: []string{"external"},
	})
	Succeed(t, err)
	id := raised.GetIncident().GetId()
	handed, err := operator.ConnectEngineer(t.Context(), &pb.ConnectEngineerRequest{IncidentId: id})
	Succeed(t, err)
	agent := engineertest.Connect(t, local.URL+handed.GetMcpPath(), handed.GetToken())
	must := func(want string, call engineertest.Answer) {
		t.Helper()
		answer := agent.Must(call)
		for strings.Contains(answer, "Call get_task again") {
			answer = agent.Must(call)
		}
		if !strings.Contains(answer, want) {
			t.Fatalf("it does not say %q:\n%s", want, answer)
		}
	}
	offers := func(tool, not string) {
		t.Helper()
		if !slices.Contains(agent.Tools, tool) || slices.Contains(agent.Tools, not) {
			t.Errorf("the tools are %v", agent.Tools)
		}
	}
	getTask := engineertest.Use("get_task")
	offers("submit_reproducer", "submit_report")
	must("submit_reproducer", getTask)
	agent.Must(engineertest.AddRow(), engineertest.Use("submit_reproducer", "tests", []string{"TestTable"}))
	must("Attempts left, this one included: 3", getTask)
	offers("submit_report", "submit_reproducer")
	agent.Must(engineertest.Use("sandbox_edit_file", "path", "price.go", "old_text", "price + discount", "new_text", "70"), engineertest.Submit())
	must("Attempts left, this one included: 2", getTask)
	agent.Must(engineertest.Fix(), engineertest.Submit())

	_, err = operator.Wait(t.Context(), id, 0, func(*pb.Event) {})
	Succeed(t, err)
	closed := make(chan error)
	go func() { closed <- local.Close() }()
	must("A patch was verified.\nIts strength: ", getTask)
	Succeed(t, <-closed)
}
