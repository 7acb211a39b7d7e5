package store

import (
	"context"
	"database/sql"
	"time"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
)

// Parcel is a row of the outbox.
type Parcel struct {
	// ID must sort by time of creation.
	ID, IncidentID, Kind, Lane, Destination string
	Payload                                 []byte
	// Attempts counts the present one too. Forgiven is how many came before the last retry by hand.
	Attempts, Forgiven int32
	// Due is when a parcel that has no job yet should first be sent. The zero time is at once.
	Due time.Time
}

const parcelColumns = `id, incident_id, kind, lane, destination, payload, attempts, forgiven, due_at`

func scanParcel(rows *sql.Rows, p *Parcel) error {
	var due int64
	err := rows.Scan(&p.ID, &p.IncidentID, &p.Kind, &p.Lane, &p.Destination, &p.Payload, &p.Attempts, &p.Forgiven, &due)
	if due > 0 {
		p.Due = time.UnixMicro(due)
	}
	return err
}

// Post adds a parcel to the outbox, due at once.
func (tx *Tx) Post(ctx context.Context, p Parcel) error {
	return tx.exec(ctx, `INSERT INTO deliveries (id, incident_id, kind, lane, destination, payload, state, due_at)
		VALUES ($1, $2, $3, $4, $5, $6, 1, 0)`, p.ID, p.IncidentID, p.Kind, p.Lane, p.Destination, p.Payload)
}

// PendingParcels lists those that are still to be sent.
func (tx *Tx) PendingParcels(ctx context.Context) ([]Parcel, error) {
	return collect(ctx, tx, scanParcel, `SELECT `+parcelColumns+` FROM deliveries WHERE state = 1 ORDER BY id`)
}

// AttemptParcel counts a new attempt. It returns nil if the parcel has ended, or was revived since.
func (s *Store) AttemptParcel(ctx context.Context, id string, forgiven int32) (*Parcel, error) {
	found, err := collect(ctx, s.writer, scanParcel, `UPDATE deliveries SET attempts = attempts + 1
		WHERE id = $1 AND forgiven = $2 AND state = 1 RETURNING `+parcelColumns, id, forgiven)
	if err != nil || len(found) == 0 {
		return nil, err
	}
	return &found[0], nil
}

// SettleParcel records how an attempt ended, and reports false if a later attempt has taken over.
func (tx *Tx) SettleParcel(ctx context.Context, p *Parcel, state pb.DeliveryState) (bool, error) {
	settled, err := collect(ctx, tx, scanOne[string], `UPDATE deliveries SET state = $3
		WHERE id = $1 AND attempts = $2 AND forgiven = $4 AND state = 1 RETURNING id`, p.ID, p.Attempts, int32(state), p.Forgiven)
	return len(settled) == 1, err
}

// ReviveParcels makes an incident's parcels due at once, if they failed or wait to be tried again.
func (tx *Tx) ReviveParcels(ctx context.Context, incidentID string) ([]Parcel, error) {
	return collect(ctx, tx, scanParcel, `UPDATE deliveries SET state = 1, due_at = 0, forgiven = attempts
		WHERE incident_id = $1 AND state <> 2 AND attempts > 0 RETURNING `+parcelColumns, incidentID)
}
