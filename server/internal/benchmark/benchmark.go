// Package benchmark runs engineers over cases, through the ordinary pipeline, and scores them. All of
// a benchmark is in the store, so it outlives the call that started it and the process too.
package benchmark

import (
	"cmp"
	"context"
	"log/slog"
	"slices"
	"time"

	"github.com/google/uuid"
	"google.golang.org/protobuf/types/known/timestamppb"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/server/internal/incident"
	"github.com/patchlane/patchlane/server/internal/pipeline"
	"github.com/patchlane/patchlane/server/internal/refusal"
	"github.com/patchlane/patchlane/server/internal/scenario"
	"github.com/patchlane/patchlane/server/internal/store"
)

// MaxRows bounds a benchmark, so that GetBenchmark's answer fits in one message.
const MaxRows = 5000

const followInterval = 100 * time.Millisecond

// Options are a Runner's parts.
type Options struct {
	Store    *store.Store
	Pipeline *pipeline.Pipeline
	// CaseSets maps names to the operator's own folders of cases.
	CaseSets map[string]string
	// Judge may be nil, and then root_cause is not scored.
	Judge Judge
	// Chalk is used only for a benchmark that asks for it.
	Chalk  Evaluator
	Logger *slog.Logger
}

// Runner starts benchmarks and drives those of its pipeline's queue.
type Runner struct {
	Options
	wake chan struct{}
}

// New returns a runner that takes benchmarks at once, and works on them once Run is called.
func New(options Options) *Runner { return &Runner{Options: options, wake: make(chan struct{}, 1)} }

// Target is what a case set's findings call their project.
func Target(caseSet string) string {
	if caseSet == "" {
		return scenario.DemoTarget
	}
	return "cases-" + caseSet
}

// Catalog reads a case set as it is now. The empty name is the demo bank's.
func (r *Runner) Catalog(ctx context.Context, caseSet string) (*scenario.Catalog, error) {
	if caseSet == "" {
		return scenario.Builtin()
	}
	dir, ok := r.CaseSets[caseSet]
	if !ok {
		return nil, refusal.NotFound("UNKNOWN_CASE_SET", "no case set %q is configured", caseSet)
	}
	catalog, err := scenario.OpenFolder(ctx, Target(caseSet), dir)
	if err != nil && ctx.Err() == nil {
		return nil, refusal.Precondition("BAD_CASE_SET", "%v", err)
	}
	return catalog, err
}

// Start returns a new benchmark's id once it is durable, or that of the one which key has started.
func (r *Runner) Start(ctx context.Context, key store.Request, request *pb.RunBenchmarkRequest) (string, error) {
	bugs, err := r.plan(ctx, request)
	if err != nil {
		return "", err
	}
	id, err := uuid.NewV7()
	if err != nil {
		return "", err
	}
	runs := cmp.Or(request.GetRuns(), 1)
	b := &store.Benchmark{
		Target: Target(request.GetCaseSet()), Queue: r.Pipeline.Queue(), ChalkWanted: request.GetChalk(),
		Benchmark: &pb.Benchmark{
			Id: id.String(), CreateTime: timestamppb.Now(), Creator: key.Caller,
			CaseSet: request.GetCaseSet(), Bugs: bugs, Engineers: request.GetEngineers(),
			Runs: runs, Parallel: cmp.Or(request.GetParallel(), 1), Total: runs * int32(len(bugs)),
		},
	}
	if b.GetTotal() > MaxRows {
		return "", refusal.Invalid("TOO_MANY_ROWS", "%d variants with %d runs each pass the limit of %d rows", len(bugs), runs, MaxRows)
	}
	defer r.nudge()
	var started string
	err = r.Store.Act(ctx, key.Caller, "benchmark", func(tx *store.Tx, entry *store.AuditEntry) (err error) {
		entry.Subject, entry.Detail = b.GetId(), b.Target
		if started, err = tx.StartBenchmark(ctx, key, b); started != b.GetId() {
			entry.Action = ""
		}
		return err
	})
	return started, err
}

