package pipeline

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"sync"
	"time"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/internal/wait"
	"github.com/patchlane/patchlane/server/internal/engineer"
	"github.com/patchlane/patchlane/server/internal/incident"
	"github.com/patchlane/patchlane/server/internal/store"
)

// meterInterval bounds the engineer's time that a crash can leave uncounted.
const meterInterval = 5 * time.Second

// ask has an engineer do a task, and counts the time in the incident's spend. An outside client mostly
// keeps the run waiting, so its time is not counted and the run's worker is free for others meanwhile.
func ask[T any](ctx context.Context, r *run, task *engineer.Task, work func(context.Context, *engineer.Task) (T, error)) (T, error) {
	log := task.Log.(*engineerLog)
	if log.outside {
		r.letGo()
		result, err := work(ctx, task)
		return result, cmp.Or(r.holdAgain(ctx), err)
	}
	log.elapsed()
	count := func() { log.add(spend(&pb.Spend{Milliseconds: log.elapsed()})) }
	metering, stop := context.WithCancel(ctx)
	defer count()
	defer stop()
	go func() {
		for wait.For(metering, meterInterval) {
			count()
		}
	}()
	return work(ctx, task)
}

// engineerLog is an engineer's line to the journal.
type engineerLog struct {
	*journal
	role    string
	outside bool

	clock   sync.Mutex
	counted time.Time
}

// elapsed returns the milliseconds since it was last called.
func (l *engineerLog) elapsed() int64 {
	l.clock.Lock()
	defer l.clock.Unlock()
	since := l.counted
	if l.counted = time.Now(); l.outside {
		return 0
	}
	return l.counted.Sub(since).Milliseconds()
}

func spend(deltas ...*pb.Spend) edit {
	return func(_ context.Context, _ *store.Tx, c *incident.Change) error {
		for _, delta := range deltas {
			c.AddSpend(delta)
		}
		return nil
	}
}

func (l *engineerLog) Spend(ctx context.Context, delta *pb.Spend) (*pb.Spend, error) {
	in, err := l.write(ctx, (*store.Tx).UpdateBody, spend(delta, &pb.Spend{Milliseconds: l.elapsed()}))
	return in.GetSpend(), err
}

// Keep numbers a record by its place on the timeline, so that a later one of the same name keeps both.
func (l *engineerLog) Keep(ctx context.Context, name string, content []byte) error {
	_, err := l.write(ctx, (*store.Tx).UpdateBody, func(ctx context.Context, tx *store.Tx, c *incident.Change) error {
		return tx.PutRecord(ctx, l.id, fmt.Sprintf("%s%05d-%s-%s", promptRecords, c.Incident.GetLastSequence(), l.role, path.Base(name)), content)
	})
	return err
}
