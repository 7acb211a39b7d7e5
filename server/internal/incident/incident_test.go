package incident_test

import (
	"crypto/sha256"
	"fmt"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"
	"pgregory.net/rapid"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/internal/money"
	"github.com/patchlane/patchlane/server/internal/incident"
	"github.com/patchlane/patchlane/server/internal/refusal"
)

func transfer(id int, customer string, cents int64) *pb.Transaction {
	return &pb.Transaction{Id: fmt.Sprint("t", id), CustomerId: customer, AmountCents: cents}
}

func dollars(cents int64) []*pb.Money { return []*pb.Money{money.New(cents, money.USD)} }

func raise(t rapid.TB, transactions ...*pb.Transaction) *incident.Change {
	c, err := incident.Raise(&pb.Incident{Id: "i", Reporter: "scanner", Finding: &pb.Finding{Transactions: transactions}}, time.Now())
	must(t, err)
	return c
}

func must(t rapid.TB, errs ...error) {
	t.Helper()
	for _, err := range errs {
		if err != nil {
			t.Fatal(err)
		}
	}
}

func verified(t *testing.T, transactions ...*pb.Transaction) *incident.Change {
	c := raise(t, transactions...)
	c.Incident.CandidateAuthors = []string{"author"}
	must(t, c.Move(incident.Reproducing, ""), c.Move(incident.Patching, ""),
		c.Propose(&pb.Attempt{Engineer: incident.Candidate, Patch: &pb.Patch{Sha256: "patch"}}),
		c.Judge(&pb.Verification{Verdict: pb.Verdict_VERDICT_VERIFIED}), c.Conclude())
	return c
}

func TestDecisions(t *testing.T) {
	for name, test := range map[string]struct {
		decision *pb.Decision
		refused  refusal.Kind
		want     pb.IncidentState
	}{
		"approval":           {&pb.Decision{Approved: true, Caller: "lead", PatchSha256: "patch"}, 0, incident.Resolved},
		"by the reporter":    {&pb.Decision{Approved: true, Caller: "scanner", PatchSha256: "patch"}, 0, incident.Resolved},
		"by the author":      {&pb.Decision{Approved: true, Caller: "author", PatchSha256: "patch"}, refusal.KindForbidden, incident.AwaitingApproval},
		"author's rejection": {&pb.Decision{Caller: "author", PatchSha256: "patch"}, 0, incident.Declined},
		"of another patch":   {&pb.Decision{Approved: true, Caller: "lead", PatchSha256: "other"}, refusal.KindStale, incident.AwaitingApproval},
		"of another list":    {&pb.Decision{Approved: true, Caller: "lead", PatchSha256: "patch", ReversalsSha256: "old"}, refusal.KindStale, incident.AwaitingApproval},
	} {
		t.Run(name, func(t *testing.T) {
			c := verified(t)
			err := c.Decide(test.decision, true)
			if (test.refused == 0) != (err == nil) || (err != nil && !refusal.Is(err, test.refused)) || c.Incident.GetState() != test.want {
				t.Fatalf("got %v and %s, want refusal %d and %s", err, c.Incident.GetState(), test.refused, test.want)
			}
		})
	}
}

func TestLossesAfterApprovalAreKeptApart(t *testing.T) {
	c := verified(t, transfer(1, "a", 100), transfer(1, "a", 100))
	shown := c.Incident.GetImpact().GetReversalsSha256()
	must(t, c.AddTransactions([]*pb.Transaction{transfer(1, "a", 100), transfer(2, "b", 250)}))
	if err := c.Decide(&pb.Decision{Approved: true, PatchSha256: "patch", ReversalsSha256: shown}, false); !refusal.Is(err, refusal.KindStale) {
		t.Fatalf("a list that has grown was approved: %v", err)
	}
	must(t, c.Decide(&pb.Decision{Approved: true, PatchSha256: "patch"}, false), c.AddTransactions([]*pb.Transaction{transfer(2, "b", 250), transfer(3, "c", 9)}))
	got := c.Incident.GetImpact()
	want := &pb.Impact{
		Transactions: 2, AmountCents: 350, Totals: dollars(350), Customers: 2, UnreviewedCount: 1, UnreviewedTotals: dollars(9),
		ReversalsSha256: c.Incident.GetDecision().GetReversalsSha256(), Unreviewed: []*pb.Transaction{transfer(3, "c", 9)},
	}
	if !proto.Equal(got, want) {
		t.Fatalf("got %v, want %v", got, want)
	}
}

