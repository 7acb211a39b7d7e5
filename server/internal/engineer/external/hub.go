// Package external is the engineer that is somebody else's MCP client: a coding agent or an editor.
// The incident waits until the client hands in a patch or a reproducer.
package external

import (
	"context"
	"fmt"
	"net/http"
	"sync"
	"time"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/internal/longcall"
	"github.com/patchlane/patchlane/server/internal/engineer"
	"github.com/patchlane/patchlane/server/internal/engineer/budget"
	"github.com/patchlane/patchlane/server/internal/engineer/prompt"
	"github.com/patchlane/patchlane/server/internal/engineer/tools"
)

// Statuses reports where an incident stands.
type Statuses func(ctx context.Context, incidentID string) (engineer.Status, error)

// Hub joins the incidents that wait on this node to the clients that call for them.
type Hub struct {
	ceilings  budget.Ceilings
	handler   func() http.Handler
	running   longcall.Calls[tools.Result]
	callLimit time.Duration
	clients   clients

	mu       sync.Mutex
	statuses Statuses
	waiting  map[string]*assignment
	// arrival is closed and replaced whenever an incident starts to wait.
	arrival chan struct{}
}

type assignment struct {
	session *tools.Session
	role    prompt.Role
	brief   string
}

var (
	_ engineer.Engineer         = (*Hub)(nil)
	_ engineer.ReproducerAuthor = (*Hub)(nil)
)

type incidentKey struct{}

func incidentOf(ctx context.Context) string {
	id, _ := ctx.Value(incidentKey{}).(string)
	return id
}

// NewHub returns a hub with no incident waiting. Of the ceilings only tool calls apply, since a
// client pays for its own model and a person may take their time.
func NewHub(ceilings budget.Ceilings) *Hub {
	h := &Hub{
		ceilings: ceilings, callLimit: longcall.Limit, waiting: map[string]*assignment{}, arrival: make(chan struct{}),
		clients:  clients{open: map[string]int{}, expected: map[string]time.Time{}},
		statuses: func(context.Context, string) (engineer.Status, error) { return engineer.Status{}, nil },
	}
	h.handler = sync.OnceValue(h.newHandler)
	return h
}

// SetStatuses lets the hub tell a client about an incident that needs nothing from it now.
func (h *Hub) SetStatuses(statuses Statuses) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.statuses = statuses
}

// Handler returns an incident's MCP server, and whether the incident waits on this node now. The
// server answers either way, so a client may connect early. The caller must check the token.
func (h *Hub) Handler(incidentID string) (http.Handler, bool) {
	current, _ := h.lookUp(incidentID)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		h.handler().ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), incidentKey{}, incidentID)))
	}), current != nil
}

// Identity implements engineer.Engineer.
func (h *Hub) Identity() *pb.Seat {
	return &pb.Seat{Engineer: "external", Isolation: "the client runs outside Patchlane; only what it did in the sandbox is taken"}
}

// Propose implements engineer.Engineer.
func (h *Hub) Propose(ctx context.Context, task *engineer.Task) (*engineer.Proposal, error) {
	work, err := h.await(ctx, task, prompt.Patch)
	return work.Proposal, err
}

// WriteReproducer implements engineer.ReproducerAuthor.
func (h *Hub) WriteReproducer(ctx context.Context, task *engineer.Task) (*pb.Reproducer, error) {
	work, err := h.await(ctx, task, prompt.Reproducer)
	return work.Reproducer, err
}

// patience keeps abandoned incidents from holding their workers for ever.
const patience = 24 * time.Hour

func (h *Hub) await(ctx context.Context, task *engineer.Task, role prompt.Role) (tools.Work, error) {
	brief := prompt.System(role) + "\n\n" + prompt.Task(task, prompt.DefaultSize)
	if err := task.Log.Keep(ctx, "external-"+string(role)+".txt", []byte(brief)); err != nil {
		return tools.Work{}, err
	}
	waiting, stop := context.WithTimeout(ctx, patience)
	defer stop()
	mine := &assignment{session: tools.Open(waiting, task, role, h.ceilings), role: role, brief: brief}
	defer mine.session.Close()

	h.mu.Lock()
	h.waiting[task.IncidentID] = mine
	close(h.arrival)
	h.arrival = make(chan struct{})
	h.mu.Unlock()
	defer func() {
		h.mu.Lock()
		defer h.mu.Unlock()
		// A retry may have taken the place of a cancelled run already.
		if h.waiting[task.IncidentID] == mine {
			delete(h.waiting, task.IncidentID)
		}
	}()

	task.Log.Emit(&pb.Event{
		Summary: fmt.Sprintf("Waiting for an external engineer's %s", role),
		Detail:  &pb.Event_Note{Note: &pb.Note{Text: "ConnectEngineer hands out the MCP URL and token."}},
	})
	work, err := mine.session.Wait()
	if err != nil && waiting.Err() != nil && ctx.Err() == nil {
		err = &engineer.GaveUp{Reason: fmt.Sprintf("no client submitted anything in %s", patience)}
	}
	return work, err
}

func (h *Hub) lookUp(incidentID string) (*assignment, <-chan struct{}) {
	h.mu.Lock()
	defer h.mu.Unlock()
	current := h.waiting[incidentID]
	if current != nil && current.session.Ended() {
		current = nil
	}
	return current, h.arrival
}
