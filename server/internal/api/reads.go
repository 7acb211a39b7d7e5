package api

import (
	"context"
	"maps"
	"slices"
	"strings"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/server/internal/auth"
	"github.com/patchlane/patchlane/server/internal/store"
)

// GetIncident returns one incident.
func (s *Service) GetIncident(ctx context.Context, req *pb.GetIncidentRequest) (*pb.GetIncidentResponse, error) {
	id, err := s.visible(ctx, req)
	if err != nil {
		return nil, err
	}
	in, err := s.Store.Incident(ctx, id)
	return &pb.GetIncidentResponse{Incident: shownTo(ctx, in)}, err
}

// ListIncidents returns a page of the incidents that the caller may know of.
func (s *Service) ListIncidents(ctx context.Context, req *pb.ListIncidentsRequest) (*pb.ListIncidentsResponse, error) {
	filter := store.Filter{
		Scope: auth.Scope(callerOf(ctx)), States: req.GetStates(), Target: req.GetTarget(), Severity: req.GetSeverity(), AwaitingFirst: req.GetAwaitingFirst(),
		Search: req.GetSearch(), BenchmarkID: strings.ToLower(req.GetBenchmarkId()),
	}
	page, next, err := paginate(req, func(after store.Position, limit int) ([]*pb.IncidentSummary, error) {
		return s.Store.List(ctx, filter, after, limit)
	}, store.PositionOf)
	response := &pb.ListIncidentsResponse{Incidents: page, NextPageToken: next}
	if err != nil || !req.GetWithCounts() {
		return response, err
	}
	filter.States = nil
	counts, err := s.Store.Counts(ctx, filter)
	for _, state := range slices.Sorted(maps.Keys(counts)) {
		response.Counts = append(response.Counts, &pb.StateCount{State: state, Count: counts[state]})
	}
	return response, err
}

// ListTargets returns a page of the targets that the caller may use.
func (s *Service) ListTargets(ctx context.Context, req *pb.ListTargetsRequest) (*pb.ListTargetsResponse, error) {
	var targets []*pb.Target
	for _, name := range s.Pipeline.TargetNames() {
		if allowTarget(ctx, name) == nil {
			targets = append(targets, &pb.Target{Name: name, Engineers: s.Pipeline.EngineersOf(name, nil)})
		}
	}
	page, next, err := paginateAll(req, targets, (*pb.Target).GetName)
	return &pb.ListTargetsResponse{Targets: page, NextPageToken: next, Engineers: slices.Sorted(maps.Keys(s.Pipeline.Engineers))}, err
}
