package delivery

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/internal/wait"
	"github.com/patchlane/patchlane/server/internal/incident"
	"github.com/patchlane/patchlane/server/internal/store"
)

const (
	pollInterval = 200 * time.Millisecond
	// A sender renews its lease while it works, so only a dead one's parcel is taken over.
	lease       = 10 * time.Second
	attemptTime = 10 * time.Minute
)

// receipt is what came of a delivery.
type receipt struct {
	detail string
	// pushed is set for a branch, and for a pull request.
	pushed *pushed
}

func (o *Outbox) now() time.Time {
	if o.Now != nil {
		return o.Now()
	}
	return time.Now()
}

// Run sends deliveries until ctx is done. Any number of nodes may run it on one database.
func (o *Outbox) Run(ctx context.Context) error {
	var senders sync.WaitGroup
	defer senders.Wait()
	var busy sync.Map
	for {
		lanes, err := o.Store.DueLanes(ctx, o.now())
		o.log(ctx, err)
		for _, lane := range lanes {
			// A receiver that is slow holds up only its own lane.
			if _, taken := busy.LoadOrStore(lane, true); !taken {
				senders.Go(func() {
					defer busy.Delete(lane)
					o.log(ctx, o.drain(ctx, lane))
				})
			}
		}
		if !wait.For(ctx, pollInterval) {
			return nil
		}
	}
}

func (o *Outbox) log(ctx context.Context, err error) {
	if err != nil && ctx.Err() == nil {
		o.Logger.Warn("the outbox cannot use the database", "error", err)
	}
}

func (o *Outbox) drain(ctx context.Context, lane string) error {
	for ctx.Err() == nil {
		// A claim that was cut short could commit unseen, and leave its parcel waiting out the lease.
		p, err := o.Store.ClaimParcel(context.WithoutCancel(ctx), lane, o.now(), lease)
		if p == nil {
			return err
		}
		result, err := o.attempt(ctx, p)
		if err != nil && ctx.Err() != nil {
			err = laterError{error: errors.New("the server stopped during the attempt"), wait: -1}
		}
		if err := o.settle(context.WithoutCancel(ctx), p, result, err); err != nil {
			return err
		}
	}
	return nil
}

func (o *Outbox) attempt(ctx context.Context, p *store.Parcel) (receipt, error) {
	ctx, cancel := context.WithTimeout(ctx, attemptTime)
	var renewing sync.WaitGroup
	defer renewing.Wait()
	defer cancel()
	renewing.Go(func() {
		for wait.For(ctx, lease/5) {
			o.log(ctx, o.Store.HoldParcel(context.WithoutCancel(ctx), p, o.now().Add(lease)))
		}
	})
	return o.send(ctx, p)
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
			return receipt{}, finalf("the server's configuration no longer has this webhook")
		}
		return hook.send(ctx, p)
	}
	contents, err := o.Evidence(ctx, p.IncidentID)
	if err != nil {
		return receipt{}, err
	}
	repo := o.Repositories[contents.Incident.GetFinding().GetTarget()]
	switch {
	case repo == nil || p.Kind == kindPullRequest && repo.GitHub == nil:
		return receipt{}, finalf("the server's configuration no longer asks for a %s for this target", p.Kind)
	case p.Kind == kindBranch:
		return repo.push(ctx, contents)
	}
	return repo.openPullRequest(ctx, contents.Incident, p.Payload)
}

// settle commits an attempt's outcome together with whatever follows from it.
func (o *Outbox) settle(ctx context.Context, p *store.Parcel, result receipt, failure error) error {
	state, pause := next(p, failure)
	detail := result.detail
	switch state {
	case pending:
		detail = fmt.Sprintf("%v; the next attempt is in %s", failure, pause.Round(time.Second))
	case failed:
		detail = failure.Error()
		o.Logger.Warn("a delivery failed", "incident", p.IncidentID, "kind", p.Kind, "destination", p.Destination, "error", failure)
	}
	return o.Store.Write(ctx, func(tx *store.Tx) error {
		_, err := tx.UpdateBody(ctx, p.IncidentID, func(c *incident.Change) error {
			if current, err := tx.SettleParcel(ctx, p, state, o.now().Add(pause)); !current {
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
	if github := o.Repositories[c.Incident.GetFinding().GetTarget()].GitHub; github != nil && p.Kind == kindBranch {
		return post(ctx, tx, c, kindPullRequest, p.Lane, github.Repository, result)
	}
	m := newMessage(eventDelivered, c)
	m.Data.Delivery = result
	return o.announce(ctx, tx, c, m)
}
