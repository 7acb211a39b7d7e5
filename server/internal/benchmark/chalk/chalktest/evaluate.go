package chalktest

import (
	"bytes"
	"database/sql"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	flatbuffers "github.com/google/flatbuffers/go"
	"github.com/parquet-go/parquet-go"
	_ "modernc.org/sqlite" // The engine that stands in for ChalkSQL.
)

// JudgeFunction is a deployed scorer, which gives 1 where the task's output is the true cause.
const JudgeFunction = "judge-v1"

type evaluation struct {
	Name, DatasetID, DatasetRevisionID string
	Metadata                           object
	TaskSQLExpression                  struct{ Expression string }
	Scorers                            []struct {
		SQLExpression struct{ Name, Expression string }
		Function      struct{ FunctionVersionID string }
	}
}

// decode reads the uploaded rows, after checking that the Arrow schema describes them.
func decode(file, arrow []byte) ([]map[string]any, error) {
	opened, err := parquet.OpenFile(bytes.NewReader(file), int64(len(file)))
	if err != nil {
		return nil, err
	}
	var columns []string
	for _, field := range opened.Schema().Fields() {
		arrowType := map[parquet.Kind]int{parquet.Double: 3, parquet.ByteArray: 5}[field.Type().Kind()]
		columns = append(columns, fmt.Sprintln(field.Name(), field.Optional(), arrowType))
	}
	if described := arrowFields(arrow); !slices.Equal(described, columns) {
		return nil, fmt.Errorf("the schema has %q, but the file has %q", described, columns)
	}
	reader := parquet.NewReader(opened)
	var rows []map[string]any
	for {
		row := map[string]any{}
		if err := reader.Read(&row); errors.Is(err, io.EOF) {
			return rows, nil
		} else if err != nil {
			return nil, err
		}
		rows = append(rows, row)
	}
}

func arrowFields(encapsulated []byte) []string {
	message := encapsulated[8:]
	if binary.LittleEndian.Uint32(encapsulated) != 0xFFFFFFFF || int(binary.LittleEndian.Uint32(encapsulated[4:])) != len(message) {
		return nil
	}
	slot := func(n int) flatbuffers.VOffsetT { return flatbuffers.VOffsetT(4 + 2*n) }
	at := func(table flatbuffers.Table, n int) flatbuffers.UOffsetT {
		return flatbuffers.UOffsetT(table.Offset(slot(n)))
	}
	root, schema := flatbuffers.Table{Bytes: message, Pos: flatbuffers.GetUOffsetT(message)}, flatbuffers.Table{}
	root.Union(&schema, at(root, 2))
	var fields []string
	for i := range schema.VectorLen(at(schema, 1)) {
		field := flatbuffers.Table{Bytes: message, Pos: schema.Indirect(schema.Vector(at(schema, 1)) + flatbuffers.UOffsetT(4*i))}
		fields = append(fields, fmt.Sprintln(field.String(field.Pos+at(field, 0)), field.GetBoolSlot(slot(1), false), field.GetByteSlot(slot(2), 0)))
	}
	return fields
}

// run scores the dataset, and writes the results backwards over two files.
func (s *Server) run() error {
	db, err := sql.Open("sqlite", ":memory:")
	if err != nil {
		return err
	}
	defer db.Close()
	text, number := parquet.Optional(parquet.String()), parquet.Optional(parquet.Leaf(parquet.DoubleType))
	columns := parquet.Group{"row_id": text, "output_error": text}
	var results []map[string]any
	for _, row := range slices.Backward(s.dataset) {
		var names []string
		var values []any
		for name, value := range row {
			names, values = append(names, "? AS "+name), append(values, value)
		}
		source := fmt.Sprintf("(SELECT *, %s AS output FROM (SELECT %s))", s.evaluation.TaskSQLExpression.Expression, strings.Join(names, ", "))
		result := map[string]any{"row_id": row["row_id"]}
		for _, scorer := range s.evaluation.Scorers {
			scored := scorer.SQLExpression
			if scorer.Function.FunctionVersionID == JudgeFunction {
				scored.Name, scored.Expression = "llm_judge", "output = true_cause"
			}
			var value sql.NullFloat64
			if err := db.QueryRow("SELECT "+scored.Expression+" FROM "+source, values...).Scan(&value); err != nil {
				return err
			}
			if columns[scored.Name+"_value"], columns[scored.Name+"_error"] = number, text; value.Valid {
				result[scored.Name+"_value"] = value.Float64
			}
		}
		results = append(results, result)
	}
	if s.behaviour.Tamper != nil {
		results = s.behaviour.Tamper(results)
	}

	schema := parquet.NewSchema("results", columns)
	s.results = map[string][]byte{}
	for i, half := range [][]map[string]any{results[:len(results)/2], results[len(results)/2:]} {
		var file bytes.Buffer
		writer := parquet.NewWriter(&file, schema, parquet.Compression(&parquet.Snappy))
		for _, result := range half {
			row := make(parquet.Row, len(columns))
			for column, field := range schema.Fields() {
				if row[column] = parquet.NullValue().Level(0, 0, column); result[field.Name()] != nil {
					row[column] = parquet.ValueOf(result[field.Name()]).Level(0, 1, column)
				}
			}
			if _, err := writer.WriteRows([]parquet.Row{row}); err != nil {
				return err
			}
		}
		if err := writer.Close(); err != nil {
			return err
		}
		s.results[strconv.Itoa(i)] = file.Bytes()
	}
	return nil
}
