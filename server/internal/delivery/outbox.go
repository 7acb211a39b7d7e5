// Package delivery owns what incidents owe to the outside: webhooks, branches and pull requests.
// Each is a row and a River job, committed with the change that caused it and sent at least once.
package delivery

import (
	"context"
	"encoding/json"
	"log/slog"
	"slices"

	"github.com/google/uuid"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/internal/text"
	"github.com/patchlane/patchlane/server/internal/evidence"
	"github.com/patchlane/patchlane/server/internal/incident"
	"github.com/patchlane/patchlane/server/internal/refusal"
	"github.com/patchlane/patchlane/server/internal/store"
)

// The kinds of delivery.
const (
	kindWebhook     = "webhook"
	kindBranch      = "branch"
	kindPullRequest = "pull-request"
)

const (
	pending   = pb.DeliveryState_DELIVERY_STATE_PENDING
	delivered = pb.DeliveryState_DELIVERY_STATE_DELIVERED
	failed    = pb.DeliveryState_DELIVERY_STATE_FAILED

	// maxShown bounds the deliveries that an incident lists, since alerts can go on for days.
	maxShown = 100
)

// Outbox queues deliveries and sends them.
type Outbox struct {
	Store    *store.Store
	Webhooks []*Webhook
	// Repositories holds the targets that ask for a branch, by name.
	Repositories map[string]*Repository
	// Evidence reads an incident with its source.
	Evidence func(ctx context.Context, incidentID string) (evidence.Contents, error)
	// Quiet, if set, picks incidents of which nobody outside is told.
	Quiet func(*pb.Incident) bool
	// QueueLogger is River's.
	Logger, QueueLogger *slog.Logger
}

// OnChange is the store's hook: it queues what a change to an incident calls for.
func (o *Outbox) OnChange(ctx context.Context, tx *store.Tx, c *incident.Change) error {
	in := c.Incident
	if in.GetBenchmarkId() != "" || o.Quiet != nil && o.Quiet(in) {
		return nil
	}
	target := in.GetFinding().GetTarget()
	if repo := o.Repositories[target]; repo != nil && in.GetState() == incident.Resolved && c.From != incident.Resolved {
		if err := o.post(ctx, tx, c, kindBranch, targetLane(target), repo.describe()+" "+branchName(in), struct{}{}); err != nil {
			return err
		}
	}
	if event := eventOf(c); event != "" {
		return o.announce(ctx, tx, c, newMessage(event, c))
	}
	return nil
}

func targetLane(target string) string { return "target " + target }

func (o *Outbox) announce(ctx context.Context, tx *store.Tx, c *incident.Change, m message) error {
	for _, hook := range o.Webhooks {
		if hook.wants(m) {
			if err := o.post(ctx, tx, c, kindWebhook, hook.lane(), hook.describe()+" "+m.Type, m); err != nil {
				return err
			}
		}
	}
	return nil
}

func (o *Outbox) post(ctx context.Context, tx *store.Tx, c *incident.Change, kind, lane, destination string, payload any) error {
	id, err := uuid.NewV7()
	if err != nil {
		return err
	}
	p := store.Parcel{ID: id.String(), IncidentID: c.Incident.GetId(), Kind: kind, Lane: lane, Destination: destination}
	if p.Payload, err = json.Marshal(payload); err != nil {
		return err
	}
	show(c, &p, pending, "")
	if err := tx.Post(ctx, p); err != nil {
		return err
	}
	return enqueue(ctx, tx, o.Store, p)
}

// show puts a parcel's state in its incident.
func show(c *incident.Change, p *store.Parcel, state pb.DeliveryState, detail string) *pb.Delivery {
	d := &pb.Delivery{
		Id: p.ID, Kind: p.Kind, Destination: p.Destination, State: state, Attempts: p.Attempts, Detail: text.Line(detail, 1000), UpdateTime: c.Now,
	}
	list := c.Incident.Deliveries
	if i := slices.IndexFunc(list, func(old *pb.Delivery) bool { return old.Id == p.ID }); i >= 0 {
		list[i] = d
		return d
	}
	for _, state := range []pb.DeliveryState{delivered, pending, failed} {
		oldest := slices.IndexFunc(list, func(old *pb.Delivery) bool { return old.Kind == kindWebhook && old.State == state })
		if len(list) >= maxShown && oldest >= 0 {
			list = slices.Delete(list, oldest, oldest+1)
		}
	}
	c.Incident.Deliveries = append(list, d)
	return d
}

// Retry sends again, at once, the deliveries of an incident that failed or are waiting after a failure.
func Retry(ctx context.Context, s *store.Store, caller, id string) (*pb.Incident, error) {
	return s.ActOn(ctx, store.AuditEntry{Caller: caller, Action: "retry-deliveries", Subject: id}, func(tx *store.Tx, c *incident.Change) error {
		parcels, err := tx.ReviveParcels(ctx, id)
		if err != nil {
			return err
		}
		if len(parcels) == 0 {
			return refusal.Precondition("NO_FAILED_DELIVERY", "incident %s has no failed delivery", id)
		}
		for _, p := range parcels {
			show(c, &p, pending, "To be sent again.")
		}
		c.Emit(incident.Note("Sending %d of the deliveries again", len(parcels)))
		return enqueue(ctx, tx, s, parcels...)
	})
}
