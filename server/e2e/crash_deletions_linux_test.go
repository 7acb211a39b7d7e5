package e2e

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/patchlane/patchlane/client"
	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/server"
)

// deletions raises incidents only to erase and delete them, on source that is now the same as that
// of the incidents which must last, and now has one file more.
type deletions struct {
	dir string
	// raised holds whether each incident's deletion was acknowledged, and erased whether its erasure was.
	raised, erased map[string]bool
}

func (d *deletions) load(ctx context.Context, t *testing.T, admin *client.Client) {
	for n := len(d.raised); ctx.Err() == nil; time.Sleep(100 * time.Millisecond) {
		n++
		extra := filepath.Join(d.dir, "zz.txt")
		err := os.WriteFile(extra, fmt.Append(nil, n), 0o600)
		if n%3 == 0 {
			err = errors.Join(err, os.Remove(extra))
		}
		if err != nil {
			t.Error(err)
		}
		customer := fmt.Sprint("customer-", n)
		raised, err := admin.TriggerIncident(ctx, FindingRequest("", &pb.Finding{
			Target: "doomed", Title: "About " + customer, Transactions: []*pb.Transaction{{Id: "t", CustomerId: customer}},
		}))
		if err != nil {
			continue
		}
		id := raised.GetIncident().GetId()
		d.raised[id] = false
		if _, err := admin.CancelIncident(ctx, &pb.CancelIncidentRequest{IncidentId: id}); err != nil {
			continue
		}
		if n%4 == 0 {
			_, err = admin.EraseCustomer(ctx, &pb.EraseCustomerRequest{CustomerId: customer, Confirm: true})
			d.erased[id] = err == nil
		} else {
			_, err = admin.DeleteIncident(ctx, &pb.DeleteIncidentRequest{IncidentId: id})
			d.raised[id] = err == nil
		}
	}
}

// check wants each incident whole or gone, gone if that was promised, and in the audit log just if it is gone.
func (d *deletions) check(t *testing.T, p *Process) (deleted int) {
	audited := map[string]bool{}
	Succeed(t, server.Audit(t.Context(), p.Config, func(entry server.AuditEntry) error {
		audited[entry.Subject] = audited[entry.Subject] || entry.Action == "delete"
		return nil
	}))
	for id, promised := range d.raised {
		_, err := p.Admin.Incident(t.Context(), id)
		if gone := status.Code(err) == codes.NotFound; gone != audited[id] || promised && !gone {
			t.Errorf("incident %s: %v; its deletion was promised: %t, and audited: %t", id, err, promised, audited[id])
		}
		if err != nil {
			deleted++
			continue
		}
		_, _ = p.Admin.CancelIncident(t.Context(), &pb.CancelIncidentRequest{IncidentId: id}) // Most are already.
		in := p.Until(id, sandboxesGone)
		wantWholeTimeline(t, p.Admin, in)
		erasedTitle := strings.Contains(in.GetFinding().GetTitle(), "[erased]")
		if erasedList := in.GetFinding().GetTransactions()[0].GetCustomerId() == "[erased]"; erasedTitle != erasedList || d.erased[id] && !erasedList {
			t.Errorf("incident %s is not wholly erased: %v", id, in.GetFinding())
		}
		_, err = p.Admin.GetEvidence(t.Context(), &pb.GetEvidenceRequest{IncidentId: id})
		Succeed(t, err)
	}
	return deleted
}
