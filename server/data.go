package server

import (
	"context"
	"errors"
	"fmt"
	"os"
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
	return withStore(ctx, cfg, func(s *store.Store) error { return s.Audit(ctx, visit) })
}
