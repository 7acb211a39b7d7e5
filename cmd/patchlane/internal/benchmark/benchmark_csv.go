package benchmark

import (
	"fmt"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/patchlane/patchlane/cmd/patchlane/internal/cli"
	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/internal/text"
	"github.com/patchlane/patchlane/internal/wording"
)

var scoreNames = []string{"fixed", "no_regressions", "no_tampering", "correct_file", "root_cause"}

func addCSVFlag(cmd *cobra.Command) {
	cmd.Flags().String("csv", "", "also write the rows to this `FILE`, or to standard output alone for -")
}

func checkCSVFlag(cmd *cobra.Command) error {
	switch path := cli.Setting(cmd, "csv", ""); {
	case path == "-" && cli.WantsJSON(cmd):
		return cli.UsageErrorf("--csv - and --json both want standard output")
	case path != "" && path != "-":
		return cli.CheckOutput(path)
	}
	return nil
}

// benchmarkRecords leaves a cell empty where there is no value.
func benchmarkRecords(b *pb.Benchmark) [][]string {
	header := []string{"case", "variant", "run", "passed", "state", "engineer", "composite", "composite_covers", "seconds", "tool_calls", "cost_usd", "incident_id", "reason"}
	for _, name := range scoreNames {
		header = append(header, name, name+"_scorer", "chalk_"+name)
	}
	records := [][]string{append(header, "chalk_passed", "chalk_error")}
	number := func(value *float64) string {
		if value == nil {
			return ""
		}
		return strconv.FormatFloat(*value, 'f', -1, 64)
	}
	for _, row := range b.Rows {
		var cost *float64
		if !row.Spend.GetCostUnknown() {
			cost = new(float64(row.Spend.GetCostMicros()) / 1e6)
		}
		passed := fmt.Sprint(row.Passed)
		if row.State == pb.IncidentState_INCIDENT_STATE_CANCELLED {
			passed = ""
		}
		record := []string{
			text.Cell(row.Bug.GetCaseId()), text.Cell(row.Bug.GetVariantId()), fmt.Sprint(row.Run), passed,
			wording.Of(row.State), text.Cell(row.Engineer), number(row.Composite), number(&row.CompositeCovers),
			fmt.Sprintf("%.3f", row.Duration.AsDuration().Seconds()), fmt.Sprint(row.Spend.GetToolCalls()), number(cost),
			row.IncidentId, text.Cell(row.Reason),
		}
		for i, score := range row.Scores {
			byChalk := ""
			if i < len(row.ChalkScores) {
				byChalk = number(row.ChalkScores[i].Value)
			}
			record = append(record, number(score.Value), text.Cell(score.Scorer), byChalk)
		}
		chalkPassed := ""
		if row.ChalkPassed != nil {
			chalkPassed = fmt.Sprint(*row.ChalkPassed)
		}
		records = append(records, append(record, chalkPassed, text.Cell(b.Chalk.GetError())))
	}
	return records
}
