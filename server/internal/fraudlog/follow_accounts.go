package fraudlog

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/patchlane/patchlane/internal/money"
)

const maxWaitingRows = 10_000

// waitingRow is a transfer from an account that is newer than the accounts table.
type waitingRow struct {
	Number int64             `json:"number"`
	Cells  map[string]string `json:"cells"`
}

func (f *Follower) loadAccounts() (err error) {
	file, err := os.Open(f.accounts)
	if err != nil {
		return err
	}
	defer file.Close()
	if f.accountsInfo, err = file.Stat(); err != nil {
		return err
	}
	if err := f.detector.LoadAccounts(file); err != nil {
		return fmt.Errorf("%s: %w", f.accounts, err)
	}
	return nil
}

// refreshAccounts reads the table again if it changed, and judges the rows that were waiting for it.
func (f *Follower) refreshAccounts(batch *Batch) {
	info, err := os.Stat(f.accounts)
	if changed := err == nil && !sameVersion(info, f.accountsInfo); changed {
		if err := f.loadAccounts(); err != nil {
			batch.Problems = append(batch.Problems, fmt.Errorf("the last good accounts table stays in use: %w", err))
			return
		}
	} else if !f.resumed {
		return
	}
	f.state.Waiting = slices.DeleteFunc(f.state.Waiting, func(w waitingRow) bool {
		r := f.detector.logColumns.newRow()
		for slot, c := range f.detector.logColumns.columns {
			if text, ok := w.Cells[c.name]; ok {
				r.cells[slot] = cell{text: text, rank: 1, number: slot == slotAmount}
			}
		}
		_, unjudged, _ := f.detector.judge(r, w.Number, batch.add)
		return !errors.Is(unjudged, errUnknownAccount)
	})
}

// wait keeps a row with its time and amount in their plain forms, which a restart reads alike.
func (f *Follower) wait(r *row, number int64) {
	w, t := waitingRow{number, map[string]string{}}, &f.detector.scope.transfer
	for slot, c := range r.cells {
		if c.rank > 0 {
			w.Cells[f.detector.logColumns.columns[slot].name] = strings.Clone(c.text)
		}
	}
	w.Cells["amount_cents"] = fmt.Sprint(t.cents)
	if places, _ := money.Digits(t.currency); f.detector.spelling.amounts.major {
		w.Cells["amount_cents"] += fmt.Sprint("e-", places)
	}
	if t.currency != "" {
		w.Cells["currency"] = t.currency
	}
	if !t.time.IsZero() {
		w.Cells["ts"] = t.time.Format(time.RFC3339Nano)
	}
	f.state.Waiting = append(f.state.Waiting[max(0, len(f.state.Waiting)+1-maxWaitingRows):], w)
}
