package api

import (
	"context"
	"maps"
	"slices"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/server/internal/benchmark"
	"github.com/patchlane/patchlane/server/internal/refusal"
	"github.com/patchlane/patchlane/server/internal/scenario"
)

// ListCases returns a page of the demo bank's cases, or of a configured set's.
func (s *Service) ListCases(ctx context.Context, req *pb.ListCasesRequest) (*pb.ListCasesResponse, error) {
	if set := req.GetCaseSet(); set != "" {
		if err := allowTarget(ctx, benchmark.Target(set)); err != nil {
			return nil, err
		}
	}
	catalog, err := s.Benchmarks.Catalog(ctx, req.GetCaseSet())
	if err != nil {
		return nil, err
	}
	sets := slices.DeleteFunc(slices.Sorted(maps.Keys(s.Benchmarks.CaseSets)), func(set string) bool {
		return allowTarget(ctx, benchmark.Target(set)) != nil
	})
	page, next, err := paginateAll(req, catalog.Cases(), (*pb.Case).GetId)
	return &pb.ListCasesResponse{Cases: page, NextPageToken: next, CaseSets: sets}, err
}

// CheckScenario answers no for a refused combination. Whatever else TriggerIncident would refuse of a
// scenario is an error here too, with the same code.
func (s *Service) CheckScenario(_ context.Context, req *pb.CheckScenarioRequest) (*pb.CheckScenarioResponse, error) {
	catalog, err := scenario.Builtin()
	if err != nil {
		return nil, err
	}
	err = catalog.Check(req.GetScenario())
	if refusal.Is(err, refusal.KindPrecondition) {
		return &pb.CheckScenarioResponse{Allowed: new(false), Reason: err.Error()}, nil
	}
	return &pb.CheckScenarioResponse{Allowed: new(true)}, err
}
