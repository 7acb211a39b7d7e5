package store

import (
	"context"
	"database/sql"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/internal/wait"
	"github.com/patchlane/patchlane/server/internal/incident"
)

const (
	// pollInterval is how soon a watcher learns of what another process wrote.
	pollInterval = 50 * time.Millisecond
	tailLength   = 128
)

// Head is where an incident's timeline stands.
type Head struct {
	Sequence int64
	State    pb.IncidentState
	// Sandboxes counts those whose removal is not confirmed.
	Sandboxes int
}

// Settled reports whether the incident has ended and its sandboxes are gone.
func (h Head) Settled() bool { return incident.Final(h.State) && h.Sandboxes == 0 }

// Watcher follows one incident's timeline. Writers never wait for it, and all watchers of an
// incident share one read of each change.
type Watcher struct {
	store *Store
	feed  *feed
	after int64
}

// Watch starts after a sequence number. The watcher must be closed.
func (s *Store) Watch(incidentID string, after int64) *Watcher {
	return &Watcher{store: s, feed: s.feeds.join(s, incidentID), after: after}
}

// Close releases the watcher.
func (w *Watcher) Close() { w.store.feeds.leave(w.feed) }

// Next returns the events that follow the last ones it returned, without waiting. When there are
// none, the watcher has caught up with head, and changed is closed once there may be more.
func (w *Watcher) Next(ctx context.Context) (events []*pb.Event, head Head, changed <-chan struct{}, err error) {
	tail, head, changed, err := w.feed.read(ctx, w.store, w.after)
	if err != nil || head.Sequence <= w.after {
		return nil, head, changed, err
	}
	if missed := head.Sequence - w.after; missed <= int64(len(tail)) {
		events = tail[int64(len(tail))-missed:]
	} else if events, err = w.store.Events(ctx, w.feed.id, w.after, tailLength); err != nil {
		return nil, head, changed, err
	}
	w.after += int64(len(events))
	return events, head, changed, nil
}

// feed is what the watchers of one incident share.
type feed struct {
	id       string
	watchers int // Guarded by feeds.mu.

	mu      sync.Mutex // Never held during I/O, as writers take it.
	changed chan struct{}
	seen    int64

	reading sync.Mutex
	fresh   chan struct{} // The value of changed when head and tail were read.
	head    Head
	tail    []*pb.Event
}

func (f *feed) wake() {
	f.mu.Lock()
	defer f.mu.Unlock()
	close(f.changed)
	f.changed = make(chan struct{})
}

// read goes to the database after a change, and for a cursor that another node has taken further.
func (f *feed) read(ctx context.Context, s *Store, cursor int64) ([]*pb.Event, Head, <-chan struct{}, error) {
	f.reading.Lock()
	defer f.reading.Unlock()
	f.mu.Lock()
	changed := f.changed
	f.mu.Unlock()
	if f.fresh == changed && cursor <= f.head.Sequence {
		return f.tail, f.head, changed, nil
	}
	var head Head
	err := s.reader.QueryRowContext(ctx, `SELECT last_sequence, state, (SELECT count(*) FROM sandboxes WHERE incident_id = $1)
		FROM incidents WHERE id = $1`, f.id).Scan(&head.Sequence, &head.State, &head.Sandboxes)
	if errors.Is(err, sql.ErrNoRows) {
		err = UnknownIncident(f.id)
	}
	if err != nil {
		return nil, head, nil, err
	}
	from := max(f.head.Sequence, head.Sequence-tailLength)
	added, err := s.Events(ctx, f.id, from, int(head.Sequence-from))
	if err != nil {
		return nil, head, nil, err
	}
	tail := slices.Concat(f.tail, added)
	f.tail, f.head, f.fresh = tail[max(0, len(tail)-tailLength):], head, changed
	return f.tail, head, changed, nil
}

// feeds holds the incidents that are being watched.
type feeds struct {
	mu       sync.Mutex
	byID     map[string]*feed
	stopPoll context.CancelFunc
}

func (fs *feeds) join(s *Store, id string) *feed {
	fs.mu.Lock()
	defer fs.mu.Unlock()
	if len(fs.byID) == 0 {
		var ctx context.Context
		ctx, fs.stopPoll = context.WithCancel(context.Background())
		fs.byID = map[string]*feed{}
		go fs.poll(ctx, s)
	}
	if fs.byID[id] == nil {
		fs.byID[id] = &feed{id: id, changed: make(chan struct{})}
	}
	fs.byID[id].watchers++
	return fs.byID[id]
}

func (fs *feeds) leave(f *feed) {
	fs.mu.Lock()
	defer fs.mu.Unlock()
	if f.watchers--; f.watchers == 0 {
		delete(fs.byID, f.id)
	}
	if len(fs.byID) == 0 {
		fs.stopPoll()
	}
}

func (fs *feeds) wake(ids []string) {
	fs.mu.Lock()
	defer fs.mu.Unlock()
	for _, id := range ids {
		if f := fs.byID[id]; f != nil {
			f.wake()
		}
	}
}

// poll wakes the feeds whose incidents another process has changed.
func (fs *feeds) poll(ctx context.Context, s *Store) {
	for wait.For(ctx, pollInterval) {
		fs.mu.Lock()
		watched := maps.Clone(fs.byID)
		fs.mu.Unlock()
		for ids := range slices.Chunk(slices.Collect(maps.Keys(watched)), 200) {
			var args arguments
			query := `SELECT id, last_sequence FROM incidents WHERE id IN (` + args.add(anys(ids)...) + `)`
			// A failed poll is made good by the next.
			sequences, _ := collectMap[int64](ctx, s.reader, query, args...)
			for id, sequence := range sequences {
				if f := watched[id]; f != nil {
					f.wakeAt(sequence)
				}
			}
		}
	}
}

func (f *feed) wakeAt(sequence int64) {
	f.mu.Lock()
	moved := sequence != f.seen
	f.seen = sequence
	f.mu.Unlock()
	if moved {
		f.wake()
	}
}
