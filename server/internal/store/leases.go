package store

import (
	"context"
	"database/sql"
	"errors"
	"time"

	"github.com/patchlane/patchlane/internal/wait"
)

const leaseInterval = 500 * time.Millisecond

// Lead runs work on one live node at a time, until ctx is done or work fails. A node that loses the
// lease has work's context cancelled, but may overlap with the next for a moment.
func (s *Store) Lead(ctx context.Context, name string, work func(context.Context) error) error {
	for ctx.Err() == nil {
		if s.lease(ctx, name) {
			leading, lose := context.WithCancel(ctx)
			go func() {
				defer lose()
				for wait.For(leading, leaseInterval) && s.lease(leading, name) {
				}
			}()
			err := work(leading)
			lost := leading.Err() != nil
			lose()
			if !lost {
				return errors.Join(err, s.exec(ctx, `DELETE FROM leases WHERE name = $1 AND node = $2`, name, s.node))
			}
		}
		wait.For(ctx, leaseInterval)
	}
	return nil
}

// lease takes a lease that no live node holds, and reports whether this node has it.
func (s *Store) lease(ctx context.Context, name string) bool {
	var holder string
	err := s.reader.QueryRowContext(ctx, `SELECT node FROM leases WHERE name = $1
		AND (node = $2 OR node IN (SELECT id FROM nodes))`, name, s.node).Scan(&holder)
	if errors.Is(err, sql.ErrNoRows) {
		err = s.writer.QueryRowContext(ctx, `INSERT INTO leases (name, node) VALUES ($1, $2)
			ON CONFLICT (name) DO UPDATE SET node = $2 WHERE leases.node NOT IN (SELECT id FROM nodes)
			RETURNING node`, name, s.node).Scan(&holder)
	}
	return err == nil && holder == s.node
}
