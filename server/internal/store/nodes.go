package store

import (
	"context"
	"database/sql"
	"errors"
	"io/fs"
	"os"

	"github.com/gofrs/flock"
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
