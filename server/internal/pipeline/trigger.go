package pipeline

import (
	"context"
	"slices"
	"time"

	"github.com/google/uuid"
	"google.golang.org/protobuf/proto"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/server/internal/incident"
	"github.com/patchlane/patchlane/server/internal/refusal"
	"github.com/patchlane/patchlane/server/internal/store"
	"github.com/patchlane/patchlane/server/internal/target/config"
)

// Request asks for an incident.
type Request struct {
	Caller string
	// ID, if set, makes a repeat by the same caller return the same incident, provided that its
	// Fingerprint is the same too.
	ID          string
	Fingerprint string
	// Subject is not called for a repeat.
	Subject func(context.Context) (*Subject, error)
	// Engineers defaults to the target's.
	Engineers   []string
	BenchmarkID string
	// authors, if not nil, wrote the candidate patch in place of the caller.
	authors []string
}

// Trigger raises an incident, or joins the one that has the finding's dedup key. It returns once
// that is durable.
func (p *Pipeline) Trigger(ctx context.Context, request Request) (*pb.Incident, error) {
	key := store.Request{Caller: request.Caller, ID: request.ID, Fingerprint: request.Fingerprint}
	id, err := p.Store.Answered(ctx, key)
	if err != nil {
		return nil, err
	}
	if id != "" {
		return p.Store.Incident(ctx, id)
	}
	subject, err := request.Subject(ctx)
	if err != nil {
		return nil, err
	}
	draft, err := p.draft(ctx, request, subject)
	if err != nil {
		return nil, err
	}

	var in *pb.Incident
	err = p.Store.Act(ctx, request.Caller, "trigger", func(tx *store.Tx, entry *store.AuditEntry) (err error) {
		if id, err = tx.Answered(ctx, key); err != nil || id != "" {
			entry.Action = ""
			return err
		}
		if in, err = p.join(ctx, tx, draft.GetFinding()); err == nil && in == nil {
			in, err = draft, p.raise(ctx, tx, draft, subject.Config)
		}
		if err != nil {
			return err
		}
		entry.Subject, entry.Detail = in.GetId(), subject.Finding.GetTarget()
		return tx.Answer(ctx, key, in.GetId())
	})
	if err == nil && in == nil {
		return p.Store.Incident(ctx, id)
	}
	return in, err
}

func (p *Pipeline) draft(ctx context.Context, request Request, subject *Subject) (*pb.Incident, error) {
	settings, err := subject.check()
	if err != nil {
		return nil, err
	}
	id, err := uuid.NewV7()
	if err != nil {
		return nil, err
	}
	draft := &pb.Incident{
		Id: id.String(), Finding: proto.CloneOf(subject.Finding), Scenario: subject.Scenario,
		Reporter: request.Caller, BenchmarkId: request.BenchmarkID, Engineers: request.Engineers,
	}
	if subject.Finding.GetReproducer() != nil {
		draft.Reproduction = &pb.Reproduction{Author: request.Caller}
	}
	if len(subject.Finding.GetCandidatePatch()) > 0 {
		if !slices.Contains(request.Engineers, incident.Candidate) {
			draft.Engineers = slices.Concat([]string{incident.Candidate}, request.Engineers)
		}
		if draft.ExternalAuthors = request.authors; request.authors == nil {
			draft.ExternalAuthors = []string{request.Caller}
		}
	} else if len(request.Engineers) == 0 {
		draft.Engineers = p.EngineersOf(subject.Finding.GetTarget(), settings)
	}
	if err := p.CheckEngineers(draft.GetEngineers()); err != nil {
		return nil, err
	}
	draft.Base, err = p.pin(ctx, subject)
	return draft, err
}

// EngineersOf returns a target's engineers: the operator's choice, else that of its patchlane.yaml,
// else the default. settings may be nil.
func (p *Pipeline) EngineersOf(target string, settings *config.Config) []string {
	if chosen := p.Targets[target].Engineers; len(chosen) > 0 {
		return chosen
	}
	if settings != nil && len(settings.Engineers) > 0 {
		return settings.Engineers
	}
	return p.DefaultEngineers
}

// join adds a finding's transactions to the incident with its dedup key. It returns nil if there is none.
func (p *Pipeline) join(ctx context.Context, tx *store.Tx, finding *pb.Finding) (*pb.Incident, error) {
	if finding.GetDedupKey() == "" {
		return nil, nil
	}
	id, err := tx.Joinable(ctx, finding.GetTarget(), finding.GetDedupKey())
	if err != nil || id == "" {
		return nil, err
	}
	return tx.Update(ctx, id, func(c *incident.Change) error {
		if len(finding.GetTransactions()) == 0 {
			c.Emit(incident.Note("Reported again: %s", finding.GetTitle()))
		}
		return c.AddTransactions(finding.GetTransactions())
	})
}

func (p *Pipeline) raise(ctx context.Context, tx *store.Tx, draft *pb.Incident, configFile []byte) error {
	if p.queued.Load() >= p.MaxQueued {
		return refusal.Exhausted("QUEUE_FULL", "the queue is at its limit of %d incidents; try again later", p.MaxQueued)
	}
	change, err := incident.Raise(draft, time.Now())
	if err != nil {
		return err
	}
	job, err := p.insertJob(ctx, tx, draft)
	if err != nil {
		return err
	}
	if err := tx.Create(ctx, change, job); err != nil {
		return err
	}
	p.queued.Add(1)
	if configFile == nil {
		return nil
	}
	return tx.PutRecord(ctx, draft.GetId(), configRecord, configFile)
}
