package benchmark

import (
	"bytes"
	"cmp"
	"encoding/csv"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/patchlane/patchlane/cmd/patchlane/internal/cli"
	"github.com/patchlane/patchlane/cmd/patchlane/internal/screen"
	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/internal/text"
	"github.com/patchlane/patchlane/internal/wording"
)

func printBenchmark(cmd *cobra.Command, s *cli.Session, id string) error {
	response, err := s.GetBenchmark(cmd.Context(), &pb.GetBenchmarkRequest{BenchmarkId: id})
	if err != nil {
		return err
	}
	b, path := response.Benchmark, cli.Setting(cmd, "csv", "")
	if path == "-" {
		return csv.NewWriter(cmd.OutOrStdout()).WriteAll(benchmarkRecords(b))
	}
	if err := cli.PrintResult(cmd, b, func(out *screen.Screen) { showBenchmark(out, b) }); err != nil || path == "" {
		return err
	}
	var file bytes.Buffer
	if err := csv.NewWriter(&file).WriteAll(benchmarkRecords(b)); err != nil {
		return err
	}
	return cli.WriteOutput(cmd, path, file.Bytes())
}

func bugName(bug *pb.Bug) string { return bug.GetCaseId() + "/" + bug.GetVariantId() }

func benchmarkSubject(b *pb.Benchmark) string {
	return fmt.Sprintf("%s of %s, %s each, by %s", text.Count(len(b.Bugs), "variant"), cmp.Or(b.CaseSet, "the demo bank"),
		text.Count(b.Runs, "run"), cmp.Or(strings.Join(b.Engineers, ", "), "the default engineers"))
}

func rowResult(row *pb.BenchmarkRow) screen.Span {
	switch {
	case row.Passed:
		return screen.Good.Of("passed")
	case row.State == pb.IncidentState_INCIDENT_STATE_INCONCLUSIVE, row.State == pb.IncidentState_INCIDENT_STATE_CANCELLED:
		return screen.State(row.State)
	}
	return screen.Bad.Of("failed")
}

// scoreCell never shows a score that was not measured as a number.
func scoreCell(value *float64) screen.Span {
	if value == nil {
		return screen.Faint.Of("-")
	}
	return screen.Plain.Ofs("%.2f", *value)
}

func showBenchmark(out *screen.Screen, b *pb.Benchmark) {
	out.Heading("Benchmark "+b.Id, screen.Faint.Of("  "+benchmarkSubject(b)))
	header := []string{"VARIANT", "RUN", "GATE", "FIXED", "REGR", "TAMPER", "FILE", "CAUSE", "COMPOSITE", "TIME", "ENGINEER"}
	if b.Chalk != nil {
		header = append(header, "CHALK'S GATE", "CHALK'S SCORES")
	}
	var rows, failures [][]screen.Span
	for _, row := range b.Rows {
		name, run := screen.Plain.Of(bugName(row.Bug)), screen.Plain.Ofs("%d", row.Run)
		cells := []screen.Span{name, run, rowResult(row)}
		for _, score := range row.Scores {
			cells = append(cells, scoreCell(score.Value))
		}
		composite := scoreCell(row.Composite)
		if row.Composite != nil {
			composite.Text += fmt.Sprintf(" of %.0f%%", 100*row.CompositeCovers)
		}
		cells = append(cells, composite, screen.Plain.Of(screen.Duration(row.Duration.AsDuration())), screen.Plain.Of(row.Engineer))
		rows = append(rows, append(cells, chalkCells(row)...))
		if !row.Passed {
			failures = append(failures, []screen.Span{name, run, screen.Plain.Of(row.Reason)})
		}
	}
	out.Table(header, rows)
	out.Line(screen.Faint.Of("A dash is not scored. A composite gives the share of the weight that it covers."))
	if len(failures) > 0 {
		out.Heading("Did not pass")
		out.Table(nil, failures)
	}
	showBenchmarkSummary(out, b)
}

func chalkCells(row *pb.BenchmarkRow) []screen.Span {
	gate, failure := screen.Faint.Of("-"), ""
	if row.ChalkPassed != nil {
		gate = map[bool]screen.Span{true: screen.Good.Of("passed"), false: screen.Bad.Of("failed")}[*row.ChalkPassed]
	}
	var scores []string
	for _, score := range row.ChalkScores {
		if scores = append(scores, scoreCell(score.Value).Text); row.ChalkPassed == nil {
			failure = cmp.Or(failure, score.Note)
		}
	}
	if scores == nil {
		return nil
	}
	return []screen.Span{gate, screen.Plain.Of(strings.Join(append(scores, failure), " "))}
}

func showBenchmarkSummary(out *screen.Screen, b *pb.Benchmark) {
	summary := b.Summary
	scored := b.Finished - b.Cancelled
	if summary == nil || scored == 0 {
		out.Heading(fmt.Sprintf("%d of %d runs have finished, and %d passed", b.Finished, b.Total, b.Passed), screen.Faint.Of("  "+wording.Of(b.State)))
		return
	}
	out.Heading(fmt.Sprintf("%d of %s passed (%.0f%%)", b.Passed, text.Count(scored, "run"), 100*float64(b.Passed)/float64(scored)),
		screen.Faint.Of(" in "+screen.Duration(b.EndTime.AsTime().Sub(b.CreateTime.AsTime()))))
	if b.Cancelled > 0 {
		out.Linef("That leaves out %s.", text.Count(b.Cancelled, "cancelled run"))
	}
	if b.StoppedBy != "" {
		out.Linef("%s stopped it with %s to go.", b.StoppedBy, text.Count(b.Total-b.Finished, "run"))
	}
	var rows [][]screen.Span
	for i, score := range summary.Scores {
		weight := fmt.Sprintf("%.0f%%", 100*score.Weight)
		if score.Gate {
			weight += ", gate"
		}
		first := b.Rows[0].Scores[i]
		by := screen.Plain.Of(first.Scorer)
		if score.Scored == 0 {
			by = screen.Faint.Of("not scored: " + first.Note)
		}
		rows = append(rows, []screen.Span{
			screen.Plain.Of(score.Name), screen.Plain.Of(weight), scoreCell(score.Mean), screen.Plain.Ofs("%d of %d", score.Scored, scored), by,
		})
	}
	out.Table([]string{"SCORE", "WEIGHT", "MEAN", "OVER", "SCORED BY"}, rows)
	spend := "unknown"
	if summary.MedianCostMicros != nil {
		spend = fmt.Sprintf("$%.4f", float64(*summary.MedianCostMicros)/1e6)
	}
	out.Linef("\nMedians: time %s, tool calls %g, spend %s", screen.Duration(summary.MedianDuration.AsDuration()), summary.MedianToolCalls, spend)
	switch chalk := b.Chalk; {
	case chalk.GetError() != "":
		out.Line(screen.Warn.Of("Chalk gave no scores: " + chalk.Error))
	case chalk != nil:
		out.Linef("Chalk's gate agrees with ours on %d of %d rows, and differs on %d (evaluation %s, run %s)",
			chalk.Agreed, b.Finished, chalk.Disagreed, chalk.EvaluationId, chalk.RunId)
	}
}
