package store

import (
	"context"
	"database/sql"
	"errors"

	"github.com/patchlane/patchlane/server/internal/refusal"
)

// Request identifies a trigger, so that a repeat of it raises nothing.
type Request struct {
	Caller string
	// ID is empty for a trigger that cannot be repeated.
	ID string
	// Fingerprint is a digest of the request's body.
	Fingerprint string
}

// Answered returns the incident that a request already raised, or "".
func (s *Store) Answered(ctx context.Context, request Request) (string, error) {
	return answered(ctx, s.reader, request)
}

// Answered is Store.Answered inside a transaction.
func (tx *Tx) Answered(ctx context.Context, request Request) (string, error) {
	return answered(ctx, tx, request)
}

func answered(ctx context.Context, db querier, request Request) (string, error) {
	if request.ID == "" {
		return "", nil
	}
	var fingerprint, id string
	err := db.QueryRowContext(ctx, `SELECT fingerprint, incident_id FROM requests WHERE caller = $1 AND request_id = $2`,
		request.Caller, request.ID).Scan(&fingerprint, &id)
	if errors.Is(err, sql.ErrNoRows) {
		return "", nil
	}
	if err == nil && fingerprint != request.Fingerprint {
		return "", refusal.Duplicate("REQUEST_ID_REUSED", "request_id %q was already used with another body", request.ID)
	}
	return id, err
}

// Answer remembers the incident that a request raised.
func (tx *Tx) Answer(ctx context.Context, request Request, incidentID string) error {
	if request.ID == "" {
		return nil
	}
	return tx.exec(ctx, `INSERT INTO requests (caller, request_id, fingerprint, incident_id) VALUES ($1, $2, $3, $4)`,
		request.Caller, request.ID, request.Fingerprint, incidentID)
}
