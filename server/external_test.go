package server_test

import (
	"encoding/json"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/server/internal/incident"
	"github.com/patchlane/patchlane/server/servertest"
)

// agent is an external engineer that speaks MCP over plain HTTP.
type agent struct {
	t          testing.TB
	url, token string
}

// connectAgent returns once the incident has a task for it.
func connectAgent(t testing.TB, s *servertest.Server, id string) agent {
	t.Helper()
	handed, err := s.Admin.ConnectEngineer(t.Context(), &pb.ConnectEngineerRequest{IncidentId: id})
	succeed(t, err)
	a := agent{t, s.URL + handed.GetMcpPath(), handed.GetToken()}
	if task := a.use("get_task", nil); !strings.Contains(task, "submit_") {
		t.Fatalf("the task is: %s", task)
	}
	return a
}

func (a agent) use(tool string, arguments map[string]any) string {
	a.t.Helper()
	request, err := json.Marshal(map[string]any{"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": map[string]any{"name": tool, "arguments": arguments}})
	answer := callHTTP(a.t, http.MethodPost, a.url, request, "Content-Type", "application/json", "Authorization", "Bearer "+a.token)
	var reply struct {
		Result struct {
			Content []struct{ Text string }
			IsError bool
		}
	}
	if err != nil || json.Unmarshal([]byte(answer.body), &reply) != nil || reply.Result.IsError || len(reply.Result.Content) == 0 {
		a.t.Errorf("%s answered %s (%v)", tool, answer.body, err)
		return ""
	}
	return reply.Result.Content[0].Text
}

func TestExternalEngineersShareTheWorkersButHoldNoneWhileTheyWait(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t, withCounter(t, 1))
	var ids []string
	for range 3 {
		ids = append(ids, s.Trigger(counterFinding(""), "external"))
	}
	var group sync.WaitGroup
	for _, id := range ids {
		a := connectAgent(t, s, id)
		group.Go(func() { a.use("sandbox_exec", map[string]any{"command": "sleep 0.2"}) })
	}
	ordinary := s.Trigger(counterFinding(counterFix))
	group.Wait()
	wantState(t, s.Wait(ordinary), incident.AwaitingApproval)

	type command struct {
		incident   string
		start, end time.Time
	}
	var commands []command
	for _, id := range append(ids, ordinary) {
		for event, err := range s.Admin.Events(t.Context(), &pb.ListEventsRequest{IncidentId: id}) {
			if succeed(t, err); event.GetCommandRan() != nil {
				end := event.GetTime().AsTime()
				commands = append(commands, command{id, end.Add(-event.GetCommandRan().GetDuration().AsDuration()), end})
			}
		}
	}
	if len(commands) < 4*3 {
		t.Fatalf("only %d commands ran", len(commands))
	}
	for _, a := range commands {
		for _, b := range commands {
			if a.incident != b.incident && a.start.Before(b.end) && b.start.Before(a.end) {
				t.Fatalf("one worker ran %v beside %v", a, b)
			}
		}
	}
}

func TestAnotherEngineerCanConnectAfterOneGaveUpOnTheReproducer(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t, withCounter(t, 1))
	id := s.Trigger(&pb.Finding{Target: "counter", Title: "It skips a number"}, "external")
	connectAgent(t, s, id).use("give_up", map[string]any{"reason": "no idea"})
	wantState(t, s.Wait(id), incident.AwaitingReproducer)
	connectAgent(t, s, id)
	if run := s.Get(id).GetRun(); run != 2 {
		t.Errorf("the incident is in run %d", run)
	}
}
