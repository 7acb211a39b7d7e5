package store

import (
	"context"
	"database/sql"
	"errors"

	"google.golang.org/protobuf/proto"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/server/internal/incident"
)

// InScope returns nil when the incident exists within scope, and the same refusal otherwise.
func (s *Store) InScope(ctx context.Context, id string, scope Scope) error {
	args := arguments{id}
	query := `SELECT id FROM incidents` + scope.selection().and("id = $1").where(&args)
	err := s.reader.QueryRowContext(ctx, query, args...).Scan(&id)
	if errors.Is(err, sql.ErrNoRows) {
		return UnknownIncident(id)
	}
	return err
}

// Position is the last incident of a page. The zero value is before the first.
type Position struct {
	Awaiting bool
	Created  int64
	ID       string
}

// PositionOf returns where a list goes on after an incident.
func PositionOf(summary *pb.IncidentSummary) Position {
	return Position{
		Awaiting: summary.GetState() == incident.AwaitingApproval,
		Created:  summary.GetCreateTime().AsTime().UnixMicro(),
		ID:       summary.GetId(),
	}
}

// List returns up to limit incidents after a position, newest first.
func (s *Store) List(ctx context.Context, filter Filter, after Position, limit int) ([]*pb.IncidentSummary, error) {
	chosen := filter.selection(realToList)
	if !filter.AwaitingFirst {
		return s.list(ctx, chosen, after, limit)
	}
	var page []*pb.IncidentSummary
	if after.ID == "" || after.Awaiting {
		var err error
		if page, err = s.list(ctx, chosen.inStates(incident.AwaitingApproval), after, limit); err != nil || len(page) == limit {
			return page, err
		}
		after = Position{}
	}
	rest, err := s.list(ctx, chosen.and("state <> 6"), after, limit-len(page))
	return append(page, rest...), err
}

func (s *Store) list(ctx context.Context, chosen selection, after Position, limit int) ([]*pb.IncidentSummary, error) {
	index, err := s.bestIndex(ctx, chosen)
	if err != nil {
		return nil, err
	}
	var args arguments
	if after.ID != "" {
		chosen = chosen.and("(created_at, id) < (%s)", after.Created, after.ID)
	}
	query := `SELECT summary, benchmark_id FROM incidents` + index + chosen.where(&args) + ` ORDER BY created_at DESC, id DESC` + args.limit(limit)
	return collect(ctx, s.reader, scanSummary, query, args...)
}

func scanSummary(rows *sql.Rows, into **pb.IncidentSummary) error {
	var encoded sql.RawBytes
	*into = &pb.IncidentSummary{}
	if err := rows.Scan(&encoded, &(*into).BenchmarkId); err != nil {
		return err
	}
	return proto.UnmarshalOptions{Merge: true}.Unmarshal(encoded, *into)
}

// Counts returns how many incidents a filter chooses in each state.
func (s *Store) Counts(ctx context.Context, filter Filter) (map[pb.IncidentState]int64, error) {
	return countBy[pb.IncidentState](ctx, s.reader, "state", filter)
}

// Queued returns how many incidents of each severity wait for a worker.
func (s *Store) Queued(ctx context.Context) (map[pb.Severity]int64, error) {
	return countBy[pb.Severity](ctx, s.reader, "severity", Filter{States: []pb.IncidentState{incident.Queued}})
}

func countBy[K comparable](ctx context.Context, db querier, column string, filter Filter) (map[K]int64, error) {
	var args arguments
	query := `SELECT ` + column + `, count(*) FROM incidents` + filter.selection(realToCount).where(&args) + ` GROUP BY ` + column
	counts := map[K]int64{}
	err := each(ctx, db, func(rows *sql.Rows) error {
		var key K
		var n int64
		err := rows.Scan(&key, &n)
		counts[key] = n
		return err
	}, query, args...)
	return counts, err
}