// plan names every variant to run, once each.
func (r *Runner) plan(ctx context.Context, request *pb.RunBenchmarkRequest) ([]*pb.Bug, error) {
	if slices.Contains(request.GetEngineers(), incident.Candidate) {
		return nil, refusal.Invalid("UNKNOWN_ENGINEER", "engineers: a benchmark has no candidate patch")
	}
	if err := r.Pipeline.CheckEngineers(request.GetEngineers()); err != nil {
		return nil, err
	}
	catalog, err := r.Catalog(ctx, request.GetCaseSet())
	if err != nil {
		return nil, err
	}
	var variants scenario.Combination
	for _, bug := range request.GetBugs() {
		v, err := catalog.Variant(bug)
		if err != nil {
			return nil, err
		}
		if slices.Contains(variants, v) {
			return nil, refusal.Invalid("REPEATED_BUG", "bugs: %s is listed twice; use runs to repeat it", v)
		}
		variants = append(variants, v)
	}
	if len(variants) == 0 {
		variants = catalog.Variants()
	}
	return variants.Scenario().GetBugs(), nil
}

// AskChalk has Chalk score a benchmark once its rows are in, in place of any earlier scores.
func (r *Runner) AskChalk(ctx context.Context, caller, id string) error {
	defer r.nudge()
	return r.Store.Act(ctx, caller, "send to chalk", func(tx *store.Tx, entry *store.AuditEntry) error {
		entry.Subject = id
		return tx.UpdateBenchmark(ctx, id, func(b *store.Benchmark) error {
			if !b.Pending() {
				b.Queue = r.Pipeline.Queue()
			}
			b.ChalkWanted = true
			return nil
		})
	})
}

// Get returns a benchmark with the rows that have finished.
func (r *Runner) Get(ctx context.Context, id string) (*store.Benchmark, error) {
	b, err := r.Store.Benchmark(ctx, id)
	if err != nil {
		return nil, err
	}
	rows, err := r.Store.BenchmarkRows(ctx, id, 0, b.GetFinished())
	if err != nil {
		return nil, err
	}
	b.Rows = bare(rows)
	return b, r.SetStates(ctx, b)
}

func bare(stored []store.BenchmarkRow) []*pb.BenchmarkRow {
	rows := make([]*pb.BenchmarkRow, len(stored))
	for i, row := range stored {
		rows[i] = row.BenchmarkRow
	}
	return rows
}

// Follow sends the benchmark, then each row, past and live, and then the benchmark as it ended. It
// takes over one whose process has gone.
func (r *Runner) Follow(ctx context.Context, id string, send func(*pb.RunBenchmarkResponse) error) error {
	for sent, first := int32(0), true; ; first = false {
		b, err := r.Store.Benchmark(ctx, id)
		if err != nil {
			return err
		}
		rows, err := r.Store.BenchmarkRows(ctx, id, sent, b.GetFinished())
		if err != nil {
			return err
		}
		// One that is followed is about to be taken over, if it was interrupted.
		sent, b.State = b.GetFinished(), stateOf(b, true)
		news := bare(rows)
		if first {
			news = slices.Insert(news, 0, nil)
		}
		if !b.Pending() {
			news = append(news, nil)
		}
		for _, row := range news {
			if err := send(&pb.RunBenchmarkResponse{Benchmark: b.Benchmark, Row: row}); err != nil {
				return err
			}
		}
		if !b.Pending() {
			return nil
		}
		if err := r.adopt(ctx, b); err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(followInterval):
		}
	}
}

// adopt moves a benchmark to this process's queue if no live node works its own.
func (r *Runner) adopt(ctx context.Context, seen *store.Benchmark) error {
	if seen.Queue == r.Pipeline.Queue() {
		return nil
	}
	worked, err := r.workedQueues(ctx)
	if err != nil || worked[seen.Queue] {
		return err
	}
	// Without its cases and engineers here, every row that is left would fail for good.
	if _, err := r.Catalog(ctx, seen.GetCaseSet()); err != nil && seen.GetEndTime() == nil {
		return err
	}
	if err := r.Pipeline.CheckEngineers(seen.GetEngineers()); err != nil && seen.GetEndTime() == nil {
		return err
	}
	defer r.nudge()
	return r.update(ctx, seen.GetId(), func(_ *store.Tx, b *store.Benchmark) error {
		if b.Queue == seen.Queue {
			b.Queue = r.Pipeline.Queue()
		}
		return nil
	})
}

func (r *Runner) update(ctx context.Context, id string, edit func(*store.Tx, *store.Benchmark) error) error {
	return r.Store.Write(ctx, func(tx *store.Tx) error {
		return tx.UpdateBenchmark(ctx, id, func(b *store.Benchmark) error { return edit(tx, b) })
	})
}
