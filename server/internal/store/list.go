package store

import (
	"context"
	"database/sql"
	"errors"
	"slices"
	"strconv"
	"strings"

	"google.golang.org/protobuf/proto"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/server/internal/incident"
)

// Scope is the part of the incidents that a caller may know of. The zero value is all of them.
type Scope struct {
	Reporter string
	Targets  []string
	DemoOnly bool
}

func (s Scope) conditions(args *arguments) []string {
	where := []string{"1 = 1"}
	if s.Reporter != "" {
		where = append(where, "reporter = "+args.add(s.Reporter))
	}
	if len(s.Targets) > 0 {
		where = append(where, "target IN ("+args.add(anys(s.Targets)...)+")")
	}
	if s.DemoOnly {
		where = append(where, "demo = 1")
	}
	return where
}

// InScope returns nil when the incident exists within scope, and the same refusal otherwise.
func (s *Store) InScope(ctx context.Context, id string, scope Scope) error {
	args := arguments{id}
	query := `SELECT id FROM incidents WHERE id = $1 AND ` + strings.Join(scope.conditions(&args), " AND ")
	err := s.reader.QueryRowContext(ctx, query, args...).Scan(&id)
	if errors.Is(err, sql.ErrNoRows) {
		return UnknownIncident(id)
	}
	return err
}

// Filter chooses incidents. Zero fields choose all.
type Filter struct {
	Scope    Scope
	States   []pb.IncidentState
	Target   string
	Severity pb.Severity
	// AwaitingFirst puts incidents that await a decision before the rest.
	AwaitingFirst bool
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
		Awaiting: summary.GetState() == incident.AwaitingApproval && summary.GetBenchmarkId() == "",
		Created:  summary.GetCreateTime().AsTime().UnixMicro(),
		ID:       summary.GetId(),
	}
}

// awaitsDecision leaves out a benchmark's incidents, whose patches are only there to be scored.
const awaitsDecision = "(state = 6 AND benchmark_id = '')"

// List returns up to limit incidents after a position, newest first.
func (s *Store) List(ctx context.Context, filter Filter, after Position, limit int) ([]*pb.IncidentSummary, error) {
	if !filter.AwaitingFirst {
		return s.list(ctx, filter, "1 = 1", after, limit)
	}
	var page []*pb.IncidentSummary
	if after.ID == "" || after.Awaiting {
		var err error
		if page, err = s.list(ctx, filter, awaitsDecision, after, limit); err != nil || len(page) == limit {
			return page, err
		}
		after = Position{}
	}
	rest, err := s.list(ctx, filter, "NOT "+awaitsDecision, after, limit-len(page))
	return append(page, rest...), err
}

// list returns those that also meet a condition.
func (s *Store) list(ctx context.Context, filter Filter, condition string, after Position, limit int) ([]*pb.IncidentSummary, error) {
	var args arguments
	where := append(filter.Scope.conditions(&args), condition)
	if len(filter.States) > 0 {
		where = append(where, inStates(filter.States...))
	}
	if filter.Target != "" {
		where = append(where, "target = "+args.add(filter.Target))
	}
	if filter.Severity != pb.Severity_SEVERITY_UNSPECIFIED {
		where = append(where, "severity = "+args.add(int32(filter.Severity)))
	}
	if after.ID != "" {
		where = append(where, "(created_at, id) < ("+args.add(after.Created, after.ID)+")")
	}
	query := `SELECT summary, benchmark_id FROM incidents WHERE ` + strings.Join(where, " AND ") + ` ORDER BY created_at DESC, id DESC` + args.limit(limit)
	return collect(ctx, s.reader, scanSummary, query, args...)
}

func inStates(states ...pb.IncidentState) string {
	var numbers []string
	for _, state := range states {
		numbers = append(numbers, strconv.Itoa(int(state)))
	}
	condition := "state IN (" + strings.Join(numbers, ", ") + ")"
	if slices.Contains(states, incident.AwaitingApproval) {
		condition += " AND (state <> 6 OR " + awaitsDecision + ")"
	}
	return condition
}

func scanSummary(rows *sql.Rows, into **pb.IncidentSummary) error {
	var encoded sql.RawBytes
	*into = &pb.IncidentSummary{}
	if err := rows.Scan(&encoded, &(*into).BenchmarkId); err != nil {
		return err
	}
	return proto.UnmarshalOptions{Merge: true}.Unmarshal(encoded, *into)
}

// Count returns how many incidents a list of one state would hold.
func (s *Store) Count(ctx context.Context, state pb.IncidentState) (n int64, err error) {
	err = s.reader.QueryRowContext(ctx, `SELECT count(*) FROM incidents WHERE `+inStates(state)).Scan(&n)
	return n, err
}
