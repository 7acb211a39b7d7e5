package store

import (
	"context"
	"slices"
	"strings"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
)

func (tx *Tx) saveEvents(ctx context.Context, incidentID string, events []*pb.Event) error {
	for batch := range slices.Chunk(events, 50) {
		args := arguments{incidentID}
		var rows []string
		for _, event := range batch {
			body, err := encode(event)
			if err != nil {
				return err
			}
			rows = append(rows, "($1, "+args.add(event.GetSequence(), body)+")")
		}
		if err := tx.exec(ctx, `INSERT INTO events (incident_id, sequence, body) VALUES `+strings.Join(rows, ", "), args...); err != nil {
			return err
		}
	}
	return nil
}

// Events returns up to limit events after a sequence number, in order.
func (s *Store) Events(ctx context.Context, incidentID string, after int64, limit int) ([]*pb.Event, error) {
	return collect(ctx, s.reader, scanMessage[pb.Event],
		`SELECT body FROM events WHERE incident_id = $1 AND sequence > $2 ORDER BY sequence LIMIT $3`, incidentID, after, limit)
}
