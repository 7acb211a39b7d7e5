package bank

import (
	"fmt"
	"time"
)

// Order is a customer's instruction to move money.
type Order struct {
	CustomerID     string
	FromAccount    string
	ToAccount      string
	AmountCents    int64
	IdempotencyKey string
}

// Transfer is an order that was carried out.
type Transfer struct {
	ID          string    `json:"id"`
	FromAccount string    `json:"from_account"`
	ToAccount   string    `json:"to_account"`
	AmountCents int64     `json:"amount_cents"`
	FeeCents    int64     `json:"fee_cents"`
	CreatedAt   time.Time `json:"created_at"`
}

// Transfer carries out an order.
func (l *Ledger) Transfer(order Order) (Transfer, error) {
	l.mu.Lock()
	defer l.mu.Unlock()

	if earlier, ok := l.receipts.lookup(order.CustomerID, order.IdempotencyKey); ok {
		return earlier, nil
	}

	from, err := l.find(order.FromAccount)
	if err != nil {
		return Transfer{}, err
	}
	if err := requireOwner(order.CustomerID, from); err != nil {
		return Transfer{}, err
	}
	to, err := l.find(order.ToAccount)
	if err != nil {
		return Transfer{}, err
	}
	if from == to {
		return Transfer{}, ErrSameAccount
	}
	if err := checkAmount(order.AmountCents); err != nil {
		return Transfer{}, err
	}
	if err := checkLimit(order.AmountCents); err != nil {
		return Transfer{}, err
	}

	transfer, err := l.post(from, to, order.AmountCents)
	if err != nil {
		return Transfer{}, err
	}
	l.receipts.remember(order.CustomerID, order.IdempotencyKey, transfer)
	return transfer, nil
}

// post enters a transfer in the books. It must be called with l.mu held.
func (l *Ledger) post(from, to *Account, amountCents int64) (Transfer, error) {
	feeCents := Fee(amountCents)
	if from.BalanceCents < amountCents+feeCents {
		return Transfer{}, ErrInsufficientFunds
	}
	to.BalanceCents += amountCents
	from.BalanceCents -= amountCents + feeCents
	l.feeCents += feeCents

	transfer := Transfer{
		ID:          fmt.Sprintf("txn_%06d", len(l.transfers)+1),
		FromAccount: from.ID,
		ToAccount:   to.ID,
		AmountCents: amountCents,
		FeeCents:    feeCents,
		CreatedAt:   time.Now().UTC(),
	}
	l.transfers = append(l.transfers, transfer)
	return transfer, nil
}
