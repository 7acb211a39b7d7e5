package incident

import (
	"cmp"
	"fmt"
	"slices"

	"google.golang.org/protobuf/proto"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/internal/money"
	"github.com/patchlane/patchlane/internal/text"
	"github.com/patchlane/patchlane/server/internal/refusal"
)

// MaxTransactions bounds one incident's list. With the contract's bound on an amount, it also
// keeps each sum within an int64.
const MaxTransactions = 90_000

// ReasonFull is the reason given for a transaction past that bound.
const ReasonFull = "TOO_MANY_TRANSACTIONS"

// Additions are what a change adds to the incident's transactions.
type Additions struct {
	Transactions []*pb.Transaction
	Marks        map[Mark]bool
	// ListDigest is the state of the reversal list's digest, or nil if that list did not grow.
	ListDigest []byte
}

// AddTransactions adds those that the incident does not have yet, at a cost that does not depend on
// how many it has. After an approval they are kept apart, since the approver never saw them.
func (c *Change) AddTransactions(reported []*pb.Transaction) error {
	added, customers, err := c.takeNew(reported)
	if err != nil || len(added) == 0 {
		return err
	}
	in, impact := c.Incident, c.Incident.GetImpact()
	if int(impact.GetTransactions()+impact.GetUnreviewedCount())+len(added) > MaxTransactions {
		return refusal.Exhausted(ReasonFull, "an incident holds at most %d transactions; raise the rest under another dedup_key", MaxTransactions)
	}
	c.Added.Transactions = append(c.Added.Transactions, added...)
	if in.GetState() == Resolved {
		c.leaveUnreviewed(added)
		return nil
	}
	digest, err := c.listDigest()
	if err != nil {
		return err
	}
	in.Finding.Transactions = append(in.Finding.Transactions, added...)
	impact.Customers += customers
	count(impact, digest, added)
	c.Added.ListDigest, err = digest.state()
	summary := fmt.Sprintf("%s moved %s from %s", text.Count(impact.GetTransactions(), "transaction"),
		money.Format(impact.GetTotals()...), text.Count(impact.GetCustomers(), "customer"))
	c.emitImpact(summary, added, nil)
	return err
}

// takeNew returns the transactions that are no repeats, and how many new customers they name.
func (c *Change) takeNew(reported []*pb.Transaction) (added []*pb.Transaction, customers int32, err error) {
	var asked []Mark
	for _, t := range reported {
		if _, known := money.Digits(t.GetCurrency()); !known {
			return nil, 0, refusal.Invalid("UNKNOWN_CURRENCY", "the currency %q of transaction %q is not an ISO 4217 code", t.GetCurrency(), t.GetId())
		}
		asked = append(asked, Identity(t), markOf("id", t.GetId()), CustomerMark(t.GetCustomerId()))
	}
	stored, err := c.Archive.Marked(asked)
	if err != nil {
		return nil, 0, err
	}
	isNew := func(mark Mark) bool {
		if stored[mark] || c.Added.Marks[mark] {
			return false
		}
		c.Added.Marks[mark] = true
		return true
	}
	for i, t := range reported {
		identity, id, customer := asked[3*i], asked[3*i+1], asked[3*i+2]
		if !isNew(identity) {
			continue
		}
		t = proto.CloneOf(t)
		t.SharesId = !isNew(id)
		added = append(added, t)
		if t.GetCustomerId() != "" && isNew(customer) {
			customers++
		}
	}
	return added, customers, nil
}

// leaveUnreviewed keeps transactions out of the list that was approved.
func (c *Change) leaveUnreviewed(later []*pb.Transaction) {
	if len(later) == 0 {
		return
	}
	impact := c.Incident.GetImpact()
	countUnreviewed(impact, later)
	c.emitImpact(text.Count(impact.GetUnreviewedCount(), "more transaction")+" since the approval, not yet reviewed", later, later)
}

func (c *Change) emitImpact(summary string, added, unreviewed []*pb.Transaction) {
	impact := c.Incident.GetImpact()
	all := impact.GetUnreviewed()
	impact.Unreviewed = unreviewed
	totals := proto.CloneOf(impact)
	impact.Unreviewed = all
	c.Emit(&pb.Event{Summary: summary, Detail: &pb.Event_ImpactChanged{ImpactChanged: totals}})
	shared := slices.DeleteFunc(slices.Clone(added), func(t *pb.Transaction) bool { return !t.GetSharesId() })
	if len(shared) > 0 {
		c.Emit(Note("Transactions that differ share an id, and all are kept (%s, the first with the id %q)", text.Count(len(shared), "later one"), shared[0].GetId()))
	}
}

func count(impact *pb.Impact, digest *listDigest, added []*pb.Transaction) {
	for _, t := range added {
		impact.Totals = money.Add(impact.GetTotals(), t)
		digest.add(t)
	}
	impact.Transactions += int32(len(added))
	impact.AmountCents, impact.ReversalsSha256 = money.Single(impact.GetTotals()), digest.String()
}

func countUnreviewed(impact *pb.Impact, later []*pb.Transaction) {
	impact.Unreviewed = append(impact.Unreviewed, later...)
	impact.UnreviewedCount += int32(len(later))
	for _, t := range later {
		impact.UnreviewedTotals = money.Add(impact.GetUnreviewedTotals(), t)
	}
}

func measure(transactions []*pb.Transaction) (*pb.Impact, *listDigest) {
	customers := map[string]bool{"": true}
	for _, t := range transactions {
		customers[t.GetCustomerId()] = true
	}
	impact, digest := &pb.Impact{Customers: int32(len(customers) - 1)}, newListDigest()
	count(impact, digest, transactions)
	return impact, digest
}

// Relist works out the totals and the digest again from the transactions that a whole incident holds,
// and makes all of those this change's additions. It keeps the count of customers.
func (c *Change) Relist() (err error) {
	in := c.Incident
	listed, later := in.GetFinding().GetTransactions(), in.GetImpact().GetUnreviewed()
	impact, digest := measure(listed)
	impact.Customers = cmp.Or(in.GetImpact().GetCustomers(), impact.GetCustomers())
	countUnreviewed(impact, later)
	in.Impact, c.Added.Transactions = impact, slices.Concat(listed, later)
	for _, t := range c.Added.Transactions {
		for _, mark := range []Mark{Identity(t), markOf("id", t.GetId()), CustomerMark(t.GetCustomerId())} {
			c.Added.Marks[mark] = true
		}
	}
	if len(listed) > 0 {
		c.Added.ListDigest, err = digest.state()
	}
	return err
}

// resolve approves the part of the list that was shown.
func (c *Change) resolve(shown []*pb.Transaction, totals *pb.Impact) error {
	in := c.Incident
	later := in.GetFinding().GetTransactions()[len(shown):]
	in.Finding.Transactions, in.Impact = shown, totals
	summary := "Resolved: the patch is packaged"
	if len(shown) > 0 {
		summary += fmt.Sprintf(", with %s to reverse (%s)", text.Count(len(shown), "transaction"), money.Format(totals.GetTotals()...))
	}
	if err := c.Move(Resolved, summary); err != nil {
		return err
	}
	c.leaveUnreviewed(later)
	return nil
}
