package pipeline

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/riverqueue/river"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/internal/wait"
	"github.com/patchlane/patchlane/server/internal/incident"
	"github.com/patchlane/patchlane/server/internal/store"
)

const (
	privatePrefix = "private-"
	// Benchmarks and incidents that wait for an outside client have queues of their own, so that they
	// never keep another incident from being fetched.
	benchmarkQueue = "-benchmark"
	externalQueue  = "-external"
)

// runArgs is the one kind of job: carry an incident on from wherever it stands.
type runArgs struct {
	IncidentID string `json:"incident_id"`
}

func (runArgs) Kind() string { return "run" }

// insertJob queues an incident on this process's queues, the most severe first.
func (p *Pipeline) insertJob(ctx context.Context, tx *store.Tx, in *pb.Incident) (store.Job, error) {
	queue := p.queue
	switch {
	case in.GetBenchmarkId() != "":
		queue += benchmarkQueue
	case slices.Contains(in.GetEngineers(), incident.External):
		queue += externalQueue
	}
	return p.insertJobOn(ctx, tx, in.GetId(), queue, int(in.GetFinding().GetSeverity()))
}

func (p *Pipeline) insertJobOn(ctx context.Context, tx *store.Tx, incidentID, queue string, priority int) (store.Job, error) {
	inserted, err := p.jobs.InsertTx(ctx, tx.Tx, runArgs{IncidentID: incidentID}, &river.InsertOpts{
		Queue: queue, Priority: priority, MaxAttempts: 10_000,
	})
	if err != nil {
		return store.Job{}, err
	}
	return store.Job{ID: inserted.Job.ID, Queue: queue}, nil
}

// requeue gives an incident that a change has made QUEUED a new job.
func (p *Pipeline) requeue(ctx context.Context, tx *store.Tx, in *pb.Incident) error {
	job, err := p.insertJob(ctx, tx, in)
	if err != nil {
		return err
	}
	if err := tx.ResetClaims(ctx, in.GetId()); err != nil {
		return err
	}
	return tx.Assign(ctx, in.GetId(), job)
}

type worker struct {
	river.WorkerDefaults[runArgs]
	pipeline *Pipeline
}

// Work returns an error only when the outcome could not be stored, and River then tries again.
func (w *worker) Work(ctx context.Context, job *river.Job[runArgs]) error {
	p := w.pipeline
	p.working.Store(job.ID, true)
	defer p.working.Delete(job.ID)
	switch err := p.work(ctx, job); {
	case errors.Is(err, store.ErrFenced):
		return nil
	case errors.Is(err, errUnfit):
		// Keeping the worker until the node has stopped keeps it from taking the next job.
		wait.For(ctx, firstPause)
		return river.JobSnooze(0)
	case err != nil && ctx.Err() != nil:
		return river.JobSnooze(0) // This node is stopping; the next goes on at once.
	default:
		return err
	}
}

func (*worker) NextRetry(job *river.Job[runArgs]) time.Time {
	return time.Now().Add(min(time.Duration(job.Attempt)*time.Second, time.Minute))
}
