package store

import (
	"cmp"
	"context"
	"crypto/sha256"
	"database/sql"
	"encoding/binary"
	"errors"
	"fmt"
	"runtime/debug"
	"strings"
	"time"

	"modernc.org/sqlite"
)

// sharingTime bounds how long a transaction takes in further writes, and so how long they delay the
// first one's answer.
const sharingTime = 5 * time.Millisecond

// Tx is a write transaction.
type Tx struct {
	*sql.Tx
	store   *Store
	changed []string
}

// Write runs fn in a transaction: all of it is durable once Write returns nil, and none of it is kept
// if fn fails. fn must not call Write, and may run on another goroutine.
//
// SQLite has one writer and syncs the disk at each commit, so the writes that are waiting share one.
func (s *Store) Write(ctx context.Context, fn func(tx *Tx) error) error {
	if s.postgres {
		return s.transact(ctx, fn)
	}
	w := &write{fn: fn, result: make(chan error, 1)}
	select {
	case s.turn <- struct{}{}:
		defer func() { <-s.turn }()
		// The transaction will hold others' writes too, which this caller's leaving must not undo.
		return s.transactWithWaiting(context.WithoutCancel(ctx), fn)
	case s.waiting <- w:
		return <-w.result
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (s *Store) transact(ctx context.Context, fn func(*Tx) error) error {
	inner, err := s.writer.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer inner.Rollback() //nolint:errcheck // It does nothing after a commit.
	tx := &Tx{Tx: inner, store: s}
	if s.postgres { // Behind a pooler, each transaction may have another session.
		if err := tx.exec(ctx, `SET LOCAL `+idleLimit); err != nil {
			return err
		}
	}
	if err := fn(tx); err != nil {
		return err
	}
	if err := inner.Commit(); err != nil {
		return err
	}
	s.feeds.wake(tx.changed)
	return nil
}

// write is a call of Write that runs in another's transaction.
type write struct {
	fn     func(*Tx) error
	err    error
	result chan error
}

// transactWithWaiting answers nobody before the commit, not even with a refusal, since that may rest
// on an earlier write that is then lost.
func (s *Store) transactWithWaiting(ctx context.Context, first func(*Tx) error) error {
	var taken []*write
	err := s.transact(ctx, func(tx *Tx) error {
		if err := first(tx); err != nil {
			return err
		}
		for start := time.Now(); time.Since(start) < sharingTime; {
			select {
			case w := <-s.waiting:
				taken = append(taken, w)
				if err := tx.share(ctx, w); err != nil {
					return err
				}
			default:
				return nil
			}
		}
		return nil
	})
	for _, w := range taken {
		w.result <- cmp.Or(err, w.err)
	}
	return err
}

// share runs a write under a savepoint, so that its failure undoes nothing else. An error means that
// the whole transaction is lost, as when the disk is full.
func (tx *Tx) share(ctx context.Context, w *write) error {
	if err := tx.exec(ctx, `SAVEPOINT shared`); err != nil {
		return err
	}
	if w.err = w.run(tx); w.err != nil {
		if err := tx.exec(ctx, `ROLLBACK TO shared`); err != nil {
			// Only the database's own error may reach the others: a refusal is one caller's business.
			if cause, ok := errors.AsType[*sqlite.Error](w.err); ok {
				return cause
			}
			return err
		}
	}
	return tx.exec(ctx, `RELEASE shared`)
}

// run keeps one caller's panic off another's goroutine.
func (w *write) run(tx *Tx) (err error) {
	defer func() {
		if panicked := recover(); panicked != nil {
			err = fmt.Errorf("panic: %v\n%s", panicked, debug.Stack())
		}
	}()
	return w.fn(tx)
}

// exec is Write for one statement.
func (s *Store) exec(ctx context.Context, query string, args ...any) error {
	if s.postgres { // A transaction would add two round trips.
		_, err := s.writer.ExecContext(ctx, query, args...)
		return err
	}
	return s.Write(ctx, func(tx *Tx) error { return tx.exec(ctx, query, args...) })
}

func (tx *Tx) exec(ctx context.Context, query string, args ...any) error {
	_, err := tx.ExecContext(ctx, query, args...)
	return err
}

// exclude makes other transactions that name the same thing wait until this one ends, for things that
// may have no row to lock yet. On SQLite they wait anyway.
func (tx *Tx) exclude(ctx context.Context, name ...string) error {
	if !tx.store.postgres {
		return nil
	}
	sum := sha256.Sum256([]byte(strings.Join(name, "\x00")))
	return tx.exec(ctx, `SELECT pg_advisory_xact_lock($1)`, int64(binary.BigEndian.Uint64(sum[:])))
}

// forUpdate ends a SELECT whose rows must stay as they are until the commit. On SQLite the transaction
// holds the whole database already.
func (tx *Tx) forUpdate() string { return tx.onPostgres(` FOR NO KEY UPDATE`) }

func (tx *Tx) onPostgres(clause string) string {
	if tx.store.postgres {
		return clause
	}
	return ""
}
