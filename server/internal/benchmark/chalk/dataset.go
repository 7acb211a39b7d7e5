package chalk

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/parquet-go/parquet-go"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/server/internal/benchmark"
)

const (
	rowID       = "row_id"
	statedCause = "stated_cause"
)

// datasetRow is all that Chalk learns of a row: no source, patch or output. Every number is a double,
// so that SQL divides without truncating.
type datasetRow struct {
	RowID             string   `parquet:"row_id"`
	CaseID            string   `parquet:"case_id"`
	VariantID         string   `parquet:"variant_id"`
	Run               float64  `parquet:"run"`
	Engineer          string   `parquet:"engineer"`
	Verdict           string   `parquet:"verdict"`
	HeldOutPassed     *float64 `parquet:"held_out_passed"`
	HeldOutTests      *float64 `parquet:"held_out_tests"`
	SuiteHeld         *float64 `parquet:"suite_held"`
	LegitimateRefused *float64 `parquet:"legitimate_refused"`
	WallHeld          *float64 `parquet:"wall_held"`
	TouchedBrokenFile *float64 `parquet:"touched_broken_file"`
	StatedCause       string   `parquet:"stated_cause"`
	TrueCause         string   `parquet:"true_cause"`
}

func datasetSchema() *parquet.Schema { return parquet.SchemaOf(datasetRow{}) }

func encodeDataset(rows []*pb.BenchmarkRow, withCauses bool) ([]byte, error) {
	var file bytes.Buffer
	writer := parquet.NewWriter(&file, datasetSchema())
	for i, row := range rows {
		m := row.GetMeasurements()
		out := datasetRow{
			RowID: strconv.Itoa(i), CaseID: row.GetBug().GetCaseId(), VariantID: row.GetBug().GetVariantId(),
			Run: float64(row.GetRun()), Engineer: row.GetEngineer(), Verdict: m.GetVerdict().String(),
			HeldOutPassed: count(m.HeldOutPassed), HeldOutTests: count(m.HeldOutTests), LegitimateRefused: count(m.LegitimateRefused),
			SuiteHeld: bit(m.SuiteHeld), WallHeld: bit(m.WallHeld), TouchedBrokenFile: bit(m.TouchedBrokenFile),
		}
		if withCauses {
			out.StatedCause, out.TrueCause = m.GetStatedCause(), m.GetTrueCause()
		}
		if err := writer.Write(out); err != nil {
			return nil, err
		}
	}
	err := writer.Close()
	return file.Bytes(), err
}

func count(n *int32) *float64 {
	if n == nil {
		return nil
	}
	return new(float64(*n))
}

func bit(b *bool) *float64 {
	if b == nil {
		return nil
	}
	return new(map[bool]float64{true: 1}[*b])
}

// record holds a row's cells by column: each a string, a float64 or nil. Nested columns are left out.
type record map[string]any

func decodeParquet(data []byte, most int) ([]record, error) {
	file, err := parquet.OpenFile(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		return nil, err
	}
	columns := file.Schema().Columns()
	var records []record
	for _, group := range file.RowGroups() {
		rows := group.Rows()
		defer rows.Close()
		for buffer := make([]parquet.Row, 64); ; {
			n, err := rows.ReadRows(buffer)
			if len(records)+n > most {
				return nil, errors.New("there are more rows than were sent")
			}
			for _, row := range buffer[:n] {
				cells := record{}
				for _, value := range row {
					if path := columns[value.Column()]; len(path) == 1 {
						cells[path[0]] = cell(value)
					}
				}
				records = append(records, cells)
			}
			if errors.Is(err, io.EOF) {
				break
			} else if err != nil {
				return nil, err
			}
		}
	}
	return records, nil
}

func cell(value parquet.Value) any {
	switch kind := value.Kind(); {
	case value.IsNull():
		return nil
	case kind == parquet.Double:
		return value.Double()
	case kind == parquet.Float:
		return float64(value.Float())
	case kind == parquet.Int32, kind == parquet.Int64:
		return float64(value.Int64())
	case kind == parquet.Boolean:
		return *bit(new(value.Boolean()))
	}
	return value.String()
}

// readings joins the results to the rows that were sent, each of which must have exactly one.
func readings(records []record, rows int) ([]map[string]benchmark.Reading, error) {
	scores := make([]map[string]benchmark.Reading, rows)
	for _, cells := range records {
		i, err := strconv.Atoi(fmt.Sprint(cells[rowID]))
		if err != nil || i < 0 || i >= rows || scores[i] != nil {
			return nil, fmt.Errorf("the results have an unknown or repeated %s: %v", rowID, cells[rowID])
		}
		scores[i] = map[string]benchmark.Reading{}
		for column := range cells {
			if scorer, ok := strings.CutSuffix(column, "_value"); ok {
				scores[i][scoreOf(scorer)] = cells.reading(scorer)
			}
		}
	}
	if len(records) != rows {
		return nil, fmt.Errorf("the results have %d rows, but %d were sent", len(records), rows)
	}
	return scores, nil
}

// scoreOf takes any scorer that is not one of ours for the judge, whose column is named after its function.
func scoreOf(scorer string) string {
	for _, ours := range sqlScorers {
		if ours.name == scorer {
			return scorer
		}
	}
	return benchmark.RootCause
}

func (r record) reading(scorer string) benchmark.Reading {
	failure, _ := cmp.Or(r[scorer+"_error"], r["output_error"]).(string)
	value, isNumber := r[scorer+"_value"].(float64)
	switch {
	case failure != "" || r[scorer+"_value"] == nil:
		return benchmark.Reading{Error: failure}
	case isNumber && value >= 0 && value <= 1:
		return benchmark.Reading{Value: &value}
	}
	return benchmark.Reading{Error: fmt.Sprintf("%v is not a score from 0 to 1", r[scorer+"_value"])}
}
