// Package external is the engineer that is somebody else's MCP client: a coding agent or an editor.
// The incident waits until the client hands in a patch or a reproducer.
package external

import (
	"context"
	"fmt"
	"net/http"
	"sync"
	"time"

	"github.com/mark3labs/mcp-go/mcp"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/internal/wording"
	"github.com/patchlane/patchlane/server/internal/engineer"
	"github.com/patchlane/patchlane/server/internal/engineer/budget"
	"github.com/patchlane/patchlane/server/internal/engineer/prompt"
	"github.com/patchlane/patchlane/server/internal/engineer/tools"
)

const (
	getTask      = "get_task"
	instructions = "Call get_task first. It says whether this incident needs a reproducer or a patch, and why any earlier attempt " +
		"was rejected. Work only through this server's sandbox_ tools: files on your own machine are not part of the patch. " +
		"After you submit, call get_task again to learn what came of it."
	// longestWait stays under the minute after which MCP clients abandon a call.
	longestWait = 45 * time.Second
	stateCheck  = 200 * time.Millisecond
)

// States reports where an incident stands.
type States func(ctx context.Context, incidentID string) (pb.IncidentState, error)

// Hub joins the incidents that wait on this node to the clients that call for them.
type Hub struct {
	ceilings budget.Ceilings
	handler  func() http.Handler

	mu      sync.Mutex
	states  States
	waiting map[string]*assignment
	// arrival is closed and replaced whenever an incident starts to wait.
	arrival chan struct{}
}

type assignment struct {
	session *tools.Session
	brief   string
}

var (
	_ engineer.Engineer         = (*Hub)(nil)
	_ engineer.ReproducerAuthor = (*Hub)(nil)
)

type incidentKey struct{}

// NewHub returns a hub with no incident waiting. Of the ceilings only tool calls apply, since a
// client pays for its own model and a person may take their time.
func NewHub(ceilings budget.Ceilings) *Hub {
	h := &Hub{ceilings: ceilings, waiting: map[string]*assignment{}, arrival: make(chan struct{})}
	h.handler = sync.OnceValue(func() http.Handler {
		// Clients list tools once, perhaps before the incident knows what it needs.
		offered := append(tools.For(prompt.Patch, prompt.Reproducer), tools.Tool{Tool: mcp.NewTool(getTask,
			mcp.WithDescription("Returns what this incident needs from you now, with the finding and any feedback. It waits a while if there is nothing yet."),
			mcp.WithReadOnlyHintAnnotation(true), mcp.WithDestructiveHintAnnotation(false), mcp.WithOpenWorldHintAnnotation(false))})
		return tools.Handler(offered, instructions, h.call)
	})
	return h
}

// SetStates lets the hub tell a client what became of an incident that needs nothing from it.
func (h *Hub) SetStates(states States) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.states = states
}

// Handler returns an incident's MCP server, and whether the incident waits on this node now. The
// server answers either way, so a client may connect early. The caller must check the token.
func (h *Hub) Handler(incidentID string) (http.Handler, bool) {
	current, _, _ := h.lookUp(incidentID)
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
	mine := &assignment{session: tools.Open(waiting, task, role, h.ceilings), brief: brief}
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

func (h *Hub) lookUp(incidentID string) (*assignment, <-chan struct{}, States) {
	h.mu.Lock()
	defer h.mu.Unlock()
	current := h.waiting[incidentID]
	if current != nil && current.session.Ended() {
		current = nil
	}
	return current, h.arrival, h.states
}

func (h *Hub) call(ctx context.Context, name string, arguments []byte) tools.Result {
	incidentID, _ := ctx.Value(incidentKey{}).(string)
	current, status := h.assignment(ctx, incidentID)
	switch {
	case current == nil:
		return tools.Result{Text: status, Failed: name != getTask}
	case name == getTask:
		return current.session.Answer(getTask, current.brief)
	}
	return current.session.Call(ctx, name, arguments)
}

// assignment waits a while for the incident to need a client. Without one, it says why not.
func (h *Hub) assignment(ctx context.Context, incidentID string) (*assignment, string) {
	ctx, cancel := context.WithTimeout(ctx, longestWait)
	defer cancel()
	for {
		current, arrival, states := h.lookUp(incidentID)
		if current != nil {
			return current, ""
		}
		if states != nil {
			if state, err := states(ctx, incidentID); err == nil && ending(state) != "" {
				return nil, ending(state)
			}
		}
		select {
		case <-arrival:
		case <-time.After(stateCheck):
		case <-ctx.Done():
			return nil, "Nothing is needed from you yet: the incident is being prepared or verified. Call get_task again."
		}
	}
}

// ending is empty for an incident that may still need a client.
func ending(state pb.IncidentState) string {
	switch state {
	case pb.IncidentState_INCIDENT_STATE_AWAITING_APPROVAL, pb.IncidentState_INCIDENT_STATE_RESOLVED:
		return "A patch was verified. Nothing more is needed from you: the decision is a person's."
	case pb.IncidentState_INCIDENT_STATE_DECLINED, pb.IncidentState_INCIDENT_STATE_UNFIXED,
		pb.IncidentState_INCIDENT_STATE_INCONCLUSIVE, pb.IncidentState_INCIDENT_STATE_CANCELLED:
		return fmt.Sprintf("The incident ended as %s. Nothing more is needed from you unless it is retried.",
			wording.Of(state))
	}
	return ""
}
