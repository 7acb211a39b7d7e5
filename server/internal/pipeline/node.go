package pipeline

import (
	"context"
	"errors"
	"time"

	"github.com/patchlane/patchlane/internal/wait"
	"github.com/patchlane/patchlane/server/internal/refusal"
)

const beatInterval = 500 * time.Millisecond

// Run works the queue until ctx is done. It then gives the runs in progress up to drain to finish,
// hands back the rest, and returns once their sandboxes are gone.
func (p *Pipeline) Run(ctx context.Context, drain time.Duration) error {
	alive, leave := context.WithCancel(context.WithoutCancel(ctx))
	defer leave()
	beating := every(alive, beatInterval, func() { p.report(alive, "beat", p.beat(alive)) })
	peers := peerWatch{pipeline: p}
	watching := every(ctx, beatInterval, func() { p.report(ctx, "rescue", peers.check(ctx)) })
	sweeping := every(ctx, beatInterval, func() { p.report(ctx, "remove orphaned sandboxes", p.removeOrphans(ctx)) })

	var err error
	if p.Workers > 0 {
		err = p.workUntilDone(ctx, drain)
	}
	<-ctx.Done()
	leave()
	<-beating
	<-watching
	<-sweeping
	return errors.Join(err, p.Store.Leave(context.WithoutCancel(ctx)))
}

// workUntilDone takes no work for as long as the node cannot make sandboxes.
func (p *Pipeline) workUntilDone(ctx context.Context, drain time.Duration) error {
	lasting := context.WithoutCancel(ctx)
	for {
		// Start fails only when the database does, which passes.
		for err := p.jobs.Start(lasting); err != nil; err = p.jobs.Start(lasting) {
			p.report(ctx, "start the workers", err)
			if !wait.For(ctx, beatInterval) {
				return nil
			}
		}
		_, err := p.Sandboxes.Sweep(ctx)
		p.report(ctx, "sweep sandboxes", err)
		p.lostSandboxes(ctx, nil)
		select {
		case <-ctx.Done():
			return p.drain(lasting, drain)
		case <-p.fitness.lost:
		}
		if err := p.jobs.StopAndCancel(lasting); err != nil || !p.awaitSandboxes(ctx) {
			return err
		}
	}
}

func (p *Pipeline) drain(lasting context.Context, drain time.Duration) error {
	draining, cancel := context.WithTimeout(lasting, drain)
	defer cancel()
	if p.jobs.Stop(draining) == nil {
		return nil
	}
	return p.jobs.StopAndCancel(lasting)
}

// every calls fn now and after each interval, and closes its result once ctx is done.
func every(ctx context.Context, interval time.Duration, fn func()) <-chan struct{} {
	done := make(chan struct{})
	go func() {
		defer close(done)
		ticker := time.NewTicker(interval)
		defer ticker.Stop()
		for ctx.Err() == nil {
			fn()
			select {
			case <-ctx.Done():
			case <-ticker.C:
			}
		}
	}()
	return done
}

func (p *Pipeline) report(ctx context.Context, task string, err error) {
	if err != nil && ctx.Err() == nil {
		p.Logger.WarnContext(ctx, "background task failed", "task", task, "error", err)
	}
}

func (p *Pipeline) beat(ctx context.Context) error {
	if err := p.Store.Beat(ctx, p.queue, p.Address); err != nil {
		return err
	}
	queued, err := p.Store.Queued(ctx)
	if err == nil {
		p.queued.set(queued)
	}
	return err
}

func (p *Pipeline) removeOrphans(ctx context.Context) error {
	orphans, err := p.Store.Orphans(ctx)
	for _, orphan := range orphans {
		removal := p.Sandboxes.Remove(ctx, orphan.ID)
		if removal == nil {
			removal = p.Store.SandboxDestroyed(ctx, orphan.IncidentID, orphan.ID)
		}
		if !refusal.Is(removal, refusal.KindNotFound) { // Its incident may just have been deleted.
			err = errors.Join(err, removal)
		}
	}
	return err
}
