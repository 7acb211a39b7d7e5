package incident

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"hash"
	"slices"
	"strconv"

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
	if len(reported) == 0 {
		return nil
	}
	in := c.Incident
	known := make(map[string]bool, len(in.GetFinding().GetTransactions())+len(reported))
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
	digest := newListDigest()
	for _, t := range transactions {
		impact.AmountCents += t.GetAmountCents()
		if t.GetCustomerId() != "" {
			customers[t.GetCustomerId()] = true
		}
		digest.add(t)
	}
	impact.Customers = int32(len(customers))
	impact.ReversalsSha256 = digest.String()
	return impact
}

// listDigest is the digest of a reversal list so far: the SHA-256 of one line for each transaction.
type listDigest struct {
	hash hash.Hash
	line []byte
}

func newListDigest() *listDigest { return &listDigest{hash: sha256.New()} }

func (d *listDigest) add(t *pb.Transaction) {
	line := d.line[:0]
	for _, field := range []string{t.GetId(), t.GetCustomerId(), t.GetFromAccount(), t.GetToAccount()} {
		line = append(strconv.AppendQuote(line, field), ' ')
	}
	line = append(strconv.AppendInt(line, t.GetAmountCents(), 10), ' ')
	d.line = append(strconv.AppendQuote(line, t.GetIdempotencyKey()), '\n')
	d.hash.Write(d.line)
}

func (d *listDigest) String() string { return hex.EncodeToString(d.hash.Sum(nil)) }

// shownPart returns the list, which only grows, as it was when it had a digest, with its totals. An
// empty digest means all of it.
func shownPart(in *pb.Incident, shown string) (part []*pb.Transaction, totals *pb.Impact, ok bool) {
	all := in.GetFinding().GetTransactions()
	if shown == "" || shown == in.GetImpact().GetReversalsSha256() {
		return all, in.GetImpact(), true
	}
	digest := newListDigest()
	for n, t := range all {
		if digest.String() == shown {
			return all[:n:n], measure(all[:n]), true
		}
		digest.add(t)
	}
	return nil, nil, false
}
