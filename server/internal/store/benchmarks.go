package store

import (
	"context"
	"database/sql"
	"errors"

	"google.golang.org/protobuf/proto"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/server/internal/incident"
	"github.com/patchlane/patchlane/server/internal/refusal"
)

// Benchmark is a benchmark without its rows, and who drives it.
type Benchmark struct {
	*pb.Benchmark
	Target, Queue string
	ChalkWanted   bool
}

// Pending reports whether rows or Chalk's scores are still to come.
func (b *Benchmark) Pending() bool { return b.GetEndTime() == nil || b.ChalkWanted }

// BenchmarkRow is a finished row with its place in the plan.
type BenchmarkRow struct {
	*pb.BenchmarkRow
	Slot int
	// Arrival counts from 1, in the order in which rows finished.
	Arrival int32
}

// UnknownBenchmark refuses an id that names no benchmark.
func UnknownBenchmark(id string) error {
	return refusal.NotFound("UNKNOWN_BENCHMARK", "there is no benchmark %s", id)
}

const (
	benchmarkColumns = "target, queue, chalk_wanted, body"
	benchmarkByID    = `SELECT ` + benchmarkColumns + ` FROM benchmarks WHERE id = $1`
)

func scanBenchmark(rows *sql.Rows, into **Benchmark) error {
	b := &Benchmark{Benchmark: new(pb.Benchmark)}
	var body sql.RawBytes
	if err := rows.Scan(&b.Target, &b.Queue, &b.ChalkWanted, &body); err != nil {
		return err
	}
	*into = b
	return proto.Unmarshal(body, b.Benchmark)
}

func oneBenchmark(ctx context.Context, db querier, query, id string) (*Benchmark, error) {
	found, err := collect(ctx, db, scanBenchmark, query, id)
	if err != nil {
		return nil, err
	}
	if len(found) == 0 {
		return nil, UnknownBenchmark(id)
	}
	return found[0], nil
}

// PutBenchmark adds or replaces a benchmark.
func (tx *Tx) PutBenchmark(ctx context.Context, b *Benchmark) error {
	body, err := encode(b.Benchmark)
	if err != nil {
		return err
	}
	bit := map[bool]int{true: 1}
	return tx.exec(ctx, `INSERT INTO benchmarks (id, target, queue, chalk_wanted, pending, body) VALUES ($1, $2, $3, $4, $5, $6)
		ON CONFLICT (id) DO UPDATE SET queue = $3, chalk_wanted = $4, pending = $5, body = $6`,
		b.GetId(), b.Target, b.Queue, bit[b.ChalkWanted], bit[b.Pending()], body)
}

// StartBenchmark adds a benchmark, unless the request has started one. It returns the id of whichever it was.
func (tx *Tx) StartBenchmark(ctx context.Context, request Request, b *Benchmark) (string, error) {
	if request.ID == "" {
		return b.GetId(), tx.PutBenchmark(ctx, b)
	}
	if err := tx.exclude(ctx, "benchmark", request.Caller, request.ID); err != nil {
		return "", err
	}
	var fingerprint, id string
	err := tx.QueryRowContext(ctx, `SELECT fingerprint, benchmark_id FROM benchmark_requests WHERE caller = $1 AND request_id = $2`,
		request.Caller, request.ID).Scan(&fingerprint, &id)
	switch {
	case err == nil && fingerprint != request.Fingerprint:
		return "", reused(request, "benchmark", id)
	case !errors.Is(err, sql.ErrNoRows):
		return id, err
	}
	if err := tx.PutBenchmark(ctx, b); err != nil {
		return "", err
	}
	return b.GetId(), tx.exec(ctx, `INSERT INTO benchmark_requests (caller, request_id, fingerprint, benchmark_id) VALUES ($1, $2, $3, $4)`,
		request.Caller, request.ID, request.Fingerprint, b.GetId())
}

// Benchmark is Store.Benchmark inside a transaction.
func (tx *Tx) Benchmark(ctx context.Context, id string) (*Benchmark, error) {
	return oneBenchmark(ctx, tx, benchmarkByID, id)
}

