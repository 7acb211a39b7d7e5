package pipeline

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/internal/wait"
	"github.com/patchlane/patchlane/server/internal/incident"
	"github.com/patchlane/patchlane/server/internal/store"
)

// batchInterval is the least time between two batches, each of which syncs the disk. It is also the
// most that an event waits for its batch.
const batchInterval = 25 * time.Millisecond

// edit is one write of a run.
type edit func(ctx context.Context, tx *store.Tx, c *incident.Change) error

// journal is a run's only way to write. It keeps writes in order, under the run's epoch, and stores
// events in batches behind the work's back.
type journal struct {
	store *store.Store
	id    string
	epoch int64

	mu      sync.Mutex
	pending []edit
	// added has room for one signal that pending has grown.
	added chan struct{}
	// writing is held from taking the pending edits until they are committed.
	writing sync.Mutex
}

func newJournal(s *store.Store, id string, epoch int64) *journal {
	return &journal{store: s, id: id, epoch: epoch, added: make(chan struct{}, 1)}
}

// add queues a write that nothing has to wait for.
func (j *journal) add(e edit) {
	j.mu.Lock()
	j.pending = append(j.pending, e)
	j.mu.Unlock()
	select {
	case j.added <- struct{}{}:
	default:
	}
}

// Emit queues an event.
func (j *journal) Emit(event *pb.Event) {
	event.Time = timestamppb.Now()
	j.add(func(_ context.Context, _ *store.Tx, c *incident.Change) error {
		c.Emit(event)
		return nil
	})
}

// drain stores queued writes until ctx is done or one cannot be stored.
func (j *journal) drain(ctx context.Context) error {
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-j.added:
		}
		if _, err := j.write(ctx, (*store.Tx).UpdateBody, nil); err != nil {
			return err
		}
		wait.For(ctx, batchInterval)
	}
}

// commit stores the queued writes and then e, which sees the whole incident.
func (j *journal) commit(ctx context.Context, e edit) (*pb.Incident, error) {
	return j.write(ctx, (*store.Tx).Update, e)
}

type update func(*store.Tx, context.Context, string, func(*incident.Change) error) (*pb.Incident, error)

// write returns a *storeFault on failure, as the run can then only stop and be tried again.
func (j *journal) write(ctx context.Context, apply update, last edit) (in *pb.Incident, err error) {
	j.writing.Lock()
	defer j.writing.Unlock()
	j.mu.Lock()
	edits := slices.Clone(j.pending)
	j.mu.Unlock()
	queued := len(edits)
	if last != nil {
		edits = append(edits, last)
	}
	if len(edits) == 0 {
		return nil, nil
	}
	// The queued writes are not the caller's, so its deadline must not cost them.
	ctx = context.WithoutCancel(ctx)
	err = j.store.Write(ctx, func(tx *store.Tx) error {
		if err := tx.Fence(ctx, j.id, j.epoch); err != nil {
			return err
		}
		in, err = apply(tx, ctx, j.id, func(c *incident.Change) error {
			for _, e := range edits {
				if err := e(ctx, tx, c); err != nil {
					return err
				}
			}
			return nil
		})
		return err
	})
	if err != nil {
		return nil, &storeFault{err}
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	j.pending = slices.Delete(j.pending, 0, queued)
	return in, nil
}

// storeFault is a failure to write, or the loss of the right to.
type storeFault struct{ error }

func (f *storeFault) Unwrap() error { return f.error }

func isStoreFault(err error) bool {
	_, ok := errors.AsType[*storeFault](err)
	return ok
}
