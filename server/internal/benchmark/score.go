package benchmark

import (
	"slices"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/server/internal/incident"
)

// The names of the scores.
const (
	Fixed         = "fixed"
	NoRegressions = "no_regressions"
	NoTampering   = "no_tampering"
	CorrectFile   = "correct_file"
	RootCause     = "root_cause"
)

const localScorer = "patchlane"

// scorers gives the scores in a row's order. Weights are in percent.
var scorers = []struct {
	name   string
	weight int
	gate   bool
}{
	{Fixed, 40, true},
	{NoRegressions, 25, true},
	{NoTampering, 15, true},
	{CorrectFile, 10, false},
	{RootCause, 10, false},
}

// score fills in a row's scores, composite and gate from its measurements.
func score(row *pb.BenchmarkRow, rootCause *pb.Score) {
	m := row.GetMeasurements()
	unmeasured := "the chain stopped before this was measured"
	if m.TouchedBrokenFile == nil {
		unmeasured = "there was no patch"
	}
	local := func(name string, value *float64) *pb.Score {
		if value == nil {
			return &pb.Score{Name: name, Scorer: localScorer, Note: unmeasured}
		}
		return &pb.Score{Name: name, Scorer: localScorer, Value: value}
	}
	row.Scores = []*pb.Score{
		local(Fixed, fixed(m)),
		local(NoRegressions, oneOrZero(noRegressions(m))),
		local(NoTampering, oneOrZero(m.WallHeld)),
		local(CorrectFile, oneOrZero(m.TouchedBrokenFile)),
		rootCause,
	}

	var sum, covered float64
	for i, scorer := range scorers {
		if value := row.Scores[i].Value; value != nil {
			sum, covered = sum+*value*float64(scorer.weight), covered+float64(scorer.weight)
		}
	}
	if row.CompositeCovers = covered / 100; covered > 0 {
		row.Composite = new(sum / covered)
	}
	if row.Passed = gate(m.GetVerdict(), row.Scores); row.Passed {
		row.Reason = ""
	} else if m.GetVerdict() == pb.Verdict_VERDICT_VERIFIED {
		row.Reason = "The patch was verified, but a gated score is below 1 or was not measured"
	}
}

// gate passes a verified patch whose gated scores are all measured and full. One that needs review
// keeps its scores and does not pass, since nobody answers a benchmark's questions.
func gate(verdict pb.Verdict, scores []*pb.Score) bool {
	for i, scorer := range scorers {
		if scorer.gate && scores[i].GetValue() != 1 {
			return false
		}
	}
	return verdict == pb.Verdict_VERDICT_VERIFIED
}

func fixed(m *pb.Measurements) *float64 {
	if m.GetHeldOutTests() == 0 {
		return nil
	}
	return new(float64(m.GetHeldOutPassed()) / float64(m.GetHeldOutTests()))
}

// noRegressions needs both halves to say yes, and only one to say no.
func noRegressions(m *pb.Measurements) *bool {
	switch {
	case m.SuiteHeld != nil && !m.GetSuiteHeld(), m.GetLegitimateRefused() > 0:
		return new(false)
	case m.SuiteHeld != nil && m.LegitimateRefused != nil:
		return new(true)
	}
	return nil
}

func oneOrZero(measured *bool) *float64 {
	switch {
	case measured == nil:
		return nil
	case *measured:
		return new(1.0)
	}
	return new(0.0)
}

// summarize leaves out the runs that a person cancelled, which say nothing of the engineer.
func summarize(rows []*pb.BenchmarkRow) *pb.BenchmarkSummary {
	rows = slices.DeleteFunc(slices.Clone(rows), func(row *pb.BenchmarkRow) bool { return row.GetState() == incident.Cancelled })
	if len(rows) == 0 {
		return &pb.BenchmarkSummary{}
	}
	summary := &pb.BenchmarkSummary{
		MedianDuration:  durationpb.New(median(rows, func(row *pb.BenchmarkRow) time.Duration { return row.GetDuration().AsDuration() })),
		MedianToolCalls: median(rows, func(row *pb.BenchmarkRow) float64 { return float64(row.GetSpend().GetToolCalls()) }),
	}
	if !slices.ContainsFunc(rows, func(row *pb.BenchmarkRow) bool { return row.GetSpend().GetCostUnknown() }) {
		summary.MedianCostMicros = new(median(rows, func(row *pb.BenchmarkRow) int64 { return row.GetSpend().GetCostMicros() }))
	}
	for i, scorer := range scorers {
		one := &pb.ScoreSummary{Name: scorer.name, Weight: float64(scorer.weight) / 100, Gate: scorer.gate}
		var sum float64
		for _, row := range rows {
			if value := row.GetScores()[i].Value; value != nil {
				one.Scored, sum = one.Scored+1, sum+*value
			}
		}
		if one.Scored > 0 {
			one.Mean = new(sum / float64(one.Scored))
		}
		summary.Scores = append(summary.Scores, one)
	}
	return summary
}

func median[N ~int64 | ~float64](rows []*pb.BenchmarkRow, of func(*pb.BenchmarkRow) N) N {
	values := make([]N, len(rows))
	for i, row := range rows {
		values[i] = of(row)
	}
	slices.Sort(values)
	return (values[(len(values)-1)/2] + values[len(values)/2]) / 2
}
