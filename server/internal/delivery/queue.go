package delivery

import (
	"context"
	"errors"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/riverqueue/river"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/internal/wait"
	"github.com/patchlane/patchlane/server/internal/delivery/retry"
	"github.com/patchlane/patchlane/server/internal/store"
)

const (
	queueName   = "delivery"
	attemptTime = 10 * time.Minute
	// laneTime is how long a job waits for its lane before it makes room for another lane's.
	laneTime = 5 * time.Second
)

// waits are the pauses between attempts: quick ones for a restart, then about three days in all,
// as Standard Webhooks advises.
var waits = []time.Duration{
	time.Second, 5 * time.Second, 30 * time.Second, 5 * time.Minute, 30 * time.Minute,
	2 * time.Hour, 5 * time.Hour, 10 * time.Hour, 14 * time.Hour, 20 * time.Hour, 24 * time.Hour,
}

// sendArgs is the job that sends one parcel. A retry by hand changes Forgiven, and so replaces the job.
type sendArgs struct {
	ID       string `json:"id"`
	Lane     string `json:"lane"`
	Forgiven int32  `json:"forgiven"`
}

func (sendArgs) Kind() string { return "send" }

// enqueue gives each parcel a job, unless it has one.
func enqueue(ctx context.Context, tx *store.Tx, s *store.Store, parcels ...store.Parcel) error {
	jobs, err := river.NewClient(s.Driver(), &river.Config{})
	for _, p := range parcels {
		if err == nil {
			_, err = jobs.InsertTx(ctx, tx.Tx, sendArgs{p.ID, p.Lane, p.Forgiven}, &river.InsertOpts{
				Queue: queueName, ScheduledAt: p.Due, UniqueOpts: river.UniqueOpts{ByArgs: true},
			})
		}
	}
	return err
}

// Run sends deliveries until ctx is done. Any number of nodes may run it on one database.
func (o *Outbox) Run(ctx context.Context) error {
	config := o.Store.QueueConfig(queueName, o.QueueLogger)
	config.PollOnly, config.Queues = true, map[string]river.QueueConfig{queueName: {MaxWorkers: 200}}
	river.AddWorker(config.Workers, &sender{outbox: o})
	jobs, err := river.NewClient(o.Store.Driver(), config)
	if err != nil {
		return err
	}
	lasting := context.WithoutCancel(ctx)
	// These fail only when the database does, which passes.
	for delay := time.Duration(0); wait.For(ctx, delay); delay = time.Second {
		if err = o.adopt(ctx); err == nil {
			err = jobs.Start(lasting)
		}
		if err == nil {
			break
		}
		o.Logger.Warn("the outbox cannot use the database", "error", err)
	}
	<-ctx.Done()
	return jobs.StopAndCancel(lasting)
}

// adopt queues the pending parcels that have no job, as in a database of schema 3 or 4.
func (o *Outbox) adopt(ctx context.Context) error {
	return o.Store.Write(ctx, func(tx *store.Tx) error {
		parcels, err := tx.PendingParcels(ctx)
		if err != nil {
			return err
		}
		return enqueue(ctx, tx, o.Store, parcels...)
	})
}

type sender struct {
	river.WorkerDefaults[sendArgs]
	outbox *Outbox
	// lanes holds a channel for each receiver, which is full while a parcel goes to it.
	lanes sync.Map
}

// Work returns an error of its own only when the database fails.
func (s *sender) Work(ctx context.Context, job *river.Job[sendArgs]) error {
	stored, _ := s.lanes.LoadOrStore(job.Args.Lane, make(chan struct{}, 1))
	lane := stored.(chan struct{})
	select {
	case lane <- struct{}{}:
		defer func() { <-lane }()
	case <-time.After(laneTime):
		return river.JobSnooze(laneTime)
	case <-ctx.Done():
		return river.JobSnooze(0)
	}
	lasting := context.WithoutCancel(ctx)
	p, err := s.outbox.Store.AttemptParcel(lasting, job.Args.ID, job.Args.Forgiven)
	if p == nil {
		return err
	}
	limited, cancel := context.WithTimeout(ctx, attemptTime)
	defer cancel()
	result, failure := s.outbox.send(limited, p)
	state, pause := next(p, failure)
	if failure != nil && ctx.Err() != nil {
		state, pause, failure = pending, 0, errors.New("the server stopped during the attempt")
	}
	if err := s.outbox.settle(lasting, p, outcome{state, pause, result, failure}); err != nil || state != pending {
		return err
	}
	return river.JobSnooze(pause)
}

// next decides what becomes of a parcel after an attempt.
func next(p *store.Parcel, failure error) (state pb.DeliveryState, pause time.Duration) {
	tried := int(p.Attempts - p.Forgiven)
	if failure == nil {
		return delivered, 0
	}
	if errors.As(failure, &retry.Never{}) || tried > len(waits) {
		return failed, 0
	}
	later, _ := errors.AsType[retry.Later](failure)
	pause = waits[tried-1]
	return pending, max(pause+rand.N(pause/10), min(later.Wait, 24*time.Hour))
}
