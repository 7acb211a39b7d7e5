package fraudlog

import (
	"errors"
	"fmt"
	"io"
	"strings"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/internal/text"
	"github.com/patchlane/patchlane/server/internal/input"
)

const maxListedProblems = 10

// Totals accounts for every row of a log.
type Totals struct {
	// Transfers counts the rows that were read as transfers, and Refused those of them that failed.
	Transfers, Refused int64
	// Skipped counts lines that are plainly something else, such as a total or another kind of entry.
	Skipped          int64
	FirstSkippedLine int
	// Unjudged counts rows that could not be read or judged. Problems lists the first few.
	Unjudged int64
	Problems []*input.LineError
}

// Err describes the rows that could not be judged, if there were any.
func (t *Totals) Err() error {
	if t.Unjudged == 0 {
		return nil
	}
	lines := []string{fmt.Sprintf("the result is incomplete, because %s could not be judged:", text.Count(t.Unjudged, "row"))}
	for _, problem := range t.Problems {
		lines = append(lines, problem.Error())
	}
	if rest := t.Unjudged - int64(len(t.Problems)); rest > 0 {
		lines = append(lines, fmt.Sprintf("and %d more", rest))
	}
	return errors.New(strings.Join(lines, "\n  "))
}

// Report is the result of Detect.
type Report struct {
	Totals
	Alerts Alerts
}

// Detect runs rules over a whole log and keeps what they flag. Any row that cannot be judged is an error.
func Detect(rules *Rules, log, accounts io.Reader) (*Report, error) {
	d, err := NewDetector(rules)
	if err != nil {
		return nil, err
	}
	if err := d.LoadAccounts(accounts); err != nil {
		return nil, fmt.Errorf("the accounts table: %w", err)
	}
	report := &Report{}
	report.Totals, err = d.Scan(log, func(rule *Rule, t *pb.Transaction) error {
		report.Alerts.For(rule).Add(t)
		return nil
	})
	if err == nil {
		err = report.Err()
	}
	if err != nil {
		return nil, fmt.Errorf("the log: %w", err)
	}
	return report, nil
}

// Scan streams a log through the rules. A bad row does not stop it: see Totals.Err. If the log is
// an io.ReaderAt, an ambiguous date or amount is settled by the rest of the file where that can be.
func (d *Detector) Scan(log io.Reader, flag FlagFunc) (Totals, error) {
	p := &pass{Detector: d, flag: flag}
	p.ahead, _ = log.(io.ReaderAt)
	err := readTable(log, d.logColumns, p.row)
	if err == nil && p.Transfers+p.Unjudged == 0 && p.Skipped > 0 {
		_, missing := d.logColumns.required(d.logColumns.newRow())
		err = &input.LineError{Line: p.FirstSkippedLine, Cause: d.logColumns.errMissing(missing)}
	}
	return p.Totals, err
}

// pass is one reading of one file.
type pass struct {
	*Detector
	Totals
	flag FlagFunc
	// ahead is the file, until it has been searched once for what settles an ambiguous value.
	ahead io.ReaderAt
	// wait, if set, takes each row whose account is not in the table.
	wait func(r *row, number int64)
}

func (p *pass) row(line int, r *row, unreadable error) error {
	if unreadable != nil {
		p.note(line, unreadable)
		return nil
	}
	p.Transfers++
	succeeded, unjudged, err := p.judge(r, p.Transfers, p.flag)
	if unjudged == nil {
		if !succeeded {
			p.Refused++
		}
		return err
	}
	if _, ambiguous := errors.AsType[*input.AmbiguousError](unjudged); ambiguous && !succeeded && p.ahead != nil {
		p.learnSpelling(io.NewSectionReader(p.ahead, 0, 1<<62))
		p.ahead = nil
		p.Transfers--
		return p.row(line, r, nil)
	}
	if p.wait != nil && errors.Is(unjudged, errUnknownAccount) {
		p.wait(r, p.Transfers)
	}
	p.note(line, unjudged)
	return err
}

func (t *Totals) note(line int, cause error) {
	if errors.Is(cause, errNotARow) {
		if t.Skipped++; t.Skipped == 1 {
			t.FirstSkippedLine = line
		}
		return
	}
	if t.Unjudged++; len(t.Problems) < maxListedProblems {
		t.Problems = append(t.Problems, &input.LineError{Line: line, Cause: cause})
	}
}

// learnSpelling reads the values of a log for what they show of its date order and decimal mark.
// Faults are left for the pass that judges the rows to report.
func (d *Detector) learnSpelling(log io.Reader) {
	_ = readTable(log, d.logColumns, func(_ int, r *row, _ error) error {
		if r != nil {
			_, _ = d.spelling.read(r, d.logColumns.columns, &transfer{})
		}
		return nil
	})
}
