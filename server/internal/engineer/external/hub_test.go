package external_test

import (
	"context"
	"errors"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/patchlane/patchlane/server/internal/engineer"
	"github.com/patchlane/patchlane/server/internal/engineer/budget"
	"github.com/patchlane/patchlane/server/internal/engineer/engineertest"
	"github.com/patchlane/patchlane/server/internal/engineer/external"
)

var getTask = engineertest.Use("get_task")

func connect(t *testing.T, hub *external.Hub, incidentID string) *engineertest.Client {
	handler, _ := hub.Handler(incidentID)
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return engineertest.Connect(t, server.URL, "")
}

func propose(ctx context.Context, hub *external.Hub, task *engineer.Task) <-chan error {
	done := make(chan error, 1)
	go func() {
		_, err := hub.Propose(ctx, task)
		done <- err
	}()
	return done
}

func TestAClientMayComeEarlyAndSeesOnlyItsIncident(t *testing.T) {
	t.Parallel()
	hub := external.NewHub(budget.Ceilings{})
	asked := make(chan struct{}, 1)
	hub.SetStatuses(func(_ context.Context, id string) (engineer.Status, error) {
		if id == "other" {
			return engineer.Status{Outcome: "It ended as cancelled."}, nil
		}
		select {
		case asked <- struct{}{}:
		default:
		}
		return engineer.Status{}, nil
	})
	task, log := engineertest.Task(t, engineertest.FailingShop)
	client, stranger := connect(t, hub, task.IncidentID), connect(t, hub, "other")
	if len(client.Tools) != 13 || slices.Contains(client.Tools, "submit_reproducer") || !slices.Equal(stranger.Tools, []string{"get_task"}) {
		t.Errorf("the tools are %v", client.Tools)
	}
	<-asked // By the listing.
	client.Send(getTask)
	<-asked
	done := propose(t.Context(), hub, task)
	if brief, _ := client.Receive(); !strings.Contains(brief, task.Title) {
		t.Fatal(brief)
	}
	stranger.Send(engineertest.Fix())
	if text, failed := stranger.Receive(); !failed || !strings.Contains(text, "ended as cancelled") {
		t.Errorf("another incident's client got %q", text)
	}
	client.Must(engineertest.Fix(), engineertest.Submit())
	if err := <-done; err != nil || len(log.Calls()) != 3 {
		t.Errorf("%v after %v", err, log.Calls())
	}
	if _, waiting := hub.Handler(task.IncidentID); waiting {
		t.Error("the incident still waits")
	}
}

func TestTheWaitEnds(t *testing.T) {
	t.Parallel()
	hub := external.NewHub(budget.Ceilings{ToolCalls: 3})
	task, _ := engineertest.Task(t, engineertest.FailingShop)
	client := connect(t, hub, task.IncidentID)

	ctx, cancel := context.WithCancel(t.Context())
	done := propose(ctx, hub, task)
	client.Must(getTask)
	cancel()
	if err := <-done; !errors.Is(err, context.Canceled) {
		t.Errorf("after a cancel: %v", err)
	}

	done = propose(t.Context(), hub, task)
	client.Must(getTask, engineertest.Fix())
	client.Send(engineertest.Submit())
	if gaveUp, ok := errors.AsType[*engineer.GaveUp](<-done); !ok || !strings.Contains(gaveUp.Reason, "3 tool calls") {
		t.Errorf("past the ceiling: %v", gaveUp)
	}
}

func TestALongCallReportsProgressAndAnswersWithATicket(t *testing.T) {
	t.Parallel()
	hub := external.NewHub(budget.Ceilings{})
	hub.SetCallLimit(20 * time.Millisecond)
	task, _ := engineertest.Task(t, engineertest.FailingShop)
	ctx, cancel := context.WithCancel(t.Context())
	done := propose(ctx, hub, task)
	client := connect(t, hub, task.IncidentID)
	client.Must(getTask)

	answer := client.Must(engineertest.Use("sandbox_exec", "command", "sleep 0.3; echo finished"))
	ticket := regexp.MustCompile(`ticket (\w+)`).FindStringSubmatch(answer)
	if ticket == nil || client.Progress == 0 {
		t.Fatalf("after %d reports of progress: %s", client.Progress, answer)
	}
	getResult := engineertest.Use("get_result", "ticket", ticket[1])
	for strings.Contains(answer, "still running") {
		answer = client.Must(getResult)
	}
	client.Send(getResult)
	if again, failed := client.Receive(); !strings.Contains(answer, "finished") || !failed {
		t.Errorf("it answered %q, and then %q", answer, again)
	}
	cancel()
	t.Log(<-done)
}
