package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/patchlane/patchlane/server/internal/auth"
	"github.com/patchlane/patchlane/server/internal/evidence"
	"github.com/patchlane/patchlane/server/internal/input"
	"github.com/patchlane/patchlane/server/internal/store"
)

// database returns the database's address, and makes the folder of a SQLite file if it is missing.
func (c Config) database() (string, error) {
	path := c.Database
	switch {
	case store.IsPostgres(path):
		return path, nil
	case strings.Contains(path, "://"):
		return "", input.Bad(errors.New("the database must be a postgres:// URL or the path of a SQLite file"))
	case path == "":
		path = c.defaultDatabase()
	}
	return path, os.MkdirAll(filepath.Dir(path), 0o700)
}

func (c Config) defaultDatabase() string { return filepath.Join(c.DataDir, "patchlane.db") }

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

// CheckDatabase refuses a database that does not exist, for a task that would learn nothing from a new one.
func CheckDatabase(ctx context.Context, cfg Config) error {
	database, name := cmp.Or(cfg.Database, cfg.defaultDatabase()), "that PostgreSQL URL"
	if !strings.Contains(database, "://") {
		name = database
	} else if _, err := cfg.database(); err != nil {
		return err
	}
	exists, err := store.Exists(ctx, database)
	if err == nil && !exists {
		return input.Bad(fmt.Errorf("there is no Patchlane database at %s: check PATCHLANE_DATA, --database and --config", name))
	}
	return err
}

// withExistingStore is withStore for a task that must not make a database.
func withExistingStore(ctx context.Context, cfg Config, task func(*store.Store) error) error {
	if err := CheckDatabase(ctx, cfg); err != nil {
		return err
	}
	return withStore(ctx, cfg, task)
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

// AuditEntry says who did what.
type AuditEntry = store.AuditEntry

// Audit visits the audit log in order, and fails where it was tampered with.
func Audit(ctx context.Context, cfg Config, visit func(AuditEntry) error) error {
	return withExistingStore(ctx, cfg, func(s *store.Store) error { return s.Audit(ctx, visit) })
}

// Backup copies the database, which holds everything, to a new file. A server may be using it.
func Backup(ctx context.Context, cfg Config, file string) error {
	if !store.IsPostgres(cfg.Database) {
		if err := CheckDatabase(ctx, cfg); err != nil {
			return err
		}
	}
	database, err := cfg.sqliteFile("pg_dump")
	if err != nil {
		return err
	}
	return input.Bad(store.CopySQLite(ctx, database, file))
}

// Restore makes a backup the database. It never overwrites one.
func Restore(ctx context.Context, cfg Config, file string) error {
	database, err := cfg.sqliteFile("pg_restore")
	if err != nil {
		return err
	}
	if _, err := os.Stat(database + "-wal"); err == nil {
		return input.Bad(fmt.Errorf("%s is in use or was left mid-write; restore into an empty data folder", database))
	}
	return input.Bad(store.CopySQLite(ctx, file, database))
}

func (c Config) sqliteFile(postgresTool string) (string, error) {
	if store.IsPostgres(c.Database) {
		return "", input.Bad(fmt.Errorf("use %s for PostgreSQL; the database holds everything", postgresTool))
	}
	return c.database()
}

// TokenInfo describes a token, without its secret.
type TokenInfo = auth.TokenInfo

// CreateToken returns a new secret. With no targets it is good for all of them.
func CreateToken(ctx context.Context, cfg Config, name, role string, targets []string) (secret string, err error) {
	for _, target := range targets {
		if !isName(target, maxTargetName) {
			return "", input.Bad(fmt.Errorf("%q cannot be the name of a target", target))
		}
	}
	err = withStore(ctx, cfg, func(s *store.Store) error {
		secret, err = auth.CreateToken(ctx, s, name, role, targets)
		return err
	})
	return secret, err
}

// RevokeToken ends a token at once, on every node.
func RevokeToken(ctx context.Context, cfg Config, name string) error {
	return withExistingStore(ctx, cfg, func(s *store.Store) error { return auth.RevokeToken(ctx, s, name) })
}

// ListTokens returns every named token, revoked ones too.
func ListTokens(ctx context.Context, cfg Config) (tokens []TokenInfo, err error) {
	err = withExistingStore(ctx, cfg, func(s *store.Store) error {
		tokens, err = auth.ListTokens(ctx, s)
		return err
	})
	return tokens, err
}
