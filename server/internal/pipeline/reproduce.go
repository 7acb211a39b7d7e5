package pipeline

import (
	"context"
	"errors"
	"fmt"
	"sync"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/internal/text"
	"github.com/patchlane/patchlane/server/internal/engineer"
	"github.com/patchlane/patchlane/server/internal/incident"
	"github.com/patchlane/patchlane/server/internal/refusal"
	"github.com/patchlane/patchlane/server/internal/store"
	"github.com/patchlane/patchlane/server/internal/tree"
	"github.com/patchlane/patchlane/server/internal/verify"
)

// reproduce sees the bug happen and freezes how. It returns no ending when the incident can go on.
func (r *run) reproduce(ctx context.Context) (ending, error) {
	ctx, span := r.Tracer.Start(ctx, "reproduce")
	defer span.End()
	reproducer := r.in.GetFinding().GetReproducer()
	if reproducer == nil {
		return r.writeReproducer(ctx)
	}
	seen, err := r.observe(ctx, reproducer)
	if err != nil {
		return nil, err
	}
	seen.Author = r.in.GetReproduction().GetAuthor()
	if seen.GetReading() == pb.Reading_READING_RED {
		return nil, r.freeze(ctx, seen, false)
	}
	cause := pb.Cause_CAUSE_NOT_REPRODUCED
	switch {
	case seen.GetTestMissing():
		cause = pb.Cause_CAUSE_TEST_MISSING
	case seen.GetReading() == pb.Reading_READING_GREEN:
		cause = pb.Cause_CAUSE_ALREADY_GREEN
	case seen.GetReading() == pb.Reading_READING_HARNESS_FAULT:
		cause = pb.Cause_CAUSE_HARNESS_FAULT
	}
	return stop(incident.Inconclusive, cause, "The bug was not reproduced: %s", seen.GetReason()), r.checkpoint(ctx, r.keepReproduction(seen))
}

func (r *run) observe(ctx context.Context, reproducer *pb.Reproducer) (*pb.Reproduction, error) {
	if err := r.prepare(ctx, reproducer); err != nil {
		return nil, err
	}
	return verify.Reproduce(ctx, r.baselines, reproducer, r.in.GetFinding().GetCandidatePatch(), r.journal.Emit)
}

// freeze stores a red reproduction, which from here on nothing can change. written says that its
// reproducer is new to the finding.
func (r *run) freeze(ctx context.Context, seen *pb.Reproduction, written bool) error {
	if r.writtenByEngineer(seen) {
		tests, err := tree.Diff(r.subject.Tree, r.lab.Closed().Base)
		if err != nil {
			return fmt.Errorf("the reproducer cannot be a diff: %w", err)
		}
		seen.Diff = tests.GetDiff()
	}
	r.reproduction = seen
	keep := r.keepReproduction(seen)
	return r.checkpoint(ctx, func(ctx context.Context, tx *store.Tx, c *incident.Change) error {
		if written {
			c.SetReproducer(seen.GetReproducer(), seen.GetAuthor())
		}
		if err := keep(ctx, tx, c); err != nil {
			return err
		}
		return c.Move(incident.Patching, fmt.Sprintf("Reproduced, with %s frozen behind the wall", text.Count(seen.GetWallFiles(), "file")))
	})
}

// resume picks up a reproduction that an earlier owner froze.
func (r *run) resume(ctx context.Context) error {
	r.reproduction = &pb.Reproduction{}
	if err := r.Store.Message(ctx, r.in.GetId(), reproductionRecord, r.reproduction); err != nil {
		return &storeFault{err}
	}
	if err := r.prepare(ctx, r.reproduction.GetReproducer()); err != nil || !verify.TakeWall(r.lab, r.reproduction) {
		return err
	}
	r.journal.Emit(incident.Note("This release draws the wall by other rules, and freezes %s of the same base", text.Count(r.reproduction.GetWallFiles(), "file")))
	return r.checkpoint(ctx, r.keepReproduction(r.reproduction))
}

// writeReproducer asks the engineers that can write one. If none does, the incident waits for a person.
func (r *run) writeReproducer(ctx context.Context) (ending, error) {
	reason := "the finding has none, and none of its engineers can write one: name a failing test, or use the model, droid or external engineer"
	for _, name := range r.in.GetEngineers() {
		if author, ok := r.Engineers[name].(engineer.ReproducerAuthor); ok {
			err := r.askForReproducer(ctx, name, author)
			gaveUp, ok := errors.AsType[*engineer.GaveUp](err)
			if !ok {
				return nil, err
			}
			reason = name + " wrote none: " + gaveUp.Reason
		}
	}
	return func(c *incident.Change) error {
		if c.From == incident.AwaitingReproducer {
			if err := c.Move(incident.Reproducing, "No reproducer came"); err != nil {
				return err
			}
		}
		return c.Stop(incident.AwaitingReproducer, pb.Cause_CAUSE_NO_REPRODUCER, "Waiting for a reproducer: "+reason)
	}, nil
}

func (r *run) askForReproducer(ctx context.Context, name string, author engineer.ReproducerAuthor) error {
	if err := r.prepare(ctx, nil); err != nil {
		return err
	}
	task := r.task("reproducer", r.Engineers[name].Identity())
	for range r.tries() {
		if name == incident.External {
			if err := r.enter(ctx, incident.AwaitingReproducer, "Waiting for the external engineer's reproducer"); err != nil {
				return err
			}
		}
		reproducer, err := ask(ctx, r, task, author.WriteReproducer)
		if err != nil {
			return err
		}
		if err := r.enter(ctx, incident.Reproducing, "Running the reproducer that "+name+" wrote"); err != nil {
			return err
		}
		seen, err := r.observe(ctx, reproducer)
		if refusal.Is(err, refusal.KindInvalid) {
			seen = &pb.Reproduction{Reason: err.Error()}
		} else if err != nil {
			return err
		}
		if seen.GetReading() == pb.Reading_READING_RED {
			seen.Author = name
			return r.freeze(ctx, seen, true)
		}
		r.journal.Emit(incident.Note("The reproducer from %s is not red: %s", name, seen.GetReason()))
		task.Rejected = append(task.Rejected, engineer.Rejection{Feedback: seen.GetReason() + "\n" + seen.GetFailure()})
	}
	return &engineer.GaveUp{Reason: "none of its tries read red"}
}

func (r *run) prepare(ctx context.Context, reproducer *pb.Reproducer) error {
	ctx, span := r.Tracer.Start(ctx, "prepare")
	defer span.End()
	frozen, err := r.subject.frozen(reproducer)
	if err != nil {
		return err
	}
	if configured, ok := r.Targets[r.in.GetFinding().GetTarget()]; ok {
		frozen.LeftOut = sync.OnceValue(func() []string { return configured.Source.LeftOut(ctx) })
	}
	lab, err := prepareLab(ctx, r.sandboxes, frozen, r.journal.Emit)
	if err != nil {
		return err
	}
	if r.lab, err = r.withDependency(ctx, lab); err != nil {
		return err
	}
	r.baselines.Close()
	r.baselines = verify.NewBaselines(ctx, r.lab, r.Memory)
	return nil
}
