package pipeline

import (
	"context"
	"errors"
	"slices"
	"sync"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/internal/wording"
	"github.com/patchlane/patchlane/server/internal/incident"
	"github.com/patchlane/patchlane/server/internal/refusal"
	"github.com/patchlane/patchlane/server/internal/store"
)

// queueDepth counts the queued incidents as of the last beat, plus this node's triggers since.
type queueDepth struct {
	mu         sync.Mutex
	bySeverity map[pb.Severity]int64
}

func (q *queueDepth) set(counts map[pb.Severity]int64) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.bySeverity = counts
}

func (q *queueDepth) add(in *pb.Incident) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if in.GetBenchmarkId() == "" {
		q.bySeverity[in.GetFinding().GetSeverity()]++
	}
}

// ahead counts those that would run before a new incident of a severity.
func (q *queueDepth) ahead(severity pb.Severity) (n int64) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for other, count := range q.bySeverity {
		if other <= severity {
			n += count
		}
	}
	return n
}

// admit returns the subject of a request that may raise an incident.
func (p *Pipeline) admit(ctx context.Context, request Request) (*Subject, error) {
	finding := request.Finding
	if slices.Contains(request.Engineers, incident.Candidate) && len(finding.GetCandidatePatch()) == 0 {
		return nil, refusal.Invalid("BAD_PATCH", "the candidate patch is empty: attach a unified diff, or ask an engineer for one")
	}
	if finding == nil {
		subject, err := request.Subject(ctx)
		if err != nil {
			return nil, err
		}
		return subject, p.checkRoom(subject.Finding)
	}
	if err := p.checkRoom(finding); err != nil {
		return nil, err
	}
	return p.targetSubject(ctx, finding)
}

// checkRoom does not count lesser incidents, so that a storm of them keeps out no graver one.
func (p *Pipeline) checkRoom(finding *pb.Finding) error {
	if severity := incident.SeverityOf(finding); p.queued.ahead(severity) >= p.MaxQueued {
		return refusal.Exhausted("QUEUE_FULL", "the queue is at its limit of %d incidents of %s severity or above; try again later", p.MaxQueued, wording.Of(severity))
	}
	return nil
}

// despiteSweeps repeats a step that stores source and then pins it, if a deletion came between the two.
func despiteSweeps(step func() (*pb.Incident, error)) (in *pb.Incident, err error) {
	for range 5 {
		if in, err = step(); !errors.Is(err, store.ErrSourceSwept) {
			return in, err
		}
	}
	return nil, refusal.Unavailable("SOURCE_SWEPT", "%v; try again", err)
}
