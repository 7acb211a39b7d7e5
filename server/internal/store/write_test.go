package store_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/server/internal/store"
	"github.com/patchlane/patchlane/server/internal/store/storetest"
)

// crowd runs many writes at once, each of which adds an event and then ends as end says. It checks that
// exactly those that were acknowledged are stored, and returns their errors.
func crowd(t *testing.T, end func(n int, tx *store.Tx, cancel func()) error) []error {
	s := storetest.Open(t, storetest.SQLite(t))
	id, errs := create(t, s, &pb.Finding{}).GetId(), make([]error, 300)
	var group sync.WaitGroup
	for n := range errs {
		group.Go(func() {
			defer func() {
				if panicked := recover(); panicked != nil {
					errs[n] = fmt.Errorf("panic: %v", panicked)
				}
			}()
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			errs[n] = s.Write(ctx, func(tx *store.Tx) error {
				if _, err := tx.UpdateBody(ctx, id, noteOf(fmt.Sprint(n))); err != nil {
					return err
				}
				return end(n, tx, cancel)
			})
		})
	}
	group.Wait()
	events, err := s.Events(t.Context(), id, 1, len(errs))
	check(t, err)
	stored := map[string]bool{}
	for i, event := range events {
		if stored[event.GetSummary()] = true; event.GetSequence() != int64(i+2) {
			t.Fatalf("event %d has the sequence %d", i+2, event.GetSequence())
		}
	}
	for n, err := range errs {
		if stored[fmt.Sprint(n)] != (err == nil) {
			t.Errorf("write %d gave %v, and stored is %v", n, err, stored[fmt.Sprint(n)])
		}
	}
	return errs
}

func TestWritesThatShareACommitFailAlone(t *testing.T) {
	transactions := map[*store.Tx]bool{}
	errs := crowd(t, func(n int, tx *store.Tx, cancel func()) error {
		transactions[tx] = true
		switch n % 5 {
		case 1:
			return errors.New("refused")
		case 2:
			panic("a bug")
		case 3:
			cancel()
			return context.Canceled
		case 4:
			_, err := tx.ExecContext(t.Context(), `UPDATE incidents SET state = 99`)
			return err
		}
		return nil
	})
	for n, err := range errs {
		if want := []string{"<nil>", "refused", "a bug", "canceled", "CHECK"}[n%5]; !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("write %d gave %v, want %s", n, err, want)
		}
	}
	if len(transactions) == len(errs) {
		t.Error("no two writes shared a commit")
	}
}

// SQLite rolls a whole transaction back by itself when, for one, the disk is full.
func TestNoWriteOfALostTransactionIsAcknowledged(t *testing.T) {
	crowd(t, func(n int, tx *store.Tx, _ func()) error {
		if n%7 != 0 {
			return nil
		}
		_, err := tx.ExecContext(t.Context(), `UPDATE OR ROLLBACK incidents SET state = 99`)
		return err
	})
}

func TestAStatementCanRunInsideItsOwnRowsAndAmongMany(t *testing.T) {
	s := storetest.Open(t, storetest.SQLite(t))
	check(t, s.Write(t.Context(), func(tx *store.Tx) error {
		for n := range 300 {
			query := fmt.Sprintf(`SELECT $1 + %d UNION ALL SELECT $1`, n/2)
			rows, err := tx.QueryContext(t.Context(), query, 1000)
			check(t, err)
			var outer, inner int
			for rows.Next() {
				check(t, errors.Join(tx.QueryRowContext(t.Context(), query, 1).Scan(&inner), rows.Scan(&outer)))
			}
			if check(t, rows.Err()); outer != 1000 || inner != 1+n/2 {
				t.Fatalf("%s gave %d and %d", query, outer, inner)
			}
		}
		return nil
	}))
}