// UpdateBenchmark locks a benchmark, lets edit change it, and saves it.
func (tx *Tx) UpdateBenchmark(ctx context.Context, id string, edit func(*Benchmark) error) error {
	b, err := oneBenchmark(ctx, tx, `UPDATE benchmarks SET pending = pending WHERE id = $1 RETURNING `+benchmarkColumns, id)
	if err == nil {
		err = edit(b)
	}
	if err != nil {
		return err
	}
	return tx.PutBenchmark(ctx, b)
}

// AddBenchmarkRow stores a finished row and counts it. A slot that has a row keeps it, and a
// benchmark that was stopped takes none.
func (s *Store) AddBenchmarkRow(ctx context.Context, id string, slot int, row *pb.BenchmarkRow) error {
	body, err := encode(row)
	if err != nil {
		return err
	}
	return s.Write(ctx, func(tx *Tx) error {
		return tx.UpdateBenchmark(ctx, id, func(b *Benchmark) error {
			if b.GetStoppedBy() != "" {
				return nil
			}
			err := tx.QueryRowContext(ctx, `INSERT INTO benchmark_rows (benchmark_id, slot, arrival, body) VALUES ($1, $2, $3, $4)
				ON CONFLICT (benchmark_id, slot) DO NOTHING RETURNING arrival`, id, slot, b.GetFinished()+1, body).Scan(&b.Finished)
			if errors.Is(err, sql.ErrNoRows) {
				return nil
			}
			if row.GetPassed() {
				b.Passed++
			}
			if row.GetState() == incident.Cancelled {
				b.Cancelled++
			}
			return err
		})
	})
}

// ReplaceBenchmarkRow saves a change to a stored row.
func (tx *Tx) ReplaceBenchmarkRow(ctx context.Context, id string, row BenchmarkRow) error {
	body, err := encode(row.BenchmarkRow)
	if err != nil {
		return err
	}
	return tx.exec(ctx, `UPDATE benchmark_rows SET body = $3 WHERE benchmark_id = $1 AND slot = $2`, id, row.Slot, body)
}

// Benchmark returns one benchmark.
func (s *Store) Benchmark(ctx context.Context, id string) (*Benchmark, error) {
	return oneBenchmark(ctx, s.reader, benchmarkByID, id)
}

// BenchmarkRows returns the rows whose Arrival is above after and at most through, by slot.
func (s *Store) BenchmarkRows(ctx context.Context, id string, after, through int32) ([]BenchmarkRow, error) {
	return collect(ctx, s.reader, func(rows *sql.Rows, row *BenchmarkRow) error {
		var body sql.RawBytes
		if err := rows.Scan(&row.Slot, &row.Arrival, &body); err != nil {
			return err
		}
		row.BenchmarkRow = new(pb.BenchmarkRow)
		return proto.Unmarshal(body, row.BenchmarkRow)
	}, `SELECT slot, arrival, body FROM benchmark_rows WHERE benchmark_id = $1 AND arrival > $2 AND arrival <= $3 ORDER BY slot`, id, after, through)
}

// Benchmarks returns up to limit that are older than the id before, newest first. An empty before
// starts at the newest, and no targets means all.
func (s *Store) Benchmarks(ctx context.Context, targets []string, before string, limit int) ([]*Benchmark, error) {
	var args arguments
	query := `SELECT ` + benchmarkColumns + ` FROM benchmarks WHERE 1 = 1`
	if len(targets) > 0 {
		query += ` AND target IN (` + args.add(anys(targets)...) + `)`
	}
	if before != "" {
		query += ` AND id < ` + args.add(before)
	}
	query += ` ORDER BY id DESC` + args.limit(limit)
	return collect(ctx, s.reader, scanBenchmark, query, args...)
}

// PendingBenchmarks returns those that a queue's nodes still have to drive.
func (s *Store) PendingBenchmarks(ctx context.Context, queue string) ([]*Benchmark, error) {
	return collect(ctx, s.reader, scanBenchmark, `SELECT `+benchmarkColumns+` FROM benchmarks WHERE pending = 1 AND queue = $1`, queue)
}
