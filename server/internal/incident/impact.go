package incident

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"slices"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/internal/text"
	"github.com/patchlane/patchlane/server/internal/refusal"
)

// MaxTransactions bounds one incident's list. With the contract's bound on an amount, it also
// keeps the sum within an int64.
const MaxTransactions = 90_000

// ReasonFull is the reason given for a transaction past that bound.
const ReasonFull = "TOO_MANY_TRANSACTIONS"

// AddTransactions adds those that the incident does not have yet. After an approval they are kept
// apart, since the approver never saw them.
func (c *Change) AddTransactions(reported []*pb.Transaction) error {
	in := c.Incident
	known := map[string]bool{}
	for _, t := range slices.Concat(in.GetFinding().GetTransactions(), in.GetImpact().GetUnreviewed()) {
		known[t.GetId()] = true
	}
	var added []*pb.Transaction
	for _, t := range reported {
		if !known[t.GetId()] {
			known[t.GetId()] = true
			added = append(added, t)
		}
	}
	if len(added) == 0 {
		return nil
	}
	if len(known) > MaxTransactions {
		return refusal.Exhausted(ReasonFull, "an incident holds at most %d transactions; raise the rest under another dedup_key", MaxTransactions)
	}

	var summary string
	if in.GetState() == Resolved {
		in.Impact.Unreviewed = append(in.Impact.Unreviewed, added...)
		summary = fmt.Sprintf("%s since the approval, not yet reviewed", text.Count(len(in.GetImpact().GetUnreviewed()), "more transaction"))
	} else {
		in.Finding.Transactions, c.FindingEdited = append(in.Finding.Transactions, added...), true
		in.Impact = measure(in.GetFinding().GetTransactions())
		summary = fmt.Sprintf("%s moved %s from %s", text.Count(in.GetImpact().GetTransactions(), "transaction"),
			text.Dollars(in.GetImpact().GetAmountCents()), text.Count(in.GetImpact().GetCustomers(), "customer"))
	}
	impact := in.GetImpact()
	totals := &pb.Impact{
		Transactions: impact.GetTransactions(), AmountCents: impact.GetAmountCents(),
		Customers: impact.GetCustomers(), ReversalsSha256: impact.GetReversalsSha256(),
	}
	if in.GetState() == Resolved {
		totals.Unreviewed = added
	}
	c.Emit(&pb.Event{Summary: summary, Detail: &pb.Event_ImpactChanged{ImpactChanged: totals}})
	return nil
}

func measure(transactions []*pb.Transaction) *pb.Impact {
	impact := &pb.Impact{Transactions: int32(len(transactions))}
	customers := map[string]bool{}
	digest := sha256.New()
	for _, t := range transactions {
		impact.AmountCents += t.GetAmountCents()
		if t.GetCustomerId() != "" {
			customers[t.GetCustomerId()] = true
		}
		writeReversal(digest, t)
	}
	impact.Customers = int32(len(customers))
	impact.ReversalsSha256 = hex.EncodeToString(digest.Sum(nil))
	return impact
}

func writeReversal(w io.Writer, t *pb.Transaction) {
	fmt.Fprintf(w, "%q %q %q %q %d %q\n", t.GetId(), t.GetCustomerId(), t.GetFromAccount(), t.GetToAccount(), t.GetAmountCents(), t.GetIdempotencyKey())
}

// lengthAt returns how long the list, which only grows, was when it had a digest, or -1 if it never
// did. An empty digest means all of it.
func lengthAt(transactions []*pb.Transaction, shown string) int {
	digest := sha256.New()
	for n, t := range transactions {
		if hex.EncodeToString(digest.Sum(nil)) == shown {
			return n
		}
		writeReversal(digest, t)
	}
	if shown == "" || hex.EncodeToString(digest.Sum(nil)) == shown {
		return len(transactions)
	}
	return -1
}
