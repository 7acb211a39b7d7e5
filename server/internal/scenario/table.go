package scenario

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"io/fs"
	"strconv"
	"strings"

	"google.golang.org/protobuf/encoding/protojson"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
)

// The generated files that hold a Table.
const (
	TableFile  = CasesDir + "/combinations.tsv"
	AlertsFile = CasesDir + "/alerts.jsonl"
)

const tableHeader = "# Written by `make cases`. Each row: bugs, then allowed and each bug's line of alerts.jsonl, or refused and why.\n# inputs "

// Table is what running every combination in a sandbox showed.
type Table struct {
	// Inputs is the catalog's InputsDigest when the table was made.
	Inputs string
	// Rows is keyed by Combination.String.
	Rows map[string]Row
}

// Row is the judgement of one combination.
type Row struct {
	// Refusal is empty when the combination is allowed.
	Refusal string
	// Alerts has one entry for each bug of an allowed combination.
	Alerts []*Alert
}

// Alert is what one bug did to its case's traffic.
type Alert struct {
	Text         string
	Transactions []*pb.Transaction
}

// MarshalJSON writes the alert as a finding's description and transactions, in stable bytes.
func (a *Alert) MarshalJSON() ([]byte, error) {
	loose, err := protojson.Marshal(&pb.Finding{Description: a.Text, Transactions: a.Transactions})
	if err != nil {
		return nil, err
	}
	var compact bytes.Buffer
	err = json.Compact(&compact, loose)
	return compact.Bytes(), err
}

// InputsDigest covers everything that decides a row of the table.
func (c *Catalog) InputsDigest() string {
	sum := sha256.New()
	code := c.Project.Filter(func(path string) bool { return !strings.HasSuffix(path, ".md") })
	fmt.Fprintln(sum, code.Digest(), c.sharedHeldOut.Digest())
	for _, one := range c.All {
		fmt.Fprintf(sum, "%q %q %q %s %s\n", one.Tests, one.Alert.Name, one.Alert.Rule, one.Incident.Digest(), one.HeldOut.Digest())
		for _, v := range one.Variants {
			fmt.Fprintf(sum, "%s %q %q %q\n", v, v.File, v.Find, v.Replace)
		}
	}
	return hex.EncodeToString(sum.Sum(nil))
}

// Encode returns the table's files by name, with its rows in the given order. Equal alerts share a line.
func (t *Table) Encode(order []Combination) (map[string][]byte, error) {
	rows, alerts := []byte(tableHeader+t.Inputs+"\n"), []byte(nil)
	lineOf := map[string]int{}
	for _, bugs := range order {
		row := t.Rows[bugs.String()]
		if row.Refusal != "" {
			rows = fmt.Appendf(rows, "%s\trefused\t%s\n", bugs, row.Refusal)
			continue
		}
		var lines []string
		for _, alert := range row.Alerts {
			encoded, err := alert.MarshalJSON()
			if err != nil {
				return nil, err
			}
			if lineOf[string(encoded)] == 0 {
				lineOf[string(encoded)] = len(lineOf) + 1
				alerts = fmt.Appendf(alerts, "%s\n", encoded)
			}
			lines = append(lines, strconv.Itoa(lineOf[string(encoded)]))
		}
		rows = fmt.Appendf(rows, "%s\tallowed\t%s\n", bugs, strings.Join(lines, " "))
	}
	return map[string][]byte{TableFile: rows, AlertsFile: alerts}, nil
}

// ReadTable reads the table from the root of a checkout.
func ReadTable(root fs.FS) (*Table, error) {
	alerts, err := readAlerts(root)
	if err != nil {
		return nil, err
	}
	data, err := fs.ReadFile(root, TableFile)
	if err != nil {
		return nil, err
	}
	inputs, rows, _ := strings.Cut(strings.TrimPrefix(string(data), tableHeader), "\n")
	table := &Table{Inputs: inputs, Rows: make(map[string]Row, strings.Count(rows, "\n"))}
	for line := range strings.Lines(rows) {
		bugs, rest, _ := strings.Cut(strings.TrimSpace(line), "\t")
		if reason, refused := strings.CutPrefix(rest, "refused\t"); refused {
			table.Rows[bugs] = Row{Refusal: reason}
			continue
		}
		row := Row{Alerts: make([]*Alert, 0, MaxBugs)}
		for number := range strings.SplitSeq(strings.TrimPrefix(rest, "allowed\t"), " ") {
			n, err := strconv.Atoi(number)
			if err != nil || n < 1 || n > len(alerts) {
				return nil, fmt.Errorf("%s: the row %q is damaged: run `make cases`", TableFile, line)
			}
			row.Alerts = append(row.Alerts, alerts[n-1])
		}
		table.Rows[bugs] = row
	}
	return table, nil
}

func readAlerts(root fs.FS) ([]*Alert, error) {
	data, err := fs.ReadFile(root, AlertsFile)
	if err != nil {
		return nil, err
	}
	var alerts []*Alert
	for line := range bytes.Lines(data) {
		var stored pb.Finding
		if err := protojson.Unmarshal(line, &stored); err != nil {
			return nil, fmt.Errorf("%s:%d: %w", AlertsFile, len(alerts)+1, err)
		}
		alerts = append(alerts, &Alert{Text: stored.GetDescription(), Transactions: stored.GetTransactions()})
	}
	return alerts, nil
}
