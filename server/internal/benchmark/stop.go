package benchmark

import (
	"context"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/server/internal/incident"
	"github.com/patchlane/patchlane/server/internal/refusal"
	"github.com/patchlane/patchlane/server/internal/store"
)

var underWay = []pb.IncidentState{incident.Queued, incident.Reproducing, incident.Patching, incident.Verifying, incident.AwaitingReproducer}

// Stop ends a benchmark with the rows that it has, whether or not any process still drives it.
func (r *Runner) Stop(ctx context.Context, caller, id string) (*pb.Benchmark, error) {
	err := r.Store.Act(ctx, caller, "stop-benchmark", func(tx *store.Tx, entry *store.AuditEntry) error {
		entry.Subject = id
		return tx.UpdateBenchmark(ctx, id, func(b *store.Benchmark) error {
			if b.GetEndTime() != nil || b.GetStoppedBy() != "" {
				entry.Action = ""
			} else {
				b.StoppedBy, b.ChalkWanted = caller, false
			}
			return nil
		})
	})
	if err != nil {
		return nil, err
	}
	b, _, err := r.end(ctx, id)
	if err != nil {
		return nil, err
	}
	b.State = stateOf(b, true)
	return b.Benchmark, nil
}

// cancelRuns cancels the incidents of a stopped benchmark that are under way.
func (r *Runner) cancelRuns(ctx context.Context, b *store.Benchmark) error {
	runs, err := r.Store.List(ctx, store.Filter{BenchmarkID: b.GetId(), States: underWay}, store.Position{}, MaxRows)
	for _, run := range runs {
		_, err := r.Pipeline.Cancel(ctx, b.GetStoppedBy(), run.GetId(), "its benchmark was stopped", underWay...)
		if err != nil && !refusal.Is(err, refusal.KindPrecondition) {
			return err
		}
	}
	return err
}

// SetStates fills in where benchmarks stand, which is not stored: a process that dies writes nothing.
func (r *Runner) SetStates(ctx context.Context, benchmarks ...*store.Benchmark) error {
	worked, err := r.workedQueues(ctx)
	for _, b := range benchmarks {
		b.State = stateOf(b, worked[b.Queue])
	}
	return err
}

func stateOf(b *store.Benchmark, driven bool) pb.BenchmarkState {
	switch {
	case b.GetStoppedBy() != "":
		return pb.BenchmarkState_BENCHMARK_STATE_STOPPED
	case b.GetEndTime() != nil:
		return pb.BenchmarkState_BENCHMARK_STATE_FINISHED
	case driven:
		return pb.BenchmarkState_BENCHMARK_STATE_RUNNING
	}
	return pb.BenchmarkState_BENCHMARK_STATE_INTERRUPTED
}

func (r *Runner) workedQueues(ctx context.Context) (map[string]bool, error) {
	nodes, err := r.Store.Nodes(ctx)
	worked := map[string]bool{r.Pipeline.Queue(): true}
	for _, node := range nodes {
		worked[node.Queue] = worked[node.Queue] || !r.Store.Ended(node)
	}
	return worked, err
}