func TestAListThatKeepsGrowingCanStillBeApproved(t *testing.T) {
	c := verified(t, transfer(1, "a", 100))
	shown := c.Incident.GetImpact().GetReversalsSha256()
	must(t, c.AddTransactions([]*pb.Transaction{transfer(2, "b", 250)}),
		c.Decide(&pb.Decision{Approved: true, PatchSha256: "patch", ReversalsSha256: shown}, true))
	want := &pb.Impact{
		Transactions: 1, AmountCents: 100, Totals: dollars(100), Customers: 1, ReversalsSha256: shown,
		Unreviewed: []*pb.Transaction{transfer(2, "b", 250)}, UnreviewedCount: 1, UnreviewedTotals: dollars(250),
	}
	if got := c.Incident.GetImpact(); !proto.Equal(got, want) || len(c.Incident.GetFinding().GetTransactions()) != 1 {
		t.Fatalf("got %v, want %v", got, want)
	}
}

// Stored decisions name this digest, so its form may never change.
func TestTheReversalListsDigest(t *testing.T) {
	c := raise(t, &pb.Transaction{Id: "t\n1", CustomerId: `"é"`, FromAccount: "a", ToAccount: "b", AmountCents: 1250, IdempotencyKey: "k"}, transfer(2, "", 0),
		&pb.Transaction{Id: "t3", Currency: "EUR"})
	lines := `"t\n1" "\"é\"" "a" "b" 1250 "k"` + "\n" + `"t2" "" "" "" 0 ""` + "\n" + `"t3" "" "" "" 0 "" EUR` + "\n"
	if got, want := c.Incident.GetImpact().GetReversalsSha256(), fmt.Sprintf("%x", sha256.Sum256([]byte(lines))); got != want {
		t.Fatalf("got %s, want %s", got, want)
	}
}

func TestEachEngineerGetsItsTries(t *testing.T) {
	c := raise(t)
	c.Incident.Engineers = []string{incident.Candidate, "quitter", "trier"}
	must(t, c.Move(incident.Reproducing, ""), c.Move(incident.Patching, ""))
	var asked []string
	for name := incident.NextEngineer(c.Incident, 3); name != ""; name = incident.NextEngineer(c.Incident, 3) {
		if asked = append(asked, name); name == "quitter" {
			c.GiveUp(&pb.Attempt{Engineer: name})
			continue
		}
		must(t, c.Propose(&pb.Attempt{Engineer: name, Patch: &pb.Patch{}}),
			c.Judge(&pb.Verification{Verdict: pb.Verdict_VERDICT_REJECTED}), c.Move(incident.Patching, ""))
	}
	if got := strings.Join(asked, " "); got != "candidate quitter trier trier trier" {
		t.Fatal(got)
	}
	must(t, c.Conclude(), c.Retry("lead", "", nil, nil))
	if got := incident.NextEngineer(c.Incident, 3); got != incident.Candidate || len(c.Incident.GetAttempts()) != 5 {
		t.Fatalf("after a retry: %q is next, with %d attempts kept", got, len(c.Incident.GetAttempts()))
	}
}

// Whatever is tried in whatever order, the timeline has no gap, only a verified patch is resolved, and
// nothing undoes that.
func TestAnySequenceKeepsTheRules(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		in := raise(t).Incident
		for i := range 200 {
			c := incident.Edit(proto.CloneOf(in), time.Now())
			steps := []func() error{
				func() error { return c.Move(incident.Reproducing, "") },
				func() error { return c.Move(incident.Patching, "") },
				func() error { return c.Propose(&pb.Attempt{Patch: &pb.Patch{Sha256: fmt.Sprint(i)}}) },
				func() error {
					return c.Judge(&pb.Verification{Verdict: pb.Verdict(rapid.Int32Range(0, 3).Draw(t, "verdict"))})
				},
				c.Conclude,
				func() error {
					return c.Decide(&pb.Decision{Approved: rapid.Bool().Draw(t, "approved"), PatchSha256: in.GetPatch().GetSha256()}, false)
				},
				func() error { return c.Retry("lead", "", nil, nil) },
				func() error { return c.Cancel("lead", "") },
			}
			if steps[rapid.IntRange(0, len(steps)-1).Draw(t, "step")]() != nil {
				continue
			}
			for n, event := range c.Events {
				if event.GetSequence() != in.GetLastSequence()+int64(n)+1 {
					t.Fatalf("event %d follows %d", event.GetSequence(), in.GetLastSequence())
				}
			}
			if in.GetState() == incident.Resolved {
				t.Fatalf("a resolved incident changed: %v", c.Events)
			}
			in = c.Incident
			last := incident.LastAttempt(in)
			proven := last.GetVerification().GetVerdict() == pb.Verdict_VERDICT_VERIFIED && last.GetPatch().GetSha256() == in.GetPatch().GetSha256()
			if (in.GetState() == incident.AwaitingApproval || in.GetState() == incident.Resolved) && !proven {
				t.Fatalf("%s with no verified patch", in.GetState())
			}
		}
	})
}
