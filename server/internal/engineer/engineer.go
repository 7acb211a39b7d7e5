// Package engineer defines whatever proposes a patch. An engineer works only through sandboxes and
// sees only its Task: no held-out test, no transaction and nothing of the verifier.
package engineer

import (
	"context"
	"io"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/server/internal/source"
	"github.com/patchlane/patchlane/server/internal/target"
	"github.com/patchlane/patchlane/server/internal/tree"
)

// Engineer proposes patches.
type Engineer interface {
	// Identity names the engineer, its model and its isolation. The caller fills in the role.
	Identity() *pb.Seat
	// Propose returns one patch, or a *GaveUp. Any other error is a harness fault. It destroys
	// the sandboxes that it leaves in no Cache, and returns promptly once ctx is done.
	Propose(ctx context.Context, task *Task) (*Proposal, error)
}

// ReproducerAuthor is an Engineer that can write a reproducer for a finding that has none.
type ReproducerAuthor interface {
	WriteReproducer(ctx context.Context, task *Task) (*pb.Reproducer, error)
}

// HeldOutAuthor writes held-out tests from the finding, before any patch exists.
type HeldOutAuthor interface {
	Identity() *pb.Seat
	WriteHeldOut(ctx context.Context, task *Task) (*tree.Tree, error)
}

// Reviewer gives an opinion of a diff, which never changes a verdict.
type Reviewer interface {
	Identity() *pb.Seat
	Review(ctx context.Context, task *Task, diff string) (string, error)
}

// Task is all that an engineer knows of an incident.
type Task struct {
	IncidentID  string
	Title       string
	Description string
	// Evidence has had the finding's transactions and customers taken out.
	Evidence []*pb.Exhibit
	Leads    []*pb.Lead
	// Guidance is the operator's advice from the last retry.
	Guidance string
	// Reproduction is nil while the reproducer is still to be written.
	Reproduction *pb.Reproduction
	// Withhold takes affected transactions and customers out of text for a prompt, such as the
	// reproducer's. It is nil where there are none.
	Withhold func(string) string
	// Rejected lists the earlier tries, oldest first.
	Rejected []Rejection
	// AttemptsLeft counts the patches that the engineer may still hand in, this one included. It is
	// zero for a task that asks for no patch.
	AttemptsLeft int
	// Independent says that held-out tests or a replay will judge the patch, so rival patches that
	// all pass the visible tests can be told apart.
	Independent bool
	// Lab opens workspaces on the base.
	Lab *target.Lab
	// History is nil where the target has none.
	History source.History
	// Read runs the frozen reproducer once on a tree, in a sandbox.
	Read func(ctx context.Context, candidate *tree.Tree) (pb.Reading, error)
	// Examples compares two trees on variations of the visible tests. It may be nil, and may return nil.
	Examples func(ctx context.Context, from, to *tree.Tree) *pb.Verification
	Log      Log
	// Cache is nil where no other attempt will follow.
	Cache *Cache
}

// Cache holds what an engineer keeps from one attempt of a run to its next, a sandbox too. A run that
// resumes starts with an empty one, so it may only save time.
type Cache struct{ Work io.Closer }

// Clear closes the work, if there is any.
func (c *Cache) Clear() error {
	work := c.Work
	c.Work = nil
	if work == nil {
		return nil
	}
	return work.Close()
}

// Status is where an incident stands, for an engineer that works outside Patchlane and asks.
type Status struct {
	NeedsReproducer bool
	// NeedsChanged says that the incident once needed something else, or nothing.
	NeedsChanged bool
	// Outcome words how the incident ended. It is empty while an engineer may still be needed.
	Outcome string
}

// Rejection is a try that did not hold, with as much of the reason as an engineer may know.
type Rejection struct {
	Diff     string
	Feedback string
}

// Log is an engineer's line to its incident. It is safe for concurrent use.
type Log interface {
	// Emit adds an event to the timeline. It needs a summary and a detail.
	Emit(event *pb.Event)
	// Spend durably adds to the incident's spend, and returns the total across attempts, retries
	// and restarts. A nil delta only reads it. The pipeline counts the time.
	Spend(ctx context.Context, delta *pb.Spend) (*pb.Spend, error)
	// Keep stores a prompt or transcript for the evidence, under a file name.
	Keep(ctx context.Context, name string, content []byte) error
}

// Proposal is the base as the engineer left it. The trusted side derives the patch.
type Proposal struct {
	Tree   *tree.Tree
	Report *pb.Report
	// Leads go to the engineers that follow.
	Leads []*pb.Lead
}

// GaveUp is an honest "no patch found".
type GaveUp struct {
	Reason string
	// Leads go to the engineers that follow, and to the person.
	Leads []*pb.Lead
}

func (g *GaveUp) Error() string { return g.Reason }
