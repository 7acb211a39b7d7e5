package pipeline

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/riverqueue/river"
	"github.com/riverqueue/river/rivertype"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/server/internal/incident"
	"github.com/patchlane/patchlane/server/internal/refusal"
	"github.com/patchlane/patchlane/server/internal/store"
)

const (
	// expiry is how long a node's beat may stand still before its incidents move.
	expiry = 3 * time.Second
	// privateExpiry is longer: a command's incidents cannot move, only end, and someone may just
	// have suspended it for a moment.
	privateExpiry = time.Minute
	// otherJobTime is longer than any job takes that is not a run, such as a delivery.
	otherJobTime = 15 * time.Minute
)

// peerWatch notices work that nobody is doing, and moves it.
type peerWatch struct {
	pipeline *Pipeline
	// last and now count the checks in a row that saw something. Counting checks, not time, keeps a
	// node that was itself paused or cut off from blaming its peers.
	last, now map[string]int
}

// standing notes that this check saw something, and returns for how long checks have.
func (w *peerWatch) standing(what ...any) time.Duration {
	key := fmt.Sprintln(what...)
	w.now[key] = w.last[key] + 1
	return time.Duration(w.last[key]) * beatInterval
}

func (w *peerWatch) check(ctx context.Context) error {
	p, self := w.pipeline, w.pipeline.Store.NodeID()
	w.last, w.now = w.now, map[string]int{}
	// Jobs are read first: a node beats before it takes one, so an owner missing afterwards is gone.
	running, err := p.jobs.JobList(ctx, river.NewJobListParams().States(rivertype.JobStateRunning).First(10_000))
	if err != nil {
		return err
	}
	nodes, err := p.Store.Nodes(ctx)
	if err != nil {
		return err
	}
	alive := map[string]bool{self: true}
	for _, node := range nodes {
		limit := expiry
		if node.Queue != river.QueueDefault {
			limit = privateExpiry
		}
		if node.ID == self || (w.standing(node.ID, node.Beat) < limit && !p.Store.Ended(node)) {
			alive[node.ID] = true
		} else if err := p.Store.Expire(ctx, node); err != nil {
			return err
		}
	}
	for _, job := range running.Jobs {
		owner := store.JobOwner(job)
		if job.Kind != (runArgs{}).Kind() {
			if !alive[owner] || w.standing(job.ID, job.Attempt) >= otherJobTime {
				err = errors.Join(err, p.Store.ReleaseJob(ctx, job))
			}
			continue
		}
		// One of our own jobs stays running if the database was down when it started or ended.
		_, working := p.working.Load(job.ID)
		if !alive[owner] || (owner == self && !working && w.standing(job.ID, job.Attempt) >= expiry) {
			err = errors.Join(err, p.rescue(ctx, job))
		}
	}
	return errors.Join(err, p.endStranded(ctx))
}

// rescue replaces a job that nobody runs. Making the old job available again would let a node that was
// only paused finish beside the new owner.
func (p *Pipeline) rescue(ctx context.Context, job *rivertype.JobRow) error {
	var args runArgs
	if err := json.Unmarshal(job.EncodedArgs, &args); err != nil {
		return err
	}
	return p.Store.Write(ctx, func(tx *store.Tx) error {
		own, err := tx.Lock(ctx, args.IncidentID)
		if err != nil && !refusal.Is(err, refusal.KindNotFound) { // A deleted incident's job is only dropped.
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
			if err != nil {
				return err
			}
			return tx.DropJob(ctx, jobID)
		}))
	}
	return err
}
