package delivery

import (
	"context"
	"fmt"
	"slices"
	"time"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/server/internal/delivery/retry"
	"github.com/patchlane/patchlane/server/internal/incident"
	"github.com/patchlane/patchlane/server/internal/store"
)

// receipt is what came of a delivery.
type receipt struct {
	detail string
	// pushed is set for a branch, and for a pull request.
	pushed *pushed
}

func (o *Outbox) webhook(lane string) *Webhook {
	if i := slices.IndexFunc(o.Webhooks, func(w *Webhook) bool { return w.lane() == lane }); i >= 0 {
		return o.Webhooks[i]
	}
	return nil
}

func (o *Outbox) send(ctx context.Context, p *store.Parcel) (receipt, error) {
	if p.Kind == kindWebhook {
		hook := o.webhook(p.Lane)
		if hook == nil {
			return receipt{}, retry.Neverf("the server's configuration no longer has this webhook")
		}
		return hook.send(ctx, p)
	}
	contents, err := o.Evidence(ctx, p.IncidentID)
	if err != nil {
		return receipt{}, err
	}
	repo := o.Repositories[contents.Incident.GetFinding().GetTarget()]
	switch {
	case repo == nil || p.Kind == kindPullRequest && repo.Forge == nil:
		return receipt{}, retry.Neverf("the server's configuration no longer asks for a %s for this target", p.Kind)
	case p.Kind == kindBranch:
		return repo.push(ctx, contents)
	}
	return repo.openPullRequest(ctx, contents.Incident, p.Payload)
}

// outcome is how an attempt ended.
type outcome struct {
	state pb.DeliveryState
	// pause is the time until the next attempt, if the state is pending.
	pause time.Duration
	receipt
	failure error
}

// settle commits an attempt's outcome together with whatever follows from it.
func (o *Outbox) settle(ctx context.Context, p *store.Parcel, result outcome) error {
	state, detail := result.state, result.detail
	switch state {
	case pending:
		detail = fmt.Sprintf("%v; the next attempt is in %s", result.failure, result.pause.Round(time.Second))
	case failed:
		detail = result.failure.Error()
		o.Logger.Warn("a delivery failed", "incident", p.IncidentID, "kind", p.Kind, "destination", p.Destination, "error", result.failure)
	}
	return o.Store.Write(ctx, func(tx *store.Tx) error {
		_, err := tx.UpdateBody(ctx, p.IncidentID, func(c *incident.Change) error {
			if current, err := tx.SettleParcel(ctx, p, state); !current {
				return err
			}
			c.Emit(&pb.Event{
				Summary: fmt.Sprintf("The %s to %s: %s", p.Kind, p.Destination, detail),
				Detail:  &pb.Event_DeliveryChanged{DeliveryChanged: show(c, p, state, detail)},
			})
			if p.Kind == kindWebhook || state == pending {
				return nil
			}
			return o.followUp(ctx, tx, c, p, result.pushed)
		})
		return err
	})
}

// followUp queues a branch's pull request, or else says how the delivery of the fix ended.
func (o *Outbox) followUp(ctx context.Context, tx *store.Tx, c *incident.Change, p *store.Parcel, result *pushed) error {
	if result == nil {
		return o.announce(ctx, tx, c, newMessage(eventDeliveryFailed, c))
	}
	if host := o.Repositories[c.Incident.GetFinding().GetTarget()].Forge; host != nil && p.Kind == kindBranch {
		return o.post(ctx, tx, c, kindPullRequest, p.Lane, host.Repository().Path, result)
	}
	m := newMessage(eventDelivered, c)
	m.Data.Delivery = result
	return o.announce(ctx, tx, c, m)
}
