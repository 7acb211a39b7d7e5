package benchmark

import (
	"cmp"
	"context"

	"google.golang.org/protobuf/types/known/timestamppb"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/internal/text"
	"github.com/patchlane/patchlane/server/internal/store"
)

const chalkScorer = "chalk"

// Evaluator has an outside service score rows from their measurements.
type Evaluator interface {
	// Evaluate returns as much as it learned, such as the ids, beside an error.
	Evaluate(ctx context.Context, benchmarkID string, rows []*pb.BenchmarkRow) (Evaluation, error)
}

// Evaluation is an Evaluator's answer.
type Evaluation struct {
	ID, RunID string
	// Scores has one map for each row, by the score's name. A missing score was not computed.
	Scores []map[string]Reading
}

// Reading is a value, or why there is none.
type Reading struct {
	Value *float64
	Error string
}

// evaluate stores Chalk's scores or, if the call fails, the cause in their place.
func (r *Runner) evaluate(ctx context.Context, b *pb.Benchmark, rows []store.BenchmarkRow) error {
	answer, err := r.Chalk.Evaluate(ctx, b.GetId(), bare(rows))
	result := &pb.ChalkEvaluation{Time: timestamppb.Now(), EvaluationId: answer.ID, RunId: answer.RunID}
	if err != nil {
		result.Error = text.Line(err.Error(), 2*maxReasonLength)
	}
	for i, row := range rows {
		if row.ChalkScores, row.ChalkPassed = nil, nil; err != nil {
			continue
		}
		applyReadings(row.BenchmarkRow, answer.Scores[i])
		switch {
		case row.ChalkPassed == nil:
		case row.GetChalkPassed() == row.GetPassed():
			result.Agreed++
		default:
			result.Disagreed++
		}
	}
	return r.update(ctx, b.GetId(), func(tx *store.Tx, stored *store.Benchmark) error {
		stored.Chalk, stored.ChalkWanted = result, false
		for _, row := range rows {
			if err := tx.ReplaceBenchmarkRow(ctx, b.GetId(), row); err != nil {
				return err
			}
		}
		return nil
	})
}

// applyReadings leaves Chalk's gate unset where a gated scorer failed, since that says nothing of the row.
func applyReadings(row *pb.BenchmarkRow, readings map[string]Reading) {
	decided := true
	for _, scorer := range scorers {
		reading, computed := readings[scorer.name]
		score := &pb.Score{Name: scorer.name, Scorer: chalkScorer, Value: reading.Value}
		if !computed {
			reading.Error = "Chalk has no scorer for this"
		}
		if reading.Value == nil {
			score.Note = text.Line(cmp.Or(reading.Error, "there was no measurement to score"), maxReasonLength)
		}
		decided = decided && (!scorer.gate || reading.Error == "")
		row.ChalkScores = append(row.ChalkScores, score)
	}
	if decided {
		row.ChalkPassed = new(gate(row.GetMeasurements().GetVerdict(), row.GetChalkScores()))
	}
}
