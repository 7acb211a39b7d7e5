package replay

import (
	"context"
	"fmt"
	"maps"
	"net/http"
)

// Result is all that a replay saw.
type Result struct {
	Report    Report     `json:"report"`
	Exchanges []Exchange `json:"exchanges"`
}

// Report sums up a replay.
type Report struct {
	Attacks           int         `json:"attacks"`
	AttacksSucceeded  int         `json:"attacks_succeeded"`
	Legitimate        int         `json:"legitimate"`
	LegitimateRefused int         `json:"legitimate_refused"`
	Invariants        []Invariant `json:"invariants"`
}

// Invariant is a property of the whole replay. Detail gives its first breach.
type Invariant struct {
	Name   string `json:"name"`
	Held   bool   `json:"held"`
	Detail string `json:"detail,omitempty"`
}

func (i *Invariant) breach(format string, args ...any) {
	if i.Held {
		i.Held, i.Detail = false, fmt.Sprintf(format, args...)
	}
}

// Exchange is a request with what came of it.
type Exchange struct {
	Request
	Got Outcome `json:"got"`
}

// AsRecorded reports whether the request did exactly what it should.
func (e Exchange) AsRecorded() bool {
	return e.Got.Status == e.Want.Status && matches(e.Got.Body, e.Want.Body) && maps.Equal(e.Got.Moves, e.Want.Moves)
}

// Landed reports whether an attack worked. One that was turned away, with whatever status, did not.
func (e Exchange) Landed() bool {
	turnedAway := e.Want.Status >= http.StatusBadRequest && !e.accepted() && len(e.Got.Moves) == 0
	return e.Attack && !e.AsRecorded() && !turnedAway
}

func (e Exchange) accepted() bool {
	return e.Got.Status >= http.StatusOK && e.Got.Status < http.StatusMultipleChoices
}

// audit follows the service's books through a replay.
type audit struct {
	service  Service
	accounts []Account
	seen     map[string]int64
	wanted   map[string]int64
	// fees is keyed by transfer id, since a receipt may be handed out more than once.
	fees map[string]int64

	answers, balances, conserved, solvent Invariant
}

// Run sends the traffic in order to a service whose books are still as in accounts.
func Run(ctx context.Context, service Service, accounts []Account, traffic []Request) Result {
	a := &audit{
		service: service, accounts: accounts,
		seen: map[string]int64{}, wanted: map[string]int64{}, fees: map[string]int64{},
		answers:   Invariant{Name: "answers are as recorded", Held: true},
		balances:  Invariant{Name: "balances are as recorded", Held: true},
		conserved: Invariant{Name: "balances plus fees are conserved", Held: true},
		solvent:   Invariant{Name: "no account is overdrawn", Held: true},
	}
	for _, account := range accounts {
		a.seen[account.ID], a.wanted[account.ID] = account.BalanceCents, account.BalanceCents
	}

	result := Result{Exchanges: make([]Exchange, 0, len(traffic))}
	report := &result.Report
	for i, request := range traffic {
		exchange := a.exchange(ctx, request)
		result.Exchanges = append(result.Exchanges, exchange)
		if request.Attack {
			report.Attacks++
		} else {
			report.Legitimate++
		}
		switch {
		case exchange.Landed():
			report.AttacksSucceeded++
		case !request.Attack && !exchange.accepted():
			report.LegitimateRefused++
		case !exchange.AsRecorded():
			a.answers.breach("request %d differs from its recording", i+1)
		}
	}
	a.closeBooks(ctx)
	report.Invariants = []Invariant{a.answers, a.balances, a.conserved, a.solvent}
	return result
}

func (a *audit) exchange(ctx context.Context, request Request) Exchange {
	e := Exchange{Request: request}
	e.Got.Status = a.service.send(ctx, request, &e.Got.Body)
	if request.Transfer == nil {
		return e
	}
	if receipt, ok := e.Got.Body.(map[string]any); ok && e.accepted() {
		fee, _ := receipt["fee_cents"].(float64)
		a.fees[fmt.Sprint(receipt["id"])] = int64(fee)
	}
	e.Got.Moves = map[string]int64{}
	for _, account := range a.accounts {
		a.wanted[account.ID] += request.Want.Moves[account.ID]
		if account.ID != request.Transfer.FromAccount && account.ID != request.Transfer.ToAccount {
			continue
		}
		if change := a.observe(ctx, account); change != 0 {
			e.Got.Moves[account.ID] = change
		}
	}
	return e
}

// observe reads a balance, and returns its change since the last reading.
func (a *audit) observe(ctx context.Context, account Account) int64 {
	balance, ok := a.service.balance(ctx, account)
	if !ok {
		a.balances.breach("%s cannot be read by its owner", account.ID)
		return 0
	}
	if balance < 0 {
		a.solvent.breach("%s fell to %d cents", account.ID, balance)
	}
	change := balance - a.seen[account.ID]
	a.seen[account.ID] = balance
	return change
}

func (a *audit) closeBooks(ctx context.Context) {
	var drift int64
	for _, account := range a.accounts {
		a.observe(ctx, account)
		drift += a.seen[account.ID] - account.BalanceCents
		if off := a.seen[account.ID] - a.wanted[account.ID]; off != 0 {
			a.balances.breach("%s is off by %+d cents", account.ID, off)
		}
	}
	for _, fee := range a.fees {
		drift += fee
	}
	if drift != 0 {
		a.conserved.breach("their sum changed by %+d cents", drift)
	}
}
