package retention_test

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"
	"google.golang.org/protobuf/proto"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/server/internal/incident"
	"github.com/patchlane/patchlane/server/internal/refusal"
	"github.com/patchlane/patchlane/server/internal/retention"
	"github.com/patchlane/patchlane/server/internal/store"
	"github.com/patchlane/patchlane/server/internal/store/storetest"
)

func check(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

type step func(*incident.Change) error

func verify(c *incident.Change) error {
	return errors.Join(c.Move(incident.Reproducing, ""), c.Move(incident.Patching, ""),
		c.Propose(&pb.Attempt{Patch: &pb.Patch{}}), c.Judge(&pb.Verification{Verdict: pb.Verdict_VERDICT_VERIFIED}), c.Conclude())
}

func approve(c *incident.Change) error {
	return c.Decide(&pb.Decision{Approved: true, Caller: "lead"}, false)
}
func cancel(c *incident.Change) error { return c.Cancel("lead", "") }

func add(transactions ...*pb.Transaction) step {
	return func(c *incident.Change) error { return c.AddTransactions(transactions) }
}

func apply(t *testing.T, s *store.Store, id string, steps ...step) {
	t.Helper()
	for _, step := range steps {
		check(t, s.Write(t.Context(), func(tx *store.Tx) error {
			_, err := tx.Update(t.Context(), id, step)
			return err
		}))
	}
}

func raise(t *testing.T, s *store.Store, finding *pb.Finding, steps ...step) string {
	t.Helper()
	c, err := incident.Raise(&pb.Incident{Id: uuid.Must(uuid.NewV7()).String(), Finding: finding}, time.Now())
	check(t, err, s.Write(t.Context(), func(tx *store.Tx) error { return tx.Create(t.Context(), c, store.Job{ID: 1}) }))
	apply(t, s, c.Incident.GetId(), steps...)
	return c.Incident.GetId()
}

// auditLog also checks the chain.
func auditLog(t *testing.T, s *store.Store) (log string) {
	check(t, s.Audit(t.Context(), func(entry store.AuditEntry) error {
		log += fmt.Sprintln(entry.Caller, entry.Action, entry.Subject, entry.Detail)
		return nil
	}))
	return log
}

// everything returns all that the database holds: for SQLite its files, and else every row of every table.
func everything(t *testing.T, s *store.Store, database string) (all []byte) {
	if !store.IsPostgres(database) {
		file, err := os.ReadFile(database)
		log, logErr := os.ReadFile(database + "-wal")
		check(t, err, logErr)
		return bytes.ToLower(append(file, log...))
	}
	check(t, s.Write(t.Context(), func(tx *store.Tx) error {
		var query string
		err := tx.QueryRowContext(t.Context(), `SELECT string_agg(format('SELECT t::text AS row FROM %I t', relname), ' UNION ALL ') FROM pg_stat_user_tables`).Scan(&query)
		_, setErr := tx.ExecContext(t.Context(), `SET LOCAL bytea_output = 'escape'`)
		return errors.Join(err, setErr, tx.QueryRowContext(t.Context(), `SELECT string_agg(row, ' ') FROM (`+query+`) rows`).Scan(&all))
	}))
	return bytes.ToLower(all)
}

func TestOnlyWhatHasEndedAndAwaitsNobodyIsDeleted(t *testing.T) {
	storetest.EachDatabase(t, func(t *testing.T, database string) {
		ctx, s := t.Context(), storetest.Open(t, database)
		undelivered := func(c *incident.Change) error {
			c.Incident.Deliveries = []*pb.Delivery{{Kind: "branch", State: pb.DeliveryState_DELIVERY_STATE_FAILED}}
			return nil
		}
		kept := map[string]string{
			raise(t, s, &pb.Finding{}):                                                 "NOT_ENDED",
			raise(t, s, &pb.Finding{}, verify):                                         "NOT_ENDED",
			raise(t, s, &pb.Finding{}, verify, approve, add(&pb.Transaction{Id: "t"})): "UNREVIEWED_TRANSACTIONS",
			raise(t, s, &pb.Finding{}, verify, approve, undelivered):                   "DELIVERY_OWED",
		}
		old := raise(t, s, &pb.Finding{Title: "long-forgotten", Transactions: []*pb.Transaction{{Id: "long-forgotten"}}}, verify, approve)
		stillReported := raise(t, s, &pb.Finding{}, cancel)
		cutoff := time.Now()
		apply(t, s, stillReported, add(&pb.Transaction{Id: "t"}))
		raise(t, s, &pb.Finding{}, cancel)

		deleted, err := retention.Expire(ctx, s, cutoff)
		if check(t, err); deleted != 1 || auditLog(t, s) != "patchlane:retention expire "+old+"  RESOLVED\n" {
			t.Fatalf("%d expired: %s", deleted, auditLog(t, s))
		}
		if bytes.Contains(everything(t, s, database), []byte("long-forgotten")) {
			t.Error("the expired incident is still stored")
		}
		for id, reason := range kept {
			if err := retention.Delete(ctx, s, "admin", id, false); refusal.ReasonOf(err) != reason {
				t.Errorf("got %v, want %s", err, reason)
			}
			err := retention.Delete(ctx, s, "admin", id, true)
			_, readErr := s.Incident(ctx, id)
			if gone := reason != "NOT_ENDED"; (err == nil) != gone || refusal.Is(readErr, refusal.KindNotFound) != gone || strings.Contains(auditLog(t, s), id) != gone {
				t.Errorf("%s, with force: %v, %v", reason, err, readErr)
			}
		}
	})
}

func TestACustomerIsErasedEverywhereAndNobodyElseIs(t *testing.T) {
	storetest.EachDatabase(t, func(t *testing.T, database string) {
		ctx, s := t.Context(), storetest.Open(t, database)
		hers := &pb.Transaction{Id: "txn-7731", CustomerId: "cust_1", FromAccount: "acct-5521", ToAccount: "mule", IdempotencyKey: "key-88", AmountCents: 900, Currency: "EUR"}
		other := &pb.Transaction{Id: "txn-2", CustomerId: "cust_10", FromAccount: "acct-55210", ToAccount: "acct-5521", AmountCents: 100, Currency: "EUR"}
		robbed := raise(t, s, &pb.Finding{
			Title: "CUST_1 was robbed", DedupKey: "alert:cust_1", Transactions: []*pb.Transaction{other, hers},
			Evidence: []*pb.Exhibit{{Text: "txn-7731 Ingrid Example\ntxn-2 cust_10\n"}},
		}, verify, func(c *incident.Change) error {
			return c.Decide(&pb.Decision{Approved: true, Comment: "I rang ingrid@example.com"}, false)
		})
		output, err := proto.Marshal(&pb.Verification{Legs: []*pb.Leg{{Output: []byte("GET /accounts/acct-5521")}}})
		check(t, err, s.Write(ctx, func(tx *store.Tx) error {
			return errors.Join(tx.PutRecord(ctx, robbed, "prompts/1", []byte(`{"text":"about\ncust_1"}`)), tx.PutRecord(ctx, robbed, "verification/1", output),
				tx.Answer(ctx, store.Request{ID: "for-cust_1"}, robbed))
		}))
		mentioned := raise(t, s, &pb.Finding{Description: "See acct-5521."}, cancel)
		untouched := raise(t, s, &pb.Finding{Title: "cust_10", Transactions: []*pb.Transaction{{Id: "t", CustomerId: "cust_10"}}}, verify)
		awaiting := raise(t, s, &pb.Finding{Transactions: []*pb.Transaction{hers}}, verify)
		late := raise(t, s, &pb.Finding{}, verify, approve, add(hers))
		sealed := raise(t, s, &pb.Finding{Reproducer: &pb.Reproducer{Files: []*pb.File{{Content: []byte("login(cust_1)")}}}}, cancel)
		check(t, s.SaveCursor(ctx, "monitor", []byte(`{"waiting":[{"cells":{"from_account":"acct-5521"}},{"cells":{"from_account":"acct-55210"}}]}`)))
		before, err := s.Incident(ctx, untouched)
		check(t, err)

		request := &pb.EraseCustomerRequest{CustomerId: "cust_1", OtherNames: []string{"ingrid@example.com"}, Reference: "DSR-7"}
		erase := func(changed, left []string) {
			t.Helper()
			response, err := retention.Erase(ctx, s, "admin", store.Scope{}, request)
			var remnants []string
			for _, remnant := range response.GetRemnants() {
				remnants = append(remnants, remnant.GetIncidentId())
			}
			if check(t, err); fmt.Sprint(response.GetIncidentIds(), remnants) != fmt.Sprint(changed, left) {
				t.Fatalf("got %v, want %v and %v", response, changed, left)
			}
		}
		erase([]string{robbed, mentioned}, []string{awaiting, late, sealed, ""})
		if log := auditLog(t, s); log != "" {
			t.Fatalf("before it was confirmed: %s", log)
		}
		request.Confirm = true
		erase([]string{robbed, mentioned}, []string{awaiting, late, sealed, ""})
		apply(t, s, awaiting, approve)
		check(t, retention.Delete(ctx, s, "admin", sealed, false))
		request.Force = true
		erase([]string{awaiting, late}, nil)
		erase(nil, nil)

		// A log that is read again must not bring her back.
		apply(t, s, robbed, add(hers))
		stored := bytes.ReplaceAll(bytes.ReplaceAll(everything(t, s, database), []byte("cust_10"), nil), []byte("acct-55210"), nil)
		for _, trace := range []string{"cust_1", "acct-5521", "txn-7731", "key-88", "ingrid"} {
			if i := bytes.Index(stored, []byte(trace)); i >= 0 {
				t.Errorf("still stored: %q", stored[max(0, i-80):i+len(trace)])
			}
		}
		in, err := s.Incident(ctx, robbed)
		after, afterErr := s.Incident(ctx, untouched)
		events, eventsErr := s.Events(ctx, robbed, 0, 100)
		check(t, err, afterErr, eventsErr)
		other.ToAccount = "[erased]"
		if !proto.Equal(in.GetFinding().GetTransactions()[0], other) || in.GetImpact().GetAmountCents() != 1000 || in.GetImpact().GetCustomers() != 2 ||
			in.GetFinding().GetEvidence()[0].GetText() != "[erased]\ntxn-2 cust_10\n" || int64(len(events)) != in.GetLastSequence() || !proto.Equal(before, after) {
			t.Errorf("more than the customer changed: %v", in)
		}
		if log := auditLog(t, s); !strings.Contains(log, "admin erase "+robbed+" DSR-7") || !strings.HasSuffix(log, "admin erase-customer DSR-7 0 incidents changed, 0 left\n") {
			t.Error(log)
		}
		request.Reference = "for cust_1"
		if _, err := retention.Erase(ctx, s, "admin", store.Scope{}, request); refusal.ReasonOf(err) != "BAD_REFERENCE" {
			t.Errorf("a reference that names the customer: %v", err)
		}
	})
}

func TestAPeriodNeedsAnUnmistakableUnit(t *testing.T) {
	for written, want := range map[string]time.Duration{"90d": 2160 * time.Hour, "1h30m": 90 * time.Minute, "90": 0, "6m": 0, "-1d": 0, "0d": 0, "1y": 0, "1.5d": 0} {
		var period retention.Period
		if err := period.UnmarshalText([]byte(written)); time.Duration(period) != want || (err == nil) != (want > 0) {
			t.Errorf("%s = %s, %v", written, time.Duration(period), err)
		}
	}
}
