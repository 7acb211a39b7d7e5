package pipeline

import (
	"context"
	"slices"
	"time"

	"github.com/google/uuid"
	"google.golang.org/protobuf/proto"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/server/internal/incident"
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
	// Either Finding names a configured target, or Subject brings its own source.
	Finding *pb.Finding
	Subject func(context.Context) (*Subject, error)
	// Engineers defaults to the target's.
	Engineers   []string
	BenchmarkID string
	// Accept answers questions in advance. The caller must be one who could approve.
	Accept []string
	// origin, if set, is the incident whose patch and reproducer this one judges again.
	origin *pb.Incident
}

// Trigger raises an incident, or joins the caller's one with the finding's dedup key. It returns
// once that is durable.
func (p *Pipeline) Trigger(ctx context.Context, request Request) (*pb.Incident, error) {
	p.storm.note(time.Now())
	id, err := p.Store.Answered(ctx, request.key())
	if err != nil {
		return nil, err
	}
	if id != "" {
		return p.repeat(ctx, request, id)
	}
	// Joining needs no source, so losses are recorded even while the repository cannot be read.
	if request.Finding.GetDedupKey() != "" {
		if in, err := p.answer(ctx, request, nil, nil); in != nil || err != nil {
			return in, err
		}
	}
	subject, err := p.admit(ctx, request)
	if err != nil {
		return nil, err
	}
	return despiteSweeps(func() (*pb.Incident, error) {
		draft, err := p.draft(ctx, request, subject)
		if err != nil {
			return nil, err
		}
		return p.answer(ctx, request, draft, subject.Config)
	})
}

// repeat answers a request that was answered before.
func (p *Pipeline) repeat(ctx context.Context, request Request, id string) (*pb.Incident, error) {
	if request.Finding.GetDedupKey() != "" {
		return p.Store.IncidentWithoutTransactions(ctx, id)
	}
	return p.Store.Incident(ctx, id)
}

func (r Request) key() store.Request {
	return store.Request{Caller: r.Caller, ID: r.ID, Fingerprint: r.Fingerprint}
}

// answer returns the incident that a request has raised, can join, or now raises from draft. With no
// draft, that may be none.
func (p *Pipeline) answer(ctx context.Context, request Request, draft *pb.Incident, configFile []byte) (in *pb.Incident, err error) {
	var earlier string
	err = p.Store.Act(ctx, request.Caller, "trigger", func(tx *store.Tx, entry *store.AuditEntry) (err error) {
		if earlier, err = tx.Answered(ctx, request.key()); err == nil && earlier == "" {
			if in, err = p.join(ctx, tx, request); err == nil && in == nil && draft != nil {
				in, err = draft, p.raise(ctx, tx, draft, configFile)
			}
		}
		if err != nil || in == nil {
			entry.Action = ""
			return err
		}
		entry.Subject, entry.Detail = in.GetId(), withAnswers(in.GetFinding().GetTarget(), in.GetAccepted())
		return tx.Answer(ctx, request.key(), in.GetId())
	})
	switch {
	case err != nil:
		return nil, err
	case earlier != "":
		return p.repeat(ctx, request, earlier)
	}
	return in, nil
}

func (p *Pipeline) draft(ctx context.Context, request Request, subject *Subject) (*pb.Incident, error) {
	if request.origin != nil {
		if err := p.carryReproducer(ctx, request.origin, subject); err != nil {
			return nil, err
		}
	}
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
		Reporter: request.Caller, BenchmarkId: request.BenchmarkID, Engineers: request.Engineers, Accepted: request.Accept,
	}
	if subject.Finding.GetReproducer() != nil {
		draft.Reproduction = &pb.Reproduction{Author: request.Caller}
	}
	if len(subject.Finding.GetCandidatePatch()) > 0 {
		if !slices.Contains(request.Engineers, incident.Candidate) {
			draft.Engineers = slices.Concat([]string{incident.Candidate}, request.Engineers)
		}
		draft.CandidateAuthors = []string{request.Caller}
	} else if len(request.Engineers) == 0 {
		draft.Engineers = p.EngineersOf(subject.Finding.GetTarget(), settings)
	}
	if origin := request.origin; origin != nil {
		draft.CandidateAuthors, draft.Reproduction.Author = origin.GetPatch().GetAuthors(), origin.GetReproduction().GetAuthor()
		draft.Origin = originOf(origin)
	}
	draft.ExternalAuthors = draft.GetCandidateAuthors()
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

// join returns nil if there is no incident to join. A finding with a patch of its own joins none, since
// that patch would go unjudged.
func (p *Pipeline) join(ctx context.Context, tx *store.Tx, request Request) (*pb.Incident, error) {
	finding := request.Finding
	if finding.GetDedupKey() == "" || len(finding.GetCandidatePatch()) > 0 {
		return nil, nil
	}
	id, err := tx.Joinable(ctx, request.Caller, finding.GetTarget(), finding.GetDedupKey())
	if err != nil || id == "" {
		return nil, err
	}
	return tx.UpdateWithoutTransactions(ctx, id, func(c *incident.Change) error {
		if retried, err := c.Join(request.Caller, finding); err != nil || !retried {
			return err
		}
		return p.requeue(ctx, tx, c.Incident)
	})
}

func (p *Pipeline) raise(ctx context.Context, tx *store.Tx, draft *pb.Incident, configFile []byte) error {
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
	p.queued.add(draft)
	if configFile == nil {
		return nil
	}
	return tx.PutRecord(ctx, draft.GetId(), configRecord, configFile)
}
