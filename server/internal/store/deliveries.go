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
}

const parcelColumns = `id, incident_id, kind, lane, destination, payload, attempts, forgiven`

func scanParcel(rows *sql.Rows, p *Parcel) error {
	return rows.Scan(&p.ID, &p.IncidentID, &p.Kind, &p.Lane, &p.Destination, &p.Payload, &p.Attempts, &p.Forgiven)
}

// Post adds a parcel to the outbox, due at once.
func (tx *Tx) Post(ctx context.Context, p Parcel) error {
	return tx.exec(ctx, `INSERT INTO deliveries (id, incident_id, kind, lane, destination, payload, state, due_at)
		VALUES ($1, $2, $3, $4, $5, $6, 1, 0)`, p.ID, p.IncidentID, p.Kind, p.Lane, p.Destination, p.Payload)
}

// DueLanes lists the lanes that have a parcel to send now.
func (s *Store) DueLanes(ctx context.Context, now time.Time) ([]string, error) {
	return collect(ctx, s.reader, scanOne[string], `SELECT DISTINCT lane FROM deliveries WHERE state = 1 AND due_at <= $1`, now.UnixMicro())
}

// ClaimParcel takes a lane's oldest due parcel, or returns nil. If its sender dies, the parcel is
// due again after the lease.
func (s *Store) ClaimParcel(ctx context.Context, lane string, now time.Time, lease time.Duration) (*Parcel, error) {
	// The outer conditions are checked again once the row is locked, so two nodes never both win.
	claimed, err := collect(ctx, s.writer, scanParcel, `UPDATE deliveries SET attempts = attempts + 1, due_at = $3
		WHERE state = 1 AND due_at <= $2 AND id = (SELECT min(id) FROM deliveries WHERE state = 1 AND lane = $1 AND due_at <= $2)
		RETURNING `+parcelColumns, lane, now.UnixMicro(), now.Add(lease).UnixMicro())
	if err != nil || len(claimed) == 0 {
		return nil, err
	}
	return &claimed[0], nil
}

// HoldParcel extends the lease of an attempt that is still going on.
func (s *Store) HoldParcel(ctx context.Context, p *Parcel, until time.Time) error {
	return s.exec(ctx, `UPDATE deliveries SET due_at = $3 WHERE id = $1 AND attempts = $2 AND state = 1`, p.ID, p.Attempts, until.UnixMicro())
}

// SettleParcel records how an attempt ended, and reports false if a later attempt has taken over.
func (tx *Tx) SettleParcel(ctx context.Context, p *Parcel, state pb.DeliveryState, due time.Time) (bool, error) {
	settled, err := collect(ctx, tx, scanOne[string], `UPDATE deliveries SET state = $3, due_at = $4
		WHERE id = $1 AND attempts = $2 AND state = 1 RETURNING id`, p.ID, p.Attempts, int32(state), due.UnixMicro())
	return len(settled) == 1, err
}

// ReviveParcels makes an incident's parcels due at once, if they failed or wait to be tried again.
func (tx *Tx) ReviveParcels(ctx context.Context, incidentID string) ([]Parcel, error) {
	return collect(ctx, tx, scanParcel, `UPDATE deliveries SET state = 1, due_at = 0, forgiven = attempts
		WHERE incident_id = $1 AND state <> 2 AND attempts > 0 RETURNING `+parcelColumns, incidentID)
}
