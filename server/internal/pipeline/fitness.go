package pipeline

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/patchlane/patchlane/internal/text"
	"github.com/patchlane/patchlane/internal/wait"
	"github.com/patchlane/patchlane/server/internal/sandbox"
)

const (
	// trialBytes is room that any real run needs.
	trialBytes = 32 << 20
	// An unfit node tries again after firstPause, and then ever more seldom.
	firstPause, longestPause = time.Second, 30 * time.Second
)

// errUnfit ends a run that is to be tried again, on this node or another.
var errUnfit = errors.New("this node cannot make sandboxes")

var errNoRoom = errors.New("a trial file cannot be written in one")

// fitness says whether a node can make sandboxes. Without it, a full disk would end every queued
// incident as inconclusive in minutes.
type fitness struct {
	// fault is nil while it can.
	fault atomic.Pointer[error]
	// lost has room for one signal that fault was set.
	lost   chan struct{}
	trials singleflight.Group
	// passed is set once a trial has worked.
	passed atomic.Bool
}

// Fit reports whether this node takes work, if it has workers at all.
func (p *Pipeline) Fit() bool { return p.fitness.fault.Load() == nil }

// lostSandboxes finds out whether a run's failure, if there was one, is the node's, and then stops the
// node's work. A command has no queue to spare, and its user is waiting for the cause.
func (p *Pipeline) lostSandboxes(ctx context.Context, failure error) bool {
	if p.Private || !p.Fit() {
		return !p.Private
	}
	if !errors.Is(failure, syscall.ENOSPC) {
		failure = p.trySandbox(ctx)
	}
	if failure == nil || ctx.Err() != nil {
		return false
	}
	if p.fitness.fault.CompareAndSwap(nil, &failure) {
		p.Logger.ErrorContext(ctx, "this node cannot make sandboxes, and takes no work until it can", "cause", failure)
		p.fitness.lost <- struct{}{}
	}
	return true
}

// awaitSandboxes returns true once the node is fit again, and false if ctx is done first.
func (p *Pipeline) awaitSandboxes(ctx context.Context) bool {
	pause := firstPause
	// A trial may fit where a snapshot does not.
	if errors.Is(*p.fitness.fault.Load(), syscall.ENOSPC) && p.trySandbox(ctx) == nil {
		pause = longestPause
	}
	for ; wait.For(ctx, pause); pause = min(2*pause, longestPause) {
		if p.trySandbox(ctx) == nil {
			p.fitness.fault.Store(nil)
			p.Logger.InfoContext(ctx, "this node can make sandboxes again")
			return true
		}
	}
	return false
}

func (p *Pipeline) trySandbox(ctx context.Context) error {
	_, err, _ := p.fitness.trials.Do("", func() (any, error) {
		box, err := p.Sandboxes.Create(ctx, sandbox.Spec{Role: "trial"})
		if err != nil {
			return nil, err
		}
		result, err := box.Exec(ctx, sandbox.Command{Args: []string{"sh", "-c", fmt.Sprintf("head -c %d /dev/zero >trial", trialBytes)}})
		if err == nil && result.ExitCode != 0 {
			err = fmt.Errorf("%w: %s", errNoRoom, text.Line(string(result.Stderr), 300))
		}
		return nil, errors.Join(err, box.Destroy(context.WithoutCancel(ctx)))
	})
	// A trial that is shared ends with the context of whichever run began it.
	if errors.Is(err, context.Canceled) && ctx.Err() == nil {
		return p.trySandbox(ctx)
	}
	if err == nil {
		p.fitness.passed.Store(true)
	}
	// A trial that has never worked may lack only its own image, where the targets have theirs.
	_, ofTheMachine := errors.AsType[syscall.Errno](err)
	if !p.fitness.passed.Load() && !ofTheMachine && !errors.Is(err, sandbox.ErrUnavailable) && !errors.Is(err, errNoRoom) {
		p.report(ctx, "try a sandbox", err)
		return nil
	}
	return err
}
