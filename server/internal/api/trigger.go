package api

import (
	"context"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/server/internal/pipeline"
	"github.com/patchlane/patchlane/server/internal/scenario"
)

// TriggerIncident raises an incident from a finding or a scenario.
func (s *Service) TriggerIncident(ctx context.Context, req *pb.TriggerIncidentRequest) (*pb.TriggerIncidentResponse, error) {
	digest, err := fingerprint(req)
	if err != nil {
		return nil, err
	}
	in, err := s.Pipeline.Trigger(ctx, pipeline.Request{
		Caller: callerOf(ctx).GetName(), ID: req.GetRequestId(), Fingerprint: digest, Engineers: req.GetEngineers(),
		Subject: func(ctx context.Context) (*pipeline.Subject, error) { return s.subject(ctx, req) },
	})
	if err != nil {
		return nil, err
	}
	// A reporter whose finding joined someone else's incident may not read that one.
	if own := scopeOf(ctx).Reporter; own != "" && own != in.GetReporter() {
		in = &pb.Incident{Id: in.GetId(), State: in.GetState()}
	}
	return &pb.TriggerIncidentResponse{Incident: in}, nil
}

func (s *Service) subject(ctx context.Context, req *pb.TriggerIncidentRequest) (*pipeline.Subject, error) {
	if finding := req.GetFinding(); finding != nil {
		if err := allowTarget(ctx, finding.GetTarget()); err != nil {
			return nil, err
		}
		return s.Pipeline.TargetSubject(ctx, finding)
	}
	if err := allowTarget(ctx, scenario.DemoTarget); err != nil {
		return nil, err
	}
	return s.ScenarioSubject(req.GetScenario())
}

// ScenarioSubject turns a scenario into an ordinary finding with its trees.
func (s *Service) ScenarioSubject(bugs *pb.Scenario) (*pipeline.Subject, error) {
	catalog, err := s.Catalog()
	if err != nil {
		return nil, err
	}
	built, err := catalog.Build(bugs)
	if err != nil {
		return nil, err
	}
	return &pipeline.Subject{Finding: built.Finding, Scenario: built.Scenario, Tree: built.Tree, HeldOut: built.HeldOut}, nil
}
