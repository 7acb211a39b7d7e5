package store

import (
	"context"
	"database/sql"
	"errors"
	"io/fs"
	"os"
	"time"

	"github.com/gofrs/flock"

	"github.com/patchlane/patchlane/internal/wait"
)

// NodeID names this connection among the nodes. No two processes share one.
func (s *Store) NodeID() string { return s.node }

// Beat shows that this node is alive, working a queue and reachable at an address.
func (s *Store) Beat(ctx context.Context, queue, address string) error {
	return s.exec(ctx, `INSERT INTO nodes (id, queue, address, beat) VALUES ($1, $2, $3, 0)
		ON CONFLICT (id) DO UPDATE SET beat = nodes.beat + 1`, s.node, queue, address)
}

// Node is a process that uses the database.
type Node struct {
	ID, Queue string
	// Beat counts its beats. Counts are compared, not clocks, which differ between machines.
	Beat int64
}

// Nodes returns those that have neither left nor expired.
func (s *Store) Nodes(ctx context.Context) ([]Node, error) {
	return collect(ctx, s.reader, func(rows *sql.Rows, n *Node) error { return rows.Scan(&n.ID, &n.Queue, &n.Beat) },
		`SELECT id, queue, beat FROM nodes`)
}

// Ended reports whether a node's process is known to be gone, with no need to wait for its beat. The
// nodes of a SQLite database share a machine, whose kernel frees the lock of one that dies.
func (s *Store) Ended(node Node) bool {
	if s.nodeLocks == "" {
		return false
	}
	lock := flock.New(s.nodeLocks+node.ID, flock.SetFlag(os.O_RDONLY))
	defer lock.Close()
	free, err := lock.TryRLock()
	if free {
		_ = os.Remove(lock.Path()) // Another node may have been first.
	}
	return free || errors.Is(err, fs.ErrNotExist)
}

// Expire forgets a node, unless it has beaten again since.
func (s *Store) Expire(ctx context.Context, node Node) error {
	return s.exec(ctx, `DELETE FROM nodes WHERE id = $1 AND beat = $2`, node.ID, node.Beat)
}

// Leave forgets this node.
func (s *Store) Leave(ctx context.Context) error {
	return s.exec(ctx, `DELETE FROM nodes WHERE id = $1`, s.node)
}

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
