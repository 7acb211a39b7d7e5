package store

import (
	"context"
	"database/sql"
	"errors"
)

// Cursor returns how far a followed log has been reported, or nil if it never was.
func (s *Store) Cursor(ctx context.Context, name string) (position []byte, err error) {
	err = s.reader.QueryRowContext(ctx, `SELECT position FROM cursors WHERE name = $1`, name).Scan(&position)
	if errors.Is(err, sql.ErrNoRows) {
		return nil, nil
	}
	return position, err
}

// SaveCursor stores what Cursor returns.
func (s *Store) SaveCursor(ctx context.Context, name string, position []byte) error {
	return s.exec(ctx, `INSERT INTO cursors (name, position) VALUES ($1, $2) ON CONFLICT (name) DO UPDATE SET position = $2`, name, position)
}

// Cursors returns them all, by name.
func (s *Store) Cursors(ctx context.Context) (map[string][]byte, error) {
	return collectMap[[]byte](ctx, s.reader, `SELECT name, position FROM cursors`)
}
