package pipeline

import (
	"context"
	"slices"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/server/internal/incident"
	"github.com/patchlane/patchlane/server/internal/refusal"
	"github.com/patchlane/patchlane/server/internal/store"
)

// Retry runs an incident again.
func (p *Pipeline) Retry(ctx context.Context, caller string, request *pb.RetryIncidentRequest) (*pb.Incident, error) {
	if err := p.CheckEngineers(request.GetEngineers()); err != nil {
		return nil, err
	}
	if request.GetDefaultEngineers() && len(request.GetEngineers()) > 0 {
		return nil, refusal.Invalid("TWO_CHOICES", "give engineers or default_engineers, not both")
	}
	in, err := p.Store.Incident(ctx, request.GetIncidentId())
	if err != nil {
		return nil, err
	}
	request, objection, err := withWrongExamples(in, request)
	if err != nil {
		return nil, err
	}
	if request.GetRebase() {
		if request.GetGuidance() != "" || request.GetReproducer() != nil || len(request.GetEngineers()) > 0 || request.GetDefaultEngineers() {
			return nil, refusal.Invalid("REBASE_ALONE", "rebase judges the same patch again, so it takes no guidance, reproducer or engineers")
		}
		return p.rebase(ctx, caller, in)
	}
	latest, err := p.latestSource(ctx, in, request)
	if err != nil {
		return nil, err
	}
	engineers, err := p.planRetry(ctx, in, latest, request)
	if err != nil {
		return nil, err
	}
	if err := p.declineAs(ctx, caller, objection, in); err != nil {
		return nil, err
	}
	return despiteSweeps(func() (_ *pb.Incident, err error) {
		var base *pb.Base
		if latest != nil {
			if base, err = p.pin(ctx, latest); err != nil {
				return nil, err
			}
		}
		return p.Store.ActOn(ctx, store.AuditEntry{Caller: caller, Action: "retry", Subject: in.GetId()}, func(tx *store.Tx, c *incident.Change) error {
			if err := c.Retry(caller, request.GetGuidance(), request.GetReproducer(), engineers); err != nil {
				return err
			}
			if base != nil {
				c.Repin(base)
				if err := tx.PutRecord(ctx, in.GetId(), configRecord, latest.Config); err != nil {
					return err
				}
			}
			return p.requeue(ctx, tx, c.Incident)
		})
	})
}

// latestSource returns the target as it is now if a retry is to run on that, and else nil.
func (p *Pipeline) latestSource(ctx context.Context, in *pb.Incident, request *pb.RetryIncidentRequest) (*Subject, error) {
	_, configured := p.Targets[in.GetFinding().GetTarget()]
	configured = configured && in.GetScenario() == nil
	if request.GetLatestSource() && !configured {
		return nil, refusal.Precondition("NO_LATEST_SOURCE", "incident %s is not of a configured target, so it has only the source that it was raised with", in.GetId())
	}
	// The test that such an incident is given was most likely committed since, and nothing rests on its source yet.
	lackedATest := in.GetState() == incident.AwaitingReproducer || in.GetOutcome().GetCause() == pb.Cause_CAUSE_TEST_MISSING
	if request.GetLatestSource() || configured && lackedATest && request.GetReproducer() != nil && len(in.GetAttempts()) == 0 {
		return p.targetSubject(ctx, in.GetFinding())
	}
	return nil, nil
}

// planRetry refuses a reproducer that does not fit the source, and returns the engineers to ask if
// those change. subject is nil where the source stays.
func (p *Pipeline) planRetry(ctx context.Context, in *pb.Incident, subject *Subject, request *pb.RetryIncidentRequest) (engineers []string, err error) {
	engineers = request.GetEngineers()
	if slices.Contains(engineers, incident.Candidate) && len(in.GetFinding().GetCandidatePatch()) == 0 {
		return nil, refusal.Invalid("BAD_PATCH", "incident %s has no candidate patch", in.GetId())
	}
	// Guidance is for an engineer, and a finding's own patch cannot take it.
	needsEngineer := len(engineers) == 0 && request.GetGuidance() != "" && slices.Equal(in.GetEngineers(), []string{incident.Candidate})
	wantsDefault := needsEngineer || request.GetDefaultEngineers()
	if request.GetReproducer() == nil && !wantsDefault {
		return engineers, nil
	}
	if subject == nil {
		if subject, err = p.storedSubject(ctx, in); err != nil {
			return nil, err
		}
	}
	frozen, err := subject.frozen(request.GetReproducer())
	if err != nil || !wantsDefault {
		return engineers, err
	}
	engineers = p.EngineersOf(in.GetFinding().GetTarget(), frozen.Config)
	return engineers, p.CheckEngineers(engineers)
}

// originOf names who first wrote an incident's patch, however often it was rebased since.
func originOf(in *pb.Incident) *pb.Origin {
	engineer := incident.LastAttempt(in).GetEngineer()
	if engineer == incident.Candidate && in.GetOrigin() != nil {
		return in.GetOrigin()
	}
	return &pb.Origin{IncidentId: in.GetId(), Engineer: engineer}
}
