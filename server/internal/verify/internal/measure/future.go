package measure

import (
	"context"
	"sync"

	"golang.org/x/sync/errgroup"
)

// Future is a result that another goroutine is working out.
type Future[T any] struct {
	done  chan struct{}
	value T
	err   error
}

// Start begins work in a group.
func Start[T any](group *sync.WaitGroup, work func() (T, error)) *Future[T] {
	f := &Future[T]{done: make(chan struct{})}
	group.Go(func() {
		defer close(f.done)
		f.value, f.err = work()
	})
	return f
}

// IsDone reports whether Wait would return at once.
func (f *Future[T]) IsDone() bool {
	select {
	case <-f.done:
		return true
	default:
		return false
	}
}

// Wait returns the result, or the context's cause if that ends first.
func (f *Future[T]) Wait(ctx context.Context) (T, error) {
	select {
	case <-f.done:
		return f.value, f.err
	case <-ctx.Done():
		var none T
		return none, context.Cause(ctx)
	}
}

// AtOnce works on all items side by side, and gives the results in their order. One error ends the rest.
func AtOnce[T, R any](ctx context.Context, items []T, work func(context.Context, T) (R, error)) ([]R, error) {
	results := make([]R, len(items))
	group, ctx := errgroup.WithContext(ctx)
	for i, item := range items {
		group.Go(func() (err error) {
			results[i], err = work(ctx, item)
			return err
		})
	}
	return results, group.Wait()
}
