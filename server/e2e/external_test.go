package e2e

import (
	"sync"
	"testing"
	"time"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/server/internal/incident"
	"github.com/patchlane/patchlane/server/servertest"
)

func TestExternalEngineersShareTheWorkersButHoldNoneWhileTheyWait(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t, withCounter(t, 1))
	var ids []string
	for range 3 {
		ids = append(ids, s.Trigger(CounterFinding(""), "external"))
	}
	var group sync.WaitGroup
	for _, id := range ids {
		a := ConnectAgent(t, s, id)
		group.Go(func() { a.Use("sandbox_exec", map[string]any{"command": "sleep 0.2"}) })
	}
	ordinary := s.Trigger(CounterFinding(CounterFix))
	group.Wait()
	WantState(t, s.Wait(ordinary), incident.AwaitingApproval)

	type command struct {
		incident   string
		start, end time.Time
	}
	var commands []command
	for _, id := range append(ids, ordinary) {
		for event, err := range s.Admin.Events(t.Context(), &pb.ListEventsRequest{IncidentId: id}) {
			if Succeed(t, err); event.GetCommandRan() != nil {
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
	ConnectAgent(t, s, id).Use("give_up", map[string]any{"reason": "no idea"})
	WantState(t, s.Wait(id), incident.AwaitingReproducer)
	ConnectAgent(t, s, id)
	if run := s.Get(id).GetRun(); run != 2 {
		t.Errorf("the incident is in run %d", run)
	}
}
