package store

import (
	"context"
	"database/sql"

	"github.com/patchlane/patchlane/server/internal/incident"
)

// Orphan is a sandbox whose node is gone, or whose run has ended without it.
type Orphan struct{ ID, IncidentID string }

// SandboxCreated remembers a sandbox until its removal is confirmed.
func (tx *Tx) SandboxCreated(ctx context.Context, incidentID, id string) error {
	return tx.exec(ctx, `INSERT INTO sandboxes (id, incident_id, node, host) VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING`,
		id, incidentID, tx.store.node, tx.store.host)
}

// SandboxGone forgets a sandbox.
func (tx *Tx) SandboxGone(ctx context.Context, id string) error {
	return tx.exec(ctx, `DELETE FROM sandboxes WHERE id = $1`, id)
}

// SandboxDestroyed puts a confirmed removal on the timeline. It needs no epoch: only the machine
// that held a sandbox can know that it is gone, even after the incident has moved on.
func (s *Store) SandboxDestroyed(ctx context.Context, incidentID, id string) error {
	return s.Write(ctx, func(tx *Tx) error {
		_, err := tx.UpdateBody(ctx, incidentID, func(c *incident.Change) error {
			c.SandboxDestroyed(id)
			return tx.SandboxGone(ctx, id)
		})
		return err
	})
}

// Orphans returns those that this machine can remove.
func (s *Store) Orphans(ctx context.Context) ([]Orphan, error) {
	return collect(ctx, s.reader, func(rows *sql.Rows, o *Orphan) error { return rows.Scan(&o.ID, &o.IncidentID) },
		`SELECT s.id, s.incident_id FROM sandboxes s JOIN incidents i ON i.id = s.incident_id
		WHERE s.host = $1 AND (s.node NOT IN (SELECT id FROM nodes) OR (s.node = $2 AND i.node <> $2))`, s.host, s.node)
}
