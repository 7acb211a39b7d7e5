package api

import (
	"cmp"
	"context"
	"slices"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/server/internal/auth"
	"github.com/patchlane/patchlane/server/internal/pipeline"
	"github.com/patchlane/patchlane/server/internal/scenario"
)

// TriggerIncident raises an incident from a finding or a scenario.
func (s *Service) TriggerIncident(ctx context.Context, req *pb.TriggerIncidentRequest) (*pb.TriggerIncidentResponse, error) {
	target := cmp.Or(req.GetFinding().GetTarget(), scenario.DemoTarget)
	if err := allowTarget(ctx, target); err != nil {
		return nil, err
	}
	if err := s.allowEngineers(ctx, target, req.GetEngineers()...); err != nil {
		return nil, err
	}
	accept := slices.Concat(req.GetAccept(), req.GetFinding().GetReproducer().GetChangedTests().GetAccepted())
	slices.Sort(accept)
	if len(accept) > 0 {
		if err := auth.Allow(callerOf(ctx), "answering a question in advance; leave that to the approver", approver); err != nil {
			return nil, err
		}
	}
	digest, err := fingerprint(req)
	if err != nil {
		return nil, err
	}
	in, err := s.Pipeline.Trigger(ctx, pipeline.Request{
		Caller: callerOf(ctx).GetName(), ID: req.GetRequestId(), Fingerprint: digest, Engineers: req.GetEngineers(), Finding: req.GetFinding(), Accept: slices.Compact(accept),
		Subject: func(context.Context) (*pipeline.Subject, error) { return ScenarioSubject(req.GetScenario()) },
	})
	return &pb.TriggerIncidentResponse{Incident: shownTo(ctx, in)}, err
}

// ScenarioSubject turns a scenario into an ordinary finding with its trees.
func ScenarioSubject(bugs *pb.Scenario) (*pipeline.Subject, error) {
	catalog, err := scenario.Builtin()
	if err != nil {
		return nil, err
	}
	built, err := catalog.Build(bugs)
	if err != nil {
		return nil, err
	}
	return &pipeline.Subject{Finding: built.Finding, Scenario: built.Scenario, Tree: built.Tree, HeldOut: built.HeldOut}, nil
}
