// Package life orders a sandbox's calls with its end: Destroy cuts them short, waits for them, and
// can be repeated until it has succeeded.
package life

import (
	"context"
	"errors"
	"sync"

	"github.com/patchlane/patchlane/server/internal/sandbox"
)

// Life lasts until End.
type Life struct {
	alive context.Context
	end   context.CancelFunc
	busy  sync.RWMutex
	gone  bool
}

// New begins a life.
func New() *Life {
	l := &Life{}
	l.alive, l.end = context.WithCancel(context.Background())
	return l
}

// Ended is closed by the first End.
func (l *Life) Ended() <-chan struct{} { return l.alive.Done() }

// Use returns a context that also ends with the life, and holds End back until done is called.
func (l *Life) Use(ctx context.Context) (_ context.Context, done func(), err error) {
	l.busy.RLock()
	if err = context.Cause(ctx); l.alive.Err() != nil {
		err = sandbox.ErrDestroyed
	}
	if err != nil {
		l.busy.RUnlock()
		return nil, nil, err
	}
	ctx, cancel := context.WithCancelCause(ctx)
	stop := context.AfterFunc(l.alive, func() { cancel(sandbox.ErrDestroyed) })
	return ctx, func() {
		stop()
		cancel(nil)
		l.busy.RUnlock()
	}, nil
}

// Do is Use around one function. If the context ends, its cause is the error.
func (l *Life) Do(ctx context.Context, call func(context.Context) error) error {
	ctx, done, err := l.Use(ctx)
	if err != nil {
		return err
	}
	defer done()
	if err = call(ctx); err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

// End calls remove once no call is left, unless it has succeeded before.
func (l *Life) End(remove func() error) error {
	l.end()
	l.busy.Lock()
	defer l.busy.Unlock()
	if l.gone {
		return nil
	}
	err := remove()
	l.gone = err == nil
	return err
}

// Passed is the cause with which a limit ends a command's context.
type Passed sandbox.Limit

func (p Passed) Error() string { return "passed the " + string(p) + " limit" }

// LimitOf returns the limit that ended a command's context, if one did.
func LimitOf(ctx context.Context) sandbox.Limit {
	passed, _ := errors.AsType[Passed](context.Cause(ctx))
	return sandbox.Limit(passed)
}
