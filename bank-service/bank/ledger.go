// Package bank keeps customers' accounts and moves money between them. All amounts are in cents.
package bank

import (
	"fmt"
	"sync"
)

// Ledger is the bank's books. It is safe for concurrent use.
type Ledger struct {
	mu        sync.Mutex
	accounts  map[string]*Account
	customers map[string]bool
	transfers []Transfer
	receipts  receiptBook
	feeCents  int64
}

// NewLedger opens the books with the given accounts.
func NewLedger(accounts []Account) (*Ledger, error) {
	l := &Ledger{
		accounts:  make(map[string]*Account),
		customers: make(map[string]bool),
		receipts:  make(receiptBook),
	}
	for _, account := range accounts {
		if account.ID == "" || account.OwnerID == "" {
			return nil, fmt.Errorf("account %q needs an id and an owner", account.ID)
		}
		if l.accounts[account.ID] != nil {
			return nil, fmt.Errorf("account %q is listed twice", account.ID)
		}
		l.accounts[account.ID] = &account
		l.customers[account.OwnerID] = true
	}
	return l, nil
}

// HasCustomer reports whether the customer banks with us.
func (l *Ledger) HasCustomer(customerID string) bool {
	return l.customers[customerID]
}

// FeesCollected returns what the bank has earned since the books were opened.
func (l *Ledger) FeesCollected() int64 {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.feeCents
}
