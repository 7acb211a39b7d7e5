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

	"github.com/google/uuid"
	"github.com/riverqueue/river/riverdriver"
	"golang.org/x/sync/singleflight"

	"github.com/patchlane/patchlane/server/internal/incident"
)

// Store is one node's connection to the database.
type Store struct {
	// writer and reader are one pool on PostgreSQL. SQLite has one writer and many readers.
	writer, reader *sql.DB
	driver         riverdriver.Driver[*sql.Tx]
	postgres       bool
	closers        []io.Closer
	// turn is held by whichever writer has SQLite's open transaction, and waiting offers it the writes
	// that wait, in order. Both are nil on PostgreSQL.
	turn    chan struct{}
	waiting chan *write

	node, host string
	// nodeLocks starts the name of the file that each node holds locked. It is empty on PostgreSQL.
	nodeLocks string
	hooks     []Hook
	feeds     feeds
	trees     sync.Map
	packing   singleflight.Group
}

// Hook runs inside the transaction of every change to an incident. It may edit only its deliveries.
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
