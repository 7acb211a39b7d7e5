package server

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/user"
	"path/filepath"
	"strings"

	"github.com/patchlane/patchlane/server/internal/evidence"
	"github.com/patchlane/patchlane/server/internal/store"
)

// database returns the database's address, and makes the folder of a SQLite file if it is missing.
func (c Config) database() (string, error) {
	path := c.Database
	switch {
	case store.IsPostgres(path):
		return path, nil
	case strings.Contains(path, "://"):
		return "", badInput(errors.New("the database must be a postgres:// URL or the path of a SQLite file"))
	case path == "":
		path = filepath.Join(c.DataDir, "patchlane.db")
	}
	return path, os.MkdirAll(filepath.Dir(path), 0o700)
}

func openStore(ctx context.Context, cfg Config) (*store.Store, error) {
	database, err := cfg.database()
	if err != nil {
		return nil, err
	}
	return store.Open(ctx, database)
}

// withStore opens the database for one task.
func withStore(ctx context.Context, cfg Config, task func(*store.Store) error) error {
	s, err := openStore(ctx, cfg)
	if err != nil {
		return err
	}
	return errors.Join(task(s), s.Close())
}

// loadSigner returns this installation's signing identity.
func loadSigner(ctx context.Context, cfg Config, s *store.Store) (*evidence.Signer, error) {
	var key []byte
	var err error
	if cfg.SigningKeyFile != "" {
		key, err = os.ReadFile(cfg.SigningKeyFile)
	} else {
		key, err = s.SigningKey(ctx, evidence.GenerateKey)
	}
	if err != nil {
		return nil, fmt.Errorf("read the signing key: %w", err)
	}
	return evidence.LoadSigner(key)
}

// operator names whoever runs a command with access to the data folder. No token can have this name.
func operator() string {
	if me, err := user.Current(); err == nil {
		return "local:" + me.Username
	}
	return fmt.Sprintf("local:%d", os.Getuid())
}

// AuditEntry says who did what.
type AuditEntry = store.AuditEntry

// Audit visits the audit log in order, and fails where it was tampered with.
func Audit(ctx context.Context, cfg Config, visit func(AuditEntry) error) error {
	return withStore(ctx, cfg, func(s *store.Store) error { return s.Audit(ctx, visit) })
}

// Backup copies the database, which holds everything, to a new file. A server may be using it.
func Backup(ctx context.Context, cfg Config, file string) error {
	database, err := cfg.sqliteFile("pg_dump")
	if err != nil {
		return err
	}
	return badInput(store.CopySQLite(ctx, database, file))
}

// Restore makes a backup the database. It never overwrites one.
func Restore(ctx context.Context, cfg Config, file string) error {
	database, err := cfg.sqliteFile("pg_restore")
	if err != nil {
		return err
	}
	if _, err := os.Stat(database + "-wal"); err == nil {
		return badInput(fmt.Errorf("%s is in use or was left mid-write; restore into an empty data folder", database))
	}
	return badInput(store.CopySQLite(ctx, file, database))
}

func (c Config) sqliteFile(postgresTool string) (string, error) {
	if store.IsPostgres(c.Database) {
		return "", badInput(fmt.Errorf("use %s for PostgreSQL; the database holds everything", postgresTool))
	}
	return c.database()
}
