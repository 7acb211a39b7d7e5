package store

import (
	"context"
	"math/bits"
	"strings"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/server/internal/stored"
)

func (tx *Tx) saveEvents(ctx context.Context, incidentID string, events []*pb.Event) error {
	for len(events) > 0 {
		// Sizes that are powers of two keep the prepared statements few.
		size := min(1<<(bits.Len(uint(len(events)))-1), 32)
		args := arguments{incidentID}
		var rows []string
		for _, event := range events[:size] {
			body, err := encode(event)
			if err != nil {
				return err
			}
			rows = append(rows, "($1, "+args.add(event.GetSequence(), body)+")")
		}
		if err := tx.exec(ctx, `INSERT INTO events (incident_id, sequence, body) VALUES `+strings.Join(rows, ", "), args...); err != nil {
			return err
		}
		events = events[size:]
	}
	return nil
}

// Events returns up to limit events after a sequence number, in order.
func (s *Store) Events(ctx context.Context, incidentID string, after int64, limit int) ([]*pb.Event, error) {
	args := arguments{incidentID, after}
	query := `SELECT body FROM events WHERE incident_id = $1 AND sequence > $2 ORDER BY sequence` + args.limit(limit)
	events, err := collect(ctx, s.reader, scanMessage[pb.Event], query, args...)
	for _, event := range events {
		stored.CompleteEvent(event)
	}
	return events, err
}
