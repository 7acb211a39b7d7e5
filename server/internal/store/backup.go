package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
)

// CopySQLite checks a Patchlane database and copies it to a new file, which appears whole or not at
// all. The database may be in use.
func CopySQLite(ctx context.Context, from, to string) error {
	from, err := filepath.Abs(from)
	if err != nil {
		return err
	}
	if _, err := os.Stat(from); err != nil {
		return err
	}
	if _, err := os.Lstat(to); err == nil {
		return fmt.Errorf("%s exists, and is never overwritten", to)
	}
	address := url.URL{Scheme: "file", Path: from, RawQuery: "mode=ro&_pragma=busy_timeout(30000)"}
	db, err := sql.Open("sqlite", address.String())
	if err != nil {
		return err
	}
	defer db.Close()
	var health string
	if err := db.QueryRowContext(ctx, `SELECT quick_check FROM pragma_quick_check, audit_head`).Scan(&health); err != nil {
		return fmt.Errorf("%s is not a Patchlane database: %w", from, err)
	}
	if health != "ok" {
		return fmt.Errorf("%s is damaged: %s", from, health)
	}

	partial, err := os.CreateTemp(filepath.Dir(to), ".patchlane-*")
	if err != nil {
		return err
	}
	defer os.Remove(partial.Name())
	_, err = db.ExecContext(ctx, `VACUUM INTO $1`, partial.Name())
	if err := errors.Join(err, partial.Sync(), partial.Close()); err != nil {
		return err
	}
	if err := os.Rename(partial.Name(), to); err != nil {
		return err
	}
	folder, err := os.Open(filepath.Dir(to))
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}
