package pipeline

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"sync"
	"time"

	"github.com/riverqueue/river"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/internal/wording"
	"github.com/patchlane/patchlane/server/internal/incident"
	"github.com/patchlane/patchlane/server/internal/refusal"
	"github.com/patchlane/patchlane/server/internal/store"
	"github.com/patchlane/patchlane/server/internal/target"
	"github.com/patchlane/patchlane/server/internal/verify"
)

const (
	// maxClaims ends an incident that keeps killing its node, or can never be stored.
	maxClaims = 20
	// fenceInterval is how soon a run notices that it was cancelled or has moved.
	fenceInterval = 200 * time.Millisecond
)

// run is one node's work on one incident.
type run struct {
	*Pipeline
	journal   *journal
	sandboxes *watchedProvider
	slot      *slot
	// holding says that the stages hold the slot, as they do unless they wait for an outside client.
	holding bool
	// in is the incident as of this run's last checkpoint.
	in        *pb.Incident
	subject   *Subject
	lab       *target.Lab
	baselines *verify.Baselines
	// reproduction keeps the raw output that the incident's copy lacks.
	reproduction *pb.Reproduction
}

// ending is the last change of a run. It is made once the sandboxes are gone.
type ending func(*incident.Change) error

func stop(state pb.IncidentState, cause pb.Cause, format string, args ...any) ending {
	return func(c *incident.Change) error { return c.Stop(state, cause, fmt.Sprintf(format, args...)) }
}

// work carries an incident on until it ends, waits for a person, or is no longer this run's.
func (p *Pipeline) work(ctx context.Context, job *river.Job[runArgs]) error {
	slot, err := p.slots.take(ctx, job.Queue)
	if err != nil {
		return err
	}
	r := &run{Pipeline: p, slot: slot, holding: true}
	defer r.letGo()
	if !p.Fit() {
		return errUnfit
	}
	id := job.Args.IncidentID
	own, err := p.Store.Claim(ctx, id, job.ID)
	if err != nil {
		return err
	}
	ctx, span := p.Tracer.Start(ctx, "incident", trace.WithAttributes(attribute.String("incident.id", id)))
	defer span.End()
	r.journal = newJournal(p.Store, id, own.Epoch)
	r.sandboxes = &watchedProvider{Provider: p.Sandboxes, journal: r.journal, slot: slot, storm: p.storm, live: map[string]*watchedSandbox{}}

	end, err := r.supervise(ctx, own)
	p.report(ctx, "destroy sandboxes", r.sandboxes.destroyAll(ctx))
	switch {
	case isStoreFault(err):
		return errors.Join(err, r.release(ctx, false))
	case err != nil && ctx.Err() != nil:
		return errors.Join(err, r.release(ctx, true))
	case refusal.Is(err, refusal.KindInvalid):
		end = stop(incident.Inconclusive, pb.Cause_CAUSE_BAD_INPUT, "%v", err)
	case (err != nil || r.in.GetReproduction().GetReading() == pb.Reading_READING_HARNESS_FAULT) && own.Claims < maxClaims && p.lostSandboxes(ctx, err):
		return errors.Join(errUnfit, r.release(ctx, false))
	case err != nil:
		end = stop(incident.Inconclusive, pb.Cause_CAUSE_HARNESS_FAULT, "Harness fault: %v", err)
	}
	in, err := r.journal.commit(ctx, func(_ context.Context, _ *store.Tx, c *incident.Change) error {
		c.Idle = true
		return end(c)
	})
	if err == nil {
		p.Logger.InfoContext(ctx, "run ended", "incident", id, "state", incident.StateName(in.GetState()), "cause", wording.Of(in.GetOutcome().GetCause()))
	}
	return err
}

// release lets go of an incident that is to be tried again. A node that stops on purpose does not
// count against it.
func (r *run) release(ctx context.Context, onPurpose bool) error {
	_, err := r.journal.commit(ctx, func(ctx context.Context, tx *store.Tx, _ *incident.Change) error {
		if onPurpose {
			return tx.ResetClaims(ctx, r.journal.id)
		}
		return nil
	})
	return err
}

// supervise runs the stages, and interrupts them when the run can no longer write. Whatever an
// interrupted stage returns is dropped, so that an interruption never becomes a verdict.
func (r *run) supervise(ctx context.Context, own store.Ownership) (end ending, err error) {
	ctx, interrupt := context.WithCancelCause(ctx)
	var background sync.WaitGroup
	background.Go(func() {
		if err := r.journal.drain(ctx); err != nil {
			interrupt(err)
		}
	})
	background.Go(func() {
		<-every(ctx, fenceInterval, func() {
			if epoch, err := r.Store.Epoch(ctx, r.journal.id); err == nil && epoch != own.Epoch {
				interrupt(&storeFault{store.ErrFenced})
			}
		})
	})
	defer func() {
		if panicked := recover(); panicked != nil {
			r.Logger.Error("run panicked", "incident", r.journal.id, "panic", panicked, "stack", string(debug.Stack()))
			err = fmt.Errorf("internal error: %v", panicked)
		}
		if ctx.Err() != nil {
			end, err = nil, context.Cause(ctx)
		}
		interrupt(nil)
		background.Wait()
	}()
	if own.Claims > maxClaims {
		return nil, fmt.Errorf("the same stage was interrupted %d times", maxClaims)
	}
	return r.stages(ctx)
}

// stages skips those that an earlier owner finished.
func (r *run) stages(ctx context.Context) (end ending, err error) {
	defer func() { r.baselines.Close() }()
	r.in, err = r.journal.commit(ctx, func(_ context.Context, _ *store.Tx, c *incident.Change) error {
		if c.From == incident.Queued {
			return c.Move(incident.Reproducing, "Reproducing on an isolated copy")
		}
		c.Emit(&pb.Event{
			Summary: fmt.Sprintf("Resuming from %s after an interruption", incident.StateName(c.From)), Detail: &pb.Event_Resumed{Resumed: &pb.Resumed{}},
		})
		return nil
	})
	if err != nil {
		return nil, err
	}
	if r.subject, err = r.storedSubject(ctx, r.in); err != nil {
		return nil, &storeFault{err}
	}
	if r.in.GetReproduction().GetReading() == pb.Reading_READING_RED {
		err = r.resume(ctx)
	} else {
		end, err = r.reproduce(ctx)
	}
	if end != nil || err != nil {
		return end, err
	}
	return r.repair(ctx)
}

// checkpoint stores a finished step, unless the run was interrupted while it ran.
func (r *run) checkpoint(ctx context.Context, e edit) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	in, err := r.journal.commit(ctx, func(ctx context.Context, tx *store.Tx, c *incident.Change) error {
		if err := e(ctx, tx, c); err != nil {
			return err
		}
		return tx.ResetClaims(ctx, c.Incident.GetId())
	})
	if err == nil {
		r.in = in
	}
	return err
}

// change is checkpoint for a step that only edits the incident.
func (r *run) change(ctx context.Context, fn func(*incident.Change) error) error {
	return r.checkpoint(ctx, func(_ context.Context, _ *store.Tx, c *incident.Change) error { return fn(c) })
}

// enter moves to a state, unless the incident is in it.
func (r *run) enter(ctx context.Context, state pb.IncidentState, summary string) error {
	if r.in.GetState() == state {
		return nil
	}
	return r.change(ctx, func(c *incident.Change) error { return c.Move(state, summary) })
}
