package bank

import "fmt"

// Account holds one customer's money.
type Account struct {
	ID           string `json:"id"`
	OwnerID      string `json:"owner_id"`
	Kind         string `json:"kind"`
	BalanceCents int64  `json:"balance_cents"`
}

// Account returns an account as it stands now.
func (l *Ledger) Account(customerID, accountID string) (Account, error) {
	l.mu.Lock()
	defer l.mu.Unlock()

	account, err := l.find(accountID)
	if err != nil {
		return Account{}, err
	}
	if err := requireOwner(customerID, account); err != nil {
		return Account{}, err
	}
	return *account, nil
}

// find must be called with l.mu held.
func (l *Ledger) find(accountID string) (*Account, error) {
	account, ok := l.accounts[accountID]
	if !ok {
		return nil, fmt.Errorf("%w: %q", ErrUnknownAccount, accountID)
	}
	return account, nil
}

func requireOwner(customerID string, account *Account) error {
	if account.OwnerID != customerID {
		return ErrNotOwner
	}
	return nil
}
