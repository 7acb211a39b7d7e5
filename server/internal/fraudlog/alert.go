package fraudlog

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/internal/money"
	"github.com/patchlane/patchlane/internal/text"
)

// maxNamedIDs bounds the shared ids that an alert names.
const maxNamedIDs = 20

// Alert is what one rule flagged.
type Alert struct {
	Rule   *Rule
	Count  int
	Totals []*pb.Money
	// Shared counts the transfers that have the id of an earlier, different one. SharedIDs names the first few.
	Shared    int
	SharedIDs []string
	// Transactions is filled by Add. A caller that streams them uses Tally instead.
	Transactions []*pb.Transaction

	victims map[string][]Victim
}

// Victim is what a customer lost in one currency.
type Victim struct {
	CustomerID  string
	Transfers   int
	AmountCents int64
	Currency    string
}

// Add counts a flagged transfer and keeps it.
func (a *Alert) Add(t *pb.Transaction) {
	a.Tally(t)
	a.Transactions = append(a.Transactions, t)
}

// Tally counts a flagged transfer without keeping it.
func (a *Alert) Tally(t *pb.Transaction) {
	a.Count++
	a.Totals = money.Add(a.Totals, t)
	if t.SharesId {
		a.Shared++
		if len(a.SharedIDs) < maxNamedIDs && !slices.Contains(a.SharedIDs, t.Id) {
			a.SharedIDs = append(a.SharedIDs, t.Id)
		}
	}
	if t.CustomerId == "" {
		return
	}
	if a.victims == nil {
		a.victims = map[string][]Victim{}
	}
	losses, currency := a.victims[t.CustomerId], cmp.Or(t.Currency, money.USD)
	i := slices.IndexFunc(losses, func(loss Victim) bool { return loss.Currency == currency })
	if i < 0 {
		i, losses = len(losses), append(losses, Victim{CustomerID: t.CustomerId, Currency: currency})
		a.victims[t.CustomerId] = losses
	}
	losses[i].Transfers++
	losses[i].AmountCents += t.AmountCents
}

// Victims lists the losses by currency, and within each the largest first.
func (a *Alert) Victims() []Victim {
	all := slices.Concat(slices.Collect(maps.Values(a.victims))...)
	slices.SortFunc(all, func(x, y Victim) int {
		return cmp.Or(cmp.Compare(x.Currency, y.Currency), cmp.Compare(y.AmountCents, x.AmountCents), cmp.Compare(x.CustomerID, y.CustomerID))
	})
	return all
}

// Text names no customer or account, so engineers may read it.
func (a *Alert) Text() string {
	return fmt.Sprintf("%s: %s. %s moved %s from %s.", a.Rule.ID, a.Rule.Title,
		text.Count(a.Count, "successful transfer"), money.Format(a.Totals...), text.Count(len(a.victims), "customer"))
}

// Finding reports the alert against the rule's target, or else against the one given. Every
// finding of one rule has the same dedup key, so a storm of alerts joins one incident.
func (a *Alert) Finding(target string) *pb.Finding {
	return &pb.Finding{
		Target:       cmp.Or(a.Rule.Target, target),
		Title:        a.Rule.Title,
		Severity:     a.Rule.severity,
		Description:  a.Rule.Description,
		Evidence:     []*pb.Exhibit{{Name: "alert", Text: a.Text() + "\nThe rule flags a transfer when: " + a.Rule.When}},
		Transactions: a.Transactions,
		Reproducer:   a.Rule.reproducer,
		DedupKey:     "rule:" + a.Rule.ID,
		Source:       a.Rule.ID,
	}
}

// Alerts gathers flagged transfers by rule, in the order in which the rules first fired.
type Alerts []*Alert

// For returns the rule's alert, starting one if need be.
func (all *Alerts) For(rule *Rule) *Alert {
	if i := slices.IndexFunc(*all, func(a *Alert) bool { return a.Rule == rule }); i >= 0 {
		return (*all)[i]
	}
	*all = append(*all, &Alert{Rule: rule})
	return (*all)[len(*all)-1]
}
