package server

import (
	"context"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/server/internal/api"
	"github.com/patchlane/patchlane/server/internal/pipeline"
	"github.com/patchlane/patchlane/server/internal/scenario"
	"github.com/patchlane/patchlane/server/internal/store"
)

// recentDemoRuns is how far back a public demo looks for a run of each case.
const recentDemoRuns = 500

// wirePublicDemo runs each case that has no stored run, so that visitors have something to replay.
func (n *node) wirePublicDemo(ctx context.Context) error {
	if !n.cfg.PublicDemo {
		return nil
	}
	catalog, err := scenario.Builtin()
	if err != nil {
		return err
	}
	stored, err := n.store.List(ctx, store.Filter{Scope: store.Scope{DemoOnly: true}}, store.Position{}, recentDemoRuns)
	if err != nil {
		return err
	}
	ran := map[string]bool{}
	for _, summary := range stored {
		in, err := n.store.Incident(ctx, summary.GetId())
		if err != nil {
			return err
		}
		if bugs := in.GetScenario().GetBugs(); len(bugs) == 1 {
			ran[bugs[0].GetCaseId()] = true
		}
	}
	for _, safeguard := range catalog.Cases() {
		if ran[safeguard.GetId()] {
			continue
		}
		// The request id keeps nodes that start together from raising a case twice.
		_, err := n.pipeline.Trigger(ctx, pipeline.Request{
			Caller: "local:public-demo", ID: safeguard.GetId(),
			Subject: func(context.Context) (*pipeline.Subject, error) {
				return api.ScenarioSubject(&pb.Scenario{Bugs: []*pb.Bug{{CaseId: safeguard.GetId()}}})
			},
		})
		if err != nil {
			return err
		}
	}
	return nil
}
