package store

import (
	"context"
	"database/sql"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"net/url"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"
	"github.com/riverqueue/river/riverdriver/riverdatabasesql"
	"github.com/riverqueue/river/riverdriver/riversqlite"
	"github.com/riverqueue/river/rivermigrate"
	"modernc.org/sqlite"
)

//go:embed migrations/*.sql
var migrations embed.FS

const (
	readers = 8
	// idleTime is how long after a burst its connections give back their memory.
	idleTime = time.Minute
	// writerOptions syncs at each commit, because an acknowledged approval must survive a power cut.
	// Savepoints keep their old pages in memory, which else would go to a temporary file.
	writerOptions = "_txlock=immediate&_pragma=journal_mode(WAL)&_pragma=synchronous(FULL)&_pragma=foreign_keys(ON)" +
		"&_pragma=journal_size_limit(67108864)&_pragma=temp_store(MEMORY)&_pragma=auto_vacuum(INCREMENTAL)&_pragma=secure_delete(FAST)"
	// idleLimit keeps a node that is paused inside a transaction from holding its locks against the
	// node that takes over.
	idleLimit = "idle_in_transaction_session_timeout = 3000"
	// migrationLock is the PostgreSQL advisory lock that lets one node at a time migrate.
	migrationLock int64 = 0x70617463686c616e
)

func (s *Store) openSQLite(ctx context.Context, path string) error {
	path, err := filepath.Abs(path)
	if err != nil {
		return err
	}
	lock := flock.New(path + ".lock")
	if _, err := lock.TryLockContext(ctx, 5*time.Millisecond); err != nil {
		return err
	}
	defer lock.Close()
	if err := createPrivate(path); err != nil {
		return err
	}
	s.nodeLocks = path + ".node-"
	alive := flock.New(s.nodeLocks + s.node)
	if err := alive.Lock(); err != nil {
		return err
	}
	s.closers = append(s.closers, closerFunc(func() error { return errors.Join(os.Remove(alive.Path()), alive.Close()) }))
	if s.writer, err = s.sqlitePool(path, 1, writerOptions); err != nil {
		return err
	}
	if s.reader, err = s.sqlitePool(path, readers, "_pragma=query_only(ON)"); err != nil {
		return err
	}
	s.reader.SetConnMaxIdleTime(idleTime)
	s.driver, s.turn, s.waiting = riversqlite.New(s.writer), make(chan struct{}, 1), make(chan *write)
	if err := s.migrate(ctx, goose.DialectSQLite3); err != nil {
		return err
	}
	return s.allowShrinking(ctx)
}

// createPrivate makes the file if it is missing; SQLite gives its journals the same mode. It must
// not open an existing one, as closing that would drop this process's locks on it.
func createPrivate(path string) error {
	file, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL, 0o600)
	if errors.Is(err, fs.ErrExist) {
		return nil
	}
	if err != nil {
		return err
	}
	return file.Close()
}

func (s *Store) sqlitePool(path string, size int, options string) (*sql.DB, error) {
	address := url.URL{Scheme: "file", Path: path, RawQuery: "_pragma=busy_timeout(30000)&" + options}
	connector, err := sqlite.NewConnector(address.String())
	if err != nil {
		return nil, err
	}
	db := sql.OpenDB(preparedConnector{connector})
	db.SetMaxOpenConns(size)
	db.SetMaxIdleConns(size)
	s.closers = append(s.closers, db)
	return db, nil
}

func (s *Store) openPostgres(ctx context.Context, address string) error {
	config, err := pgxpool.ParseConfig(address)
	if err != nil {
		return err
	}
	// This covers River's transactions. A pooler would refuse the limit as a start-up parameter.
	s.writer = stdlib.OpenDB(*config.ConnConfig.Copy(), stdlib.OptionAfterConnect(func(ctx context.Context, conn *pgx.Conn) error {
		_, err := conn.Exec(ctx, `SET `+idleLimit)
		return err
	}))
	s.writer.SetMaxOpenConns(2 * readers)
	s.writer.SetMaxIdleConns(2 * readers)
	s.writer.SetConnMaxIdleTime(idleTime)
	s.reader = s.writer
	config.MaxConns = 2
	listener, err := pgxpool.NewWithConfig(ctx, config)
	s.closers = append(s.closers, s.writer)
	if err != nil {
		return err
	}
	s.closers = append(s.closers, closerFunc(func() error {
		listener.Close()
		return nil
	}))
	s.driver = riverdatabasesql.NewWithPgxListener(s.writer, listener)

	lock, err := pgx.ConnectConfig(ctx, config.ConnConfig)
	if err != nil {
		return err
	}
	// The lock is a transaction's, since a pooler keeps a session alive after its client has gone.
	defer lock.Close(context.WithoutCancel(ctx))
	if _, err := lock.Exec(ctx, fmt.Sprintf(`BEGIN; SET LOCAL idle_in_transaction_session_timeout = 0; SELECT pg_advisory_xact_lock(%d)`, migrationLock)); err != nil {
		return err
	}
	err = s.migrate(ctx, goose.DialectPostgres)
	// Duplicate and unknown prepared statements: the session changed under the connection.
	if pg, ok := errors.AsType[*pgconn.PgError](err); ok && (pg.Code == "42P05" || pg.Code == "26000") {
		return fmt.Errorf("behind a pooler in transaction mode, add default_query_exec_mode=cache_describe to the URL: %w", err)
	}
	if err == nil {
		_, err = lock.Exec(ctx, `COMMIT`)
	}
	return err
}

type closerFunc func() error

func (f closerFunc) Close() error { return f() }

func (s *Store) migrate(ctx context.Context, dialect goose.Dialect) error {
	files, err := fs.Sub(migrations, "migrations")
	if err != nil {
		return err
	}
	ours, err := goose.NewProvider(dialect, s.writer, files)
	if err != nil {
		return err
	}
	stored, known, err := ours.GetVersions(ctx)
	if err != nil {
		return err
	}
	if stored > known {
		return fmt.Errorf("its schema is version %d, from a later release; this one knows up to %d", stored, known)
	}
	if _, err := ours.Up(ctx); err != nil {
		return err
	}
	rivers, err := rivermigrate.New(s.driver, &rivermigrate.Config{Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		return err
	}
	if _, err := rivers.Migrate(ctx, rivermigrate.DirectionUp, nil); err != nil {
		return err
	}
	return s.convert(ctx)
}

// Exists reports whether a database has been set up, and sets up none.
func Exists(ctx context.Context, database string) (exists bool, err error) {
	if !IsPostgres(database) {
		info, err := os.Stat(database)
		if errors.Is(err, fs.ErrNotExist) {
			return false, nil
		}
		return err == nil && info.Size() > 0, err
	}
	config, err := pgxpool.ParseConfig(database)
	if err != nil {
		return false, err
	}
	conn, err := pgx.ConnectConfig(ctx, config.ConnConfig)
	if err != nil {
		return false, err
	}
	defer conn.Close(ctx)
	err = conn.QueryRow(ctx, `SELECT to_regclass('audit_head') IS NOT NULL`, pgx.QueryExecModeSimpleProtocol).Scan(&exists)
	return exists, err
}
