package pipeline

import (
	"context"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/internal/review"
	"github.com/patchlane/patchlane/server/internal/incident"
	"github.com/patchlane/patchlane/server/internal/refusal"
	"github.com/patchlane/patchlane/server/internal/store"
)

const engineerTokenLife = 24 * time.Hour

// Cancel stops an incident, provided that it is still in one of the states, if any are given. Its run,
// on whichever node, notices within a fraction of a second.
func (p *Pipeline) Cancel(ctx context.Context, caller, id, comment string, states ...pb.IncidentState) (*pb.Incident, error) {
	return p.Store.ActOn(ctx, store.AuditEntry{Caller: caller, Action: "cancel", Subject: id}, func(_ *store.Tx, c *incident.Change) error {
		if len(states) > 0 && !slices.Contains(states, c.From) {
			return refusal.Precondition("WRONG_STATE", "incident %s has become %s meanwhile", id, incident.StateName(c.From))
		}
		return c.Cancel(caller, comment)
	})
}

// rebase raises a new incident that judges a verified patch on the target as it is now. The money to
// reverse stays with the old one, so that nobody reverses it twice.
func (p *Pipeline) rebase(ctx context.Context, caller string, old *pb.Incident) (*pb.Incident, error) {
	if !review.Ready(old.GetVerification().GetVerdict()) || old.GetScenario() != nil || old.GetBenchmarkId() != "" {
		return nil, refusal.Precondition("NOTHING_TO_REBASE", "incident %s has no verified patch to a configured target", old.GetId())
	}
	finding := proto.CloneOf(old.GetFinding())
	finding.CandidatePatch, finding.Transactions, finding.DedupKey = []byte(writtenDiff(old.GetPatch())), nil, ""
	// The transactions are what tells which text to keep from engineers, so the text goes without them.
	withheld := newRedactor(old.GetFinding().GetTransactions())
	finding.Title, finding.Description = withheld.words(finding.GetTitle()), withheld.words(finding.GetDescription())
	finding.Evidence, finding.Leads, finding.Source = withheld.exhibits(finding.GetEvidence()), withheld.leads(finding.GetLeads()), "incident "+old.GetId()
	// Nor could delivery keep them out of a commit any more.
	delivered := old.GetPatch().GetDiff()
	for _, file := range finding.GetReproducer().GetFiles() {
		delivered += "\n" + string(file.GetContent())
	}
	if withheld.words(delivered) != delivered {
		return nil, refusal.Precondition("CUSTOMER_DATA", "the patch or reproducer of incident %s names an affected customer or transaction", old.GetId())
	}
	return p.Trigger(ctx, Request{Caller: caller, Finding: finding, origin: old})
}

// ConnectEngineer returns a token for an incident's tools, and makes the caller an author of its
// patch. An incident that waits for a reproducer is given to the external engineer.
func (p *Pipeline) ConnectEngineer(ctx context.Context, caller, id string) (secret string, err error) {
	_, err = p.Store.ActOn(ctx, store.AuditEntry{Caller: caller, Action: "connect-engineer", Subject: id}, func(tx *store.Tx, c *incident.Change) error {
		retried, err := c.ConnectEngineer(caller)
		if retried {
			err = p.requeue(ctx, tx, c.Incident)
		}
		if err != nil {
			return err
		}
		secret, err = tx.CreateToken(ctx, store.Token{
			Kind: store.TokenEngineer, Caller: &pb.Caller{Name: caller}, IncidentID: id, Expires: time.Now().Add(engineerTokenLife),
		})
		return err
	})
	return secret, err
}
