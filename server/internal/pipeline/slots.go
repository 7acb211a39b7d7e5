package pipeline

import (
	"context"
	"strings"
	"sync"

	"golang.org/x/sync/semaphore"
)

// slots holds a node to its number of workers across its queues. River alone cannot: an incident that
// waits for an outside client keeps its job for hours, but needs a worker only while something runs.
type slots struct {
	free *semaphore.Weighted
	// admission lets one of that queue's many jobs at a time line up for its first slot, so that a crowd of
	// them is never ahead of another incident or of a client's command.
	admission *semaphore.Weighted
}

func newSlots(workers int) slots {
	return slots{free: semaphore.NewWeighted(int64(workers)), admission: semaphore.NewWeighted(1)}
}

// take waits for a job's first slot, which the caller must release. A benchmark's job gets none, since
// its own parallel setting bounds it.
func (s slots) take(ctx context.Context, queue string) (*slot, error) {
	switch {
	case strings.HasSuffix(queue, benchmarkQueue):
		return nil, nil
	case strings.HasSuffix(queue, externalQueue):
		if err := s.admission.Acquire(ctx, 1); err != nil {
			return nil, err
		}
		defer s.admission.Release(1)
	}
	mine := &slot{free: s.free, turn: semaphore.NewWeighted(1)}
	return mine, mine.hold(ctx)
}

// slot is one run's use of a worker, which it has for as long as anything holds it. A nil slot never waits.
type slot struct {
	free *semaphore.Weighted
	// turn lets one holder at a time wait for the worker.
	turn *semaphore.Weighted

	mu      sync.Mutex
	holders int
}

func (s *slot) hold(ctx context.Context) error {
	if s == nil {
		return nil
	}
	if err := s.turn.Acquire(ctx, 1); err != nil {
		return err
	}
	defer s.turn.Release(1)
	s.mu.Lock()
	defer s.mu.Unlock()
	// With no holders nobody can be releasing, so the lock keeps none waiting.
	if s.holders == 0 {
		if err := s.free.Acquire(ctx, 1); err != nil {
			return err
		}
	}
	s.holders++
	return nil
}

func (s *slot) release() {
	if s == nil {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.holders--; s.holders == 0 {
		s.free.Release(1)
	}
}

// letGo ends the stages' hold on the run's slot.
func (r *run) letGo() {
	if r.holding {
		r.slot.release()
		r.holding = false
	}
}

// holdAgain waits until the stages have the run's slot.
func (r *run) holdAgain(ctx context.Context) (err error) {
	if !r.holding {
		err = r.slot.hold(ctx)
		r.holding = err == nil
	}
	return err
}
