// Package retention owns the forgetting of things: deleting an incident, expiring old ones and erasing
// a customer. Each deletion is audited, and none touches what awaits a person.
package retention

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"time"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/internal/text"
	"github.com/patchlane/patchlane/internal/wait"
	"github.com/patchlane/patchlane/server/internal/incident"
	"github.com/patchlane/patchlane/server/internal/refusal"
	"github.com/patchlane/patchlane/server/internal/store"
)

const (
	// expiryCaller cannot be a token's name.
	expiryCaller = "patchlane:retention"
	pageSize     = 500
)

// errRecent keeps an incident that has changed since it ended.
var errRecent = errors.New("it is not old enough")

// Delete removes an incident that has ended, and frees its space.
func Delete(ctx context.Context, s *store.Store, caller, id string, force bool) error {
	err := remove(ctx, s, caller, "delete", id, func(in *pb.Incident) error {
		if force {
			return nil
		}
		return checkNothingOwed(in)
	})
	if err != nil {
		return err
	}
	return s.Reclaim(context.WithoutCancel(ctx))
}

func remove(ctx context.Context, s *store.Store, caller, action, id string, allow func(*pb.Incident) error) error {
	return s.Act(ctx, caller, action, func(tx *store.Tx, entry *store.AuditEntry) error {
		return tx.Delete(ctx, id, func(in *pb.Incident) error {
			entry.Subject, entry.Detail = id, in.GetFinding().GetTarget()+" "+incident.StateName(in.GetState())
			if err := checkOver(ctx, tx.Benchmark, in); err != nil {
				return err
			}
			return allow(in)
		})
	})
}

// checkOver refuses an incident that is running or awaits a person. A benchmark's awaits only its score.
func checkOver(ctx context.Context, benchmark func(context.Context, string) (*store.Benchmark, error), in *pb.Incident) error {
	state := in.GetState()
	if id := in.GetBenchmarkId(); id != "" {
		b, err := benchmark(ctx, id)
		switch {
		case err != nil:
			return err
		case b.GetEndTime() == nil:
			return refusal.Precondition("NOT_ENDED", "incident %s belongs to benchmark %s, which has not ended: stop that first", in.GetId(), id)
		case state == incident.AwaitingApproval || state == incident.AwaitingReproducer:
			return nil
		}
	}
	if !incident.Final(state) {
		return refusal.Precondition("NOT_ENDED", "incident %s is %s: let it end, or cancel it", in.GetId(), incident.StateName(state))
	}
	return nil
}

func checkNothingOwed(in *pb.Incident) error {
	if unreviewed := in.GetImpact().GetUnreviewedCount(); unreviewed > 0 {
		return refusal.Precondition("UNREVIEWED_TRANSACTIONS", "incident %s has %s that nobody has reviewed: save its package, and then use force",
			in.GetId(), text.Count(unreviewed, "transaction"))
	}
	// A webhook that was given up on was only a notice. A branch that failed is a fix that has not arrived.
	owed := func(d *pb.Delivery) bool {
		return d.GetState() == pb.DeliveryState_DELIVERY_STATE_PENDING || d.GetState() == pb.DeliveryState_DELIVERY_STATE_FAILED && d.GetKind() != "webhook"
	}
	if i := slices.IndexFunc(in.GetDeliveries(), owed); i >= 0 {
		return refusal.Precondition("DELIVERY_OWED", "incident %s still owes a %s: redeliver it, or use force", in.GetId(), in.GetDeliveries()[i].GetKind())
	}
	return nil
}

// Expire deletes the ended incidents that have not changed since a time, and returns how many.
func Expire(ctx context.Context, s *store.Store, since time.Time) (deleted int, err error) {
	allow := func(in *pb.Incident) error {
		if !in.GetUpdateTime().AsTime().Before(since) {
			return errRecent
		}
		return checkNothingOwed(in)
	}
	idle := func(after string) ([]string, error) { return s.IdleSince(ctx, since, after, pageSize) }
	err = eachID(idle, func(id string) error {
		err := remove(ctx, s, expiryCaller, "expire", id, allow)
		if err == nil {
			deleted++
		}
		if errors.Is(err, errRecent) || refusal.Is(err, refusal.KindPrecondition) {
			return nil
		}
		return err
	})
	if deleted > 0 {
		err = errors.Join(err, s.Reclaim(ctx))
	}
	return deleted, err
}

// eachID visits every id of a paged list. An incident that someone has deleted meanwhile is no error.
func eachID(page func(after string) ([]string, error), visit func(id string) error) error {
	for after := ""; ; {
		ids, err := page(after)
		if err != nil || len(ids) == 0 {
			return err
		}
		for _, after = range ids {
			if err := visit(after); err != nil && !refusal.Is(err, refusal.KindNotFound) {
				return err
			}
		}
	}
}

// Run expires incidents until ctx is done. With no period it deletes none, and only frees what a
// deletion that was cut short has left.
func Run(ctx context.Context, s *store.Store, period time.Duration, logger *slog.Logger) {
	report := func(err error) {
		if err != nil && ctx.Err() == nil {
			logger.ErrorContext(ctx, "old data could not be deleted, and will be tried again", "error", err)
		}
	}
	report(s.ReclaimIfOwed(ctx))
	for period > 0 {
		deleted, err := Expire(ctx, s, time.Now().Add(-period))
		if report(err); deleted > 0 {
			logger.InfoContext(ctx, "incidents expired", "count", deleted)
		}
		if !wait.For(ctx, min(max(period/10, time.Second), time.Hour)) {
			return
		}
	}
}
