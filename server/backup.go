package server

import (
	"context"
	"fmt"
	"os"

	"github.com/patchlane/patchlane/server/internal/store"
)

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
