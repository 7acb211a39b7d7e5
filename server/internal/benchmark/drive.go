package benchmark

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/server/internal/incident"
	"github.com/patchlane/patchlane/server/internal/pipeline"
	"github.com/patchlane/patchlane/server/internal/refusal"
	"github.com/patchlane/patchlane/server/internal/scenario"
	"github.com/patchlane/patchlane/server/internal/store"
)

// scanInterval is how soon a benchmark that another node took, or one that met an outage, is picked up.
const scanInterval = time.Second

// Run drives the queue's benchmarks until ctx is done. One node of a queue should run it at a time;
// an overlap does no harm, since triggers and rows are both idempotent.
func (r *Runner) Run(ctx context.Context) error {
	var drivers sync.WaitGroup
	defer drivers.Wait()
	var driving sync.Map
	for {
		pending, err := r.Store.PendingBenchmarks(ctx, r.Pipeline.Queue())
		r.report(ctx, err)
		for _, b := range pending {
			if _, already := driving.LoadOrStore(b.GetId(), true); !already {
				drivers.Go(func() {
					defer driving.Delete(b.GetId())
					r.report(ctx, r.drive(ctx, b.GetId()))
				})
			}
		}
		select {
		case <-ctx.Done():
			return nil
		case <-r.wake:
		case <-time.After(scanInterval):
		}
	}
}

func (r *Runner) nudge() {
	select {
	case r.wake <- struct{}{}:
	default:
	}
}

func (r *Runner) report(ctx context.Context, err error) {
	if err != nil && ctx.Err() == nil {
		r.Logger.ErrorContext(ctx, "a benchmark was held up, and will go on", "error", err)
	}
}

// errStopped ends the rows of a benchmark that someone has stopped.
var errStopped = errors.New("the benchmark was stopped")

func (r *Runner) drive(ctx context.Context, id string) error {
	if err := r.runMissingRows(ctx, id); err != nil && !errors.Is(err, errStopped) {
		return err
	}
	b, rows, err := r.end(ctx, id)
	if err != nil || !b.ChalkWanted {
		return err
	}
	return r.evaluate(ctx, b.Benchmark, rows)
}

// end sums up a benchmark that will get no more rows. It can be repeated.
func (r *Runner) end(ctx context.Context, id string) (b *store.Benchmark, rows []store.BenchmarkRow, err error) {
	if b, err = r.Store.Benchmark(ctx, id); err != nil {
		return nil, nil, err
	}
	if b.GetStoppedBy() != "" {
		if err := r.cancelRuns(ctx, b); err != nil {
			return nil, nil, err
		}
	}
	if rows, err = r.Store.BenchmarkRows(ctx, id, 0, b.GetTotal()); err != nil {
		return nil, nil, err
	}
	err = r.update(ctx, id, func(_ *store.Tx, stored *store.Benchmark) error {
		if b = stored; b.GetEndTime() == nil {
			b.EndTime, b.Summary = timestamppb.Now(), summarize(bare(rows))
		}
		return nil
	})
	return b, rows, err
}

func (r *Runner) checkNotStopped(ctx context.Context, id string) error {
	b, err := r.Store.Benchmark(ctx, id)
	if err == nil && b.GetStoppedBy() != "" {
		return errStopped
	}
	return err
}

func (r *Runner) runMissingRows(ctx context.Context, id string) error {
	b, err := r.Store.Benchmark(ctx, id)
	if err != nil || b.GetFinished() == b.GetTotal() {
		return err
	}
	finished, err := r.Store.BenchmarkRows(ctx, id, 0, b.GetTotal())
	if err != nil {
		return err
	}
	done := map[int]bool{}
	for _, row := range finished {
		done[row.Slot] = true
	}
	catalog := sync.OnceValues(func() (*scenario.Catalog, error) { return r.Catalog(ctx, b.GetCaseSet()) })
	group, running := errgroup.WithContext(ctx)
	group.SetLimit(int(b.GetParallel()))
	for slot := range int(b.GetTotal()) {
		if !done[slot] && running.Err() == nil {
			group.Go(func() error { return r.runRow(running, b, slot, catalog) })
		}
	}
	return errors.Join(group.Wait(), ctx.Err())
}

func (r *Runner) runRow(ctx context.Context, b *store.Benchmark, slot int, catalog func() (*scenario.Catalog, error)) error {
	runs := int(b.GetRuns())
	row := &pb.BenchmarkRow{Bug: b.GetBugs()[slot/runs], Run: int32(slot%runs + 1)}
	truth, in, err := r.work(ctx, b, slot, row.GetBug(), catalog)
	// A full queue passes; any other refusal would only be repeated, so it is the row's result.
	if refused, ok := errors.AsType[*refusal.Error](err); ok && refused.Kind != refusal.KindExhausted && refused.Kind != refusal.KindUnavailable {
		row.Reason, row.Measurements = refused.Message, new(pb.Measurements)
	} else if err != nil {
		return err
	} else {
		record(row, in, truth)
		events, err := r.Store.Events(ctx, in.GetId(), 0, int(in.GetLastSequence()))
		if err != nil {
			return err
		}
		row.Duration = durationpb.New(workingTime(events))
	}
	score(row, r.judge(ctx, row.GetMeasurements()))
	return r.Store.AddBenchmarkRow(ctx, b.GetId(), slot, row)
}

// work raises a row's incident, or finds it again, and returns it once it has a result.
func (r *Runner) work(ctx context.Context, b *store.Benchmark, slot int, bug *pb.Bug, load func() (*scenario.Catalog, error)) (*scenario.Variant, *pb.Incident, error) {
	catalog, err := load()
	if err != nil {
		return nil, nil, err
	}
	truth, err := catalog.Variant(bug)
	if err != nil {
		return nil, nil, err
	}
	if err := r.checkNotStopped(ctx, b.GetId()); err != nil {
		return nil, nil, err
	}
	in, err := r.Pipeline.Trigger(ctx, pipeline.Request{
		// No caller's request_id has a slash. With the queue in it, a row whose command died under it
		// starts afresh, while a server's goes on after a restart.
		Caller: b.GetCreator(), ID: fmt.Sprintf("%s/%s/%d", b.GetId(), b.Queue, slot),
		Engineers: b.GetEngineers(), BenchmarkID: b.GetId(),
		Subject: func(context.Context) (*pipeline.Subject, error) {
			built, err := catalog.Build(&pb.Scenario{Bugs: []*pb.Bug{bug}})
			if err != nil {
				return nil, err
			}
			subject := &pipeline.Subject{Finding: built.Finding, Tree: built.Tree, HeldOut: built.HeldOut}
			// An incident with a scenario is open to a public demo's visitors, which users' code must not be.
			if b.GetCaseSet() == "" {
				subject.Scenario = built.Scenario
			}
			return subject, nil
		},
	})
	if err == nil { // A stop that came during the trigger did not see this incident.
		err = r.checkNotStopped(ctx, b.GetId())
	}
	if err == nil {
		in, err = r.await(ctx, in.GetId())
	}
	return truth, in, err
}

func (r *Runner) await(ctx context.Context, id string) (*pb.Incident, error) {
	watcher := r.Store.Watch(id, 0)
	defer watcher.Close()
	for {
		events, head, changed, err := watcher.Next(ctx)
		if err != nil {
			return nil, err
		}
		if incident.Final(head.State) || head.State == incident.AwaitingApproval || head.State == incident.AwaitingReproducer {
			return r.Store.Incident(ctx, id)
		}
		if len(events) == 0 {
			select {
			case <-ctx.Done():
				return nil, ctx.Err()
			case <-changed:
			}
		}
	}
}
