// Package store owns the SQL: one set of statements for SQLite and PostgreSQL. A change to an
// incident, its events and its next job commit together.
package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/google/uuid"
	"github.com/riverqueue/river/riverdriver"

	"github.com/patchlane/patchlane/server/internal/incident"
)

// Store is one node's connection to the database.
type Store struct {
	// writer and reader are one pool on PostgreSQL. SQLite has one writer and many readers.
	writer, reader *sql.DB
	driver         riverdriver.Driver[*sql.Tx]
	postgres       bool
	closers        []io.Closer
	// turn lines SQLite's writers up in order. The pool picks a waiter at random, which starves some.
	turn chan struct{}

	node, host string
	// nodeLocks starts the name of the file that each node holds locked. It is empty on PostgreSQL.
	nodeLocks string
	hooks     []Hook
	feeds     feeds
	trees     sync.Map
}

// Hook runs inside the transaction of every change to an incident, before it is saved.
type Hook func(ctx context.Context, tx *Tx, change *incident.Change) error

// IsPostgres reports whether a database's address is a PostgreSQL URL, and not a SQLite file.
func IsPostgres(database string) bool {
	return strings.HasPrefix(database, "postgres://") || strings.HasPrefix(database, "postgresql://")
}

// Open connects to a PostgreSQL URL or a SQLite file, and brings its schema up to date.
func Open(ctx context.Context, database string) (*Store, error) {
	host, err := os.Hostname()
	if err != nil {
		return nil, err
	}
	s := &Store{node: uuid.NewString(), host: host, postgres: IsPostgres(database)}
	open := s.openSQLite
	if s.postgres {
		open = s.openPostgres
	}
	if err := open(ctx, database); err != nil {
		return nil, errors.Join(fmt.Errorf("open the database: %w", err), s.Close())
	}
	return s, nil
}

// Close ends every connection.
func (s *Store) Close() error {
	var errs []error
	for _, closer := range s.closers {
		errs = append(errs, closer.Close())
	}
	return errors.Join(errs...)
}

// Ping reports whether the database answers.
func (s *Store) Ping(ctx context.Context) error { return s.reader.PingContext(ctx) }

// Driver lets River keep its jobs in this database.
func (s *Store) Driver() riverdriver.Driver[*sql.Tx] { return s.driver }

// OnChange adds a hook. It must be called before the store is shared.
func (s *Store) OnChange(hook Hook) { s.hooks = append(s.hooks, hook) }

// Tx is a write transaction.
type Tx struct {
	*sql.Tx
	store   *Store
	changed []string
}

// Write runs fn in a transaction, which is durable once Write returns nil. fn must not call Write.
func (s *Store) Write(ctx context.Context, fn func(tx *Tx) error) error {
	if s.turn != nil {
		select {
		case s.turn <- struct{}{}:
			defer func() { <-s.turn }()
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	inner, err := s.writer.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer inner.Rollback() //nolint:errcheck // It does nothing after a commit.
	tx := &Tx{Tx: inner, store: s}
	if err := fn(tx); err != nil {
		return err
	}
	if err := inner.Commit(); err != nil {
		return err
	}
	s.feeds.wake(tx.changed)
	return nil
}

func (s *Store) exec(ctx context.Context, query string, args ...any) error {
	_, err := s.writer.ExecContext(ctx, query, args...)
	return err
}

func (tx *Tx) exec(ctx context.Context, query string, args ...any) error {
	_, err := tx.ExecContext(ctx, query, args...)
	return err
}

// querier is a pool or a transaction.
type querier interface {
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
	QueryRowContext(ctx context.Context, query string, args ...any) *sql.Row
}

// collect runs a query and returns what scan makes of each row.
func collect[T any](ctx context.Context, db querier, scan func(*sql.Rows, *T) error, query string, args ...any) ([]T, error) {
	rows, err := db.QueryContext(ctx, query, args...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	var all []T
	for rows.Next() {
		var item T
		if err := scan(rows, &item); err != nil {
			return nil, err
		}
		all = append(all, item)
	}
	return all, rows.Err()
}

func scanOne[T any](rows *sql.Rows, into *T) error { return rows.Scan(into) }

// arguments numbers the parameters of a query that is put together at run time.
type arguments []any

// add returns the placeholders of its values, separated by commas.
func (a *arguments) add(values ...any) string {
	marks := make([]string, len(values))
	for i, value := range values {
		*a = append(*a, value)
		marks[i] = fmt.Sprintf("$%d", len(*a))
	}
	return strings.Join(marks, ", ")
}

func anys[T any](values []T) []any {
	all := make([]any, len(values))
	for i, value := range values {
		all[i] = value
	}
	return all
}

func nowMicros() int64 { return time.Now().UnixMicro() }
