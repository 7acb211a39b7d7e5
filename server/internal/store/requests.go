package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/server/internal/incident"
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

// Answered is Store.Answered inside a transaction, which any repeat of the request then waits for.
func (tx *Tx) Answered(ctx context.Context, request Request) (string, error) {
	if request.ID == "" {
		return "", nil
	}
	if err := tx.exclude(ctx, "request", request.Caller, request.ID); err != nil {
		return "", err
	}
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
		return "", reused(request, "incident", id)
	}
	return id, err
}

func reused(request Request, kind, id string) error {
	return &refusal.Error{
		Kind: refusal.KindDuplicate, Reason: "REQUEST_ID_REUSED", Metadata: map[string]string{kind + "_id": id},
		Message: fmt.Sprintf("request_id %q was already used with another body, for %s %s", request.ID, kind, id),
	}
}

// Answer remembers the incident that a request raised.
func (tx *Tx) Answer(ctx context.Context, request Request, incidentID string) error {
	if request.ID == "" {
		return nil
	}
	return tx.exec(ctx, `INSERT INTO requests (caller, request_id, fingerprint, incident_id) VALUES ($1, $2, $3, $4)`,
		request.Caller, request.ID, request.Fingerprint, incidentID)
}

// Joinable returns the id of a reporter's latest incident with a dedup key, or "" if there is none or
// it was cancelled. Keys are each reporter's own, so that none can read or pad another's transactions.
// Any other transaction that asks about the key waits for this one.
func (tx *Tx) Joinable(ctx context.Context, reporter, target, key string) (string, error) {
	if err := tx.exclude(ctx, "key", reporter, target, key); err != nil {
		return "", err
	}
	var id string
	var state pb.IncidentState
	err := tx.QueryRowContext(ctx, `SELECT id, state FROM incidents
		WHERE target = $1 AND dedup_key = $2 AND dedup_key <> '' AND reporter = $3
		ORDER BY created_at DESC LIMIT 1`+tx.forUpdate(), target, key, reporter).Scan(&id, &state)
	if errors.Is(err, sql.ErrNoRows) || state == incident.Cancelled {
		return "", nil
	}
	return id, err
}
