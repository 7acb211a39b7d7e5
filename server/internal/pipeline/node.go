package pipeline

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/riverqueue/river"
	"github.com/riverqueue/river/rivertype"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/server/internal/incident"
	"github.com/patchlane/patchlane/server/internal/store"
)

const (
	beatInterval = 500 * time.Millisecond
	// expiry is how long a node's beat may stand still before its incidents move.
	expiry = 3 * time.Second
	// privateExpiry is longer: a command's incidents cannot move, only end, and someone may just
	// have suspended it for a moment.
	privateExpiry = time.Minute
)

// Run works the queue until ctx is done. It then gives the runs in progress up to drain to finish,
// hands back the rest, and returns once their sandboxes are gone.
func (p *Pipeline) Run(ctx context.Context, drain time.Duration) error {
	alive, leave := context.WithCancel(context.WithoutCancel(ctx))
	defer leave()
	beating := every(alive, beatInterval, func() { p.report(alive, "beat", p.beat(alive)) })
	peers := peerWatch{pipeline: p, seen: map[string]sighting{}}
	watching := every(ctx, beatInterval, func() { p.report(ctx, "rescue", peers.check(ctx)) })
	sweeping := every(ctx, beatInterval, func() { p.report(ctx, "remove orphaned sandboxes", p.removeOrphans(ctx)) })

	var err error
	if p.Workers > 0 {
		err = p.workUntilDone(ctx, drain)
	}
	<-ctx.Done()
	leave()
	<-beating
	<-watching
	<-sweeping
	return errors.Join(err, p.Store.Leave(context.WithoutCancel(ctx)))
}

func (p *Pipeline) workUntilDone(ctx context.Context, drain time.Duration) error {
	lasting := context.WithoutCancel(ctx)
	// Start fails only when the database does, which passes.
	for err := p.jobs.Start(lasting); err != nil; err = p.jobs.Start(lasting) {
		p.report(ctx, "start the workers", err)
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(beatInterval):
		}
	}
	_, err := p.Sandboxes.Sweep(ctx)
	p.report(ctx, "sweep sandboxes", err)
	<-ctx.Done()
	draining, cancel := context.WithTimeout(lasting, drain)
	defer cancel()
	if p.jobs.Stop(draining) == nil {
		return nil
	}
	err = p.jobs.StopAndCancel(lasting)
	p.runs.Wait()
	return err
}

// every calls fn now and after each interval, and closes its result once ctx is done.
func every(ctx context.Context, interval time.Duration, fn func()) <-chan struct{} {
	done := make(chan struct{})
	go func() {
		defer close(done)
		ticker := time.NewTicker(interval)
		defer ticker.Stop()
		for ctx.Err() == nil {
			fn()
			select {
			case <-ctx.Done():
			case <-ticker.C:
			}
		}
	}()
	return done
}

func (p *Pipeline) report(ctx context.Context, task string, err error) {
	if err != nil && ctx.Err() == nil {
		p.Logger.WarnContext(ctx, "background task failed", "task", task, "error", err)
	}
}

func (p *Pipeline) beat(ctx context.Context) error {
	if err := p.Store.Beat(ctx, p.queue, p.Address); err != nil {
		return err
	}
	queued, err := p.Store.Count(ctx, incident.Queued)
	if err == nil {
		p.queued.Store(queued)
	}
	return err
}

func (p *Pipeline) removeOrphans(ctx context.Context) error {
	orphans, err := p.Store.Orphans(ctx)
	for _, orphan := range orphans {
		removal := p.Sandboxes.Remove(ctx, orphan.ID)
		if removal == nil {
			removal = p.Store.SandboxDestroyed(ctx, orphan.IncidentID, orphan.ID)
		}
		err = errors.Join(err, removal)
	}
	return err
}

// peerWatch notices dead nodes, and moves their work.
type peerWatch struct {
	pipeline *Pipeline
	seen     map[string]sighting
}

// sighting counts the checks for which a beat has stood still. Counting checks, not time, keeps a
// node that was itself paused or cut off from blaming its peers.
type sighting struct {
	beat   int64
	checks int
}

func (w *peerWatch) check(ctx context.Context) error {
	p := w.pipeline
	// Jobs are read first: a node beats before it takes one, so an owner missing afterwards is gone.
	running, err := p.jobs.JobList(ctx, river.NewJobListParams().States(rivertype.JobStateRunning).First(10_000))
	if err != nil {
		return err
	}
	nodes, err := p.Store.Nodes(ctx)
	if err != nil {
		return err
	}
	seen := map[string]sighting{}
	for _, node := range nodes {
		now := sighting{beat: node.Beat}
		if last, ok := w.seen[node.ID]; ok && last.beat == node.Beat {
			now.checks = last.checks + 1
		}
		limit := expiry
		if node.Queue != river.QueueDefault {
			limit = privateExpiry
		}
		if node.ID == p.Store.NodeID() || time.Duration(now.checks)*beatInterval < limit {
			seen[node.ID] = now
		} else if err := p.Store.Expire(ctx, node); err != nil {
			return err
		}
	}
	w.seen = seen
	for _, job := range running.Jobs {
		if _, alive := seen[job.AttemptedBy[len(job.AttemptedBy)-1]]; !alive {
			err = errors.Join(err, p.rescue(ctx, job))
		}
	}
	return errors.Join(err, p.endStranded(ctx))
}

// rescue replaces a dead node's job. Making the old job available again would let a node that was
// only paused finish beside the new owner.
func (p *Pipeline) rescue(ctx context.Context, job *rivertype.JobRow) error {
	var args runArgs
	if err := json.Unmarshal(job.EncodedArgs, &args); err != nil {
		return err
	}
	return p.Store.Write(ctx, func(tx *store.Tx) error {
		own, err := tx.Lock(ctx, args.IncidentID)
		if err != nil {
			return err
		}
		if err := tx.DropJob(ctx, job.ID); err != nil || own.JobID != job.ID {
			return err
		}
		next, err := p.insertJobOn(ctx, tx, args.IncidentID, job.Queue, job.Priority)
		if err != nil {
			return err
		}
		return tx.Assign(ctx, args.IncidentID, next)
	})
}

// endStranded ends the incidents of a command that is gone, since no server takes its jobs.
func (p *Pipeline) endStranded(ctx context.Context) error {
	stranded, err := p.Store.Stranded(ctx, privatePrefix)
	for id, jobID := range stranded {
		err = errors.Join(err, p.Store.Write(ctx, func(tx *store.Tx) error {
			if own, err := tx.Lock(ctx, id); err != nil || own.JobID != jobID {
				return err
			}
			_, err := tx.UpdateBody(ctx, id, func(c *incident.Change) error {
				return c.Stop(incident.Inconclusive, pb.Cause_CAUSE_HARNESS_FAULT, "The command that ran this incident ended before it did")
			})
			return errors.Join(err, tx.DropJob(ctx, jobID))
		}))
	}
	return err
}
