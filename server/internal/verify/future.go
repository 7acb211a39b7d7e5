package verify

import (
	"context"
	"sync"
)

// future is a result that another goroutine is working out.
type future[T any] struct {
	done  chan struct{}
	value T
	err   error
}

func start[T any](group *sync.WaitGroup, work func() (T, error)) *future[T] {
	f := &future[T]{done: make(chan struct{})}
	group.Go(func() {
		defer close(f.done)
		f.value, f.err = work()
	})
	return f
}

func (f *future[T]) wait(ctx context.Context) (T, error) {
	select {
	case <-f.done:
		return f.value, f.err
	case <-ctx.Done():
		var none T
		return none, context.Cause(ctx)
	}
}
