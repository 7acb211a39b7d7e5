package retention

import (
	"context"
	"fmt"
	"slices"
	"strings"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/internal/text"
	"github.com/patchlane/patchlane/server/internal/fraudlog"
	"github.com/patchlane/patchlane/server/internal/incident"
	"github.com/patchlane/patchlane/server/internal/refusal"
	"github.com/patchlane/patchlane/server/internal/store"
)

// erasure is one call of Erase.
type erasure struct {
	store    *store.Store
	caller   string
	request  *pb.EraseCustomerRequest
	names    names
	response *pb.EraseCustomerResponse
}

// Erase takes a customer out of every incident in a scope that has ended, and says where it could not.
// Each incident commits by itself, and a repeat finishes what an interrupted call began.
func Erase(ctx context.Context, s *store.Store, caller string, scope store.Scope, request *pb.EraseCustomerRequest) (*pb.EraseCustomerResponse, error) {
	given := slices.Concat([]string{request.GetCustomerId()}, request.GetOtherNames())
	for i := range given {
		if given[i] = strings.TrimSpace(given[i]); given[i] == "" || strings.EqualFold(strings.Trim(given[i], "[]"), "erased") {
			return nil, refusal.Invalid("BAD_NAME", "%q cannot name a customer", given[i])
		}
	}
	if newNames(given).inText(request.GetReference()) {
		return nil, refusal.Invalid("BAD_REFERENCE", "the reference goes in the audit log, which is never erased, so it must not name the customer")
	}
	e := &erasure{store: s, caller: caller, request: request, response: &pb.EraseCustomerResponse{}}
	all := func(after string) ([]string, error) { return s.IDs(ctx, scope, after, pageSize) }
	if err := eachID(all, func(id string) error { return e.findAccounts(ctx, id, given) }); err != nil {
		return nil, err
	}
	e.names = newNames(slices.Concat(given, e.response.GetAccounts()))
	if err := eachID(all, func(id string) error { return e.eraseIncident(ctx, id) }); err != nil {
		return nil, err
	}
	if err := e.eraseMonitors(ctx, len(scope.Targets) == 0); err != nil || !request.GetConfirm() {
		return e.response, err
	}
	err := s.Act(ctx, caller, "erase-customer", func(_ *store.Tx, entry *store.AuditEntry) error {
		entry.Subject = request.GetReference()
		entry.Detail = fmt.Sprintf("%s changed, %d left", text.Count(len(e.response.GetIncidentIds()), "incident"), len(e.response.GetRemnants()))
		return nil
	})
	if err != nil {
		return nil, err
	}
	return e.response, s.Scrub(context.WithoutCancel(ctx))
}

func (e *erasure) findAccounts(ctx context.Context, id string, customer []string) error {
	in, err := e.store.Incident(ctx, id)
	for _, t := range transactionsOf(in) {
		account := t.GetFromAccount()
		if account != "" && account != erased && slices.Contains(customer, t.GetCustomerId()) && !slices.Contains(e.response.GetAccounts(), account) {
			e.response.Accounts = append(e.response.Accounts, account)
		}
	}
	return err
}

func transactionsOf(in *pb.Incident) []*pb.Transaction {
	return slices.Concat(in.GetFinding().GetTransactions(), in.GetImpact().GetUnreviewed())
}

func (e *erasure) eraseIncident(ctx context.Context, id string) error {
	dossier, err := e.store.Dossier(ctx, id)
	if err != nil {
		return err
	}
	// This copy is only to see what would change, without holding the incident.
	found, err := e.blank(ctx, e.store.Benchmark, dossier)
	if err == nil && found.changed && e.request.GetConfirm() {
		err = e.store.Act(ctx, e.caller, "erase", func(tx *store.Tx, entry *store.AuditEntry) error {
			entry.Subject, entry.Detail = id, e.request.GetReference()
			return tx.Rewrite(ctx, id, e.names.all, func(dossier *store.Dossier, c *incident.Change) (err error) {
				found, err = e.blank(ctx, tx.Benchmark, dossier)
				c.Emit(incident.Note("%s erased a customer's data", e.caller))
				return err
			})
		})
	}
	switch {
	case refusal.Is(err, refusal.KindPrecondition):
		e.leave(id, err.Error())
		return nil
	case err != nil:
		return err
	case found.sealed:
		e.leave(id, fmt.Sprintf("the patch, reproducer or settings of incident %s name the customer, and its proof covers those bytes: delete the incident", id))
	}
	if found.changed {
		e.response.IncidentIds = append(e.response.IncidentIds, id)
	}
	return nil
}

// blank erases the customer from a dossier, and refuses if that would change what awaits a person.
func (e *erasure) blank(ctx context.Context, benchmark func(context.Context, string) (*store.Benchmark, error), d *store.Dossier) (*blanker, error) {
	in := d.Incident
	unreviewed := slices.ContainsFunc(in.GetImpact().GetUnreviewed(), e.names.inTransaction)
	b := &blanker{names: e.names}
	if err := b.dossier(d); err != nil || !b.changed {
		return b, err
	}
	if unreviewed && !e.request.GetForce() {
		return b, refusal.Precondition("UNREVIEWED_TRANSACTIONS",
			"incident %s has transactions of the customer that nobody has reviewed: save its package, and then use force", in.GetId())
	}
	return b, checkOver(ctx, benchmark, in)
}

func (e *erasure) leave(incidentID, reason string) {
	e.response.Remnants = append(e.response.Remnants, &pb.Remnant{IncidentId: incidentID, Reason: reason})
}

// eraseMonitors deals with the transfers that followers of logs have kept for later. Those belong to
// no target yet, so a caller who is limited to some may not drop them.
func (e *erasure) eraseMonitors(ctx context.Context, mayDrop bool) error {
	cursors, err := e.store.Cursors(ctx)
	if err != nil {
		return err
	}
	for name, stored := range cursors {
		rest, dropped, err := fraudlog.Without(stored, e.names.isOne)
		switch {
		case err != nil:
			return err
		case dropped == 0:
		case !e.request.GetForce() || !mayDrop:
			e.leave("", fmt.Sprintf("a monitor has yet to raise %s of the customer: let it, or stop it and use force", text.Count(dropped, "transfer")))
		case e.request.GetConfirm():
			if err := e.store.SaveCursor(ctx, name, rest); err != nil {
				return err
			}
		}
	}
	return nil
}
