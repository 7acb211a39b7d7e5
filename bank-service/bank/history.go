package bank

import "slices"

// History returns an account's transfers, newest first.
func (l *Ledger) History(customerID, accountID string) ([]Transfer, error) {
	l.mu.Lock()
	defer l.mu.Unlock()

	account, err := l.find(accountID)
	if err != nil {
		return nil, err
	}
	if err := requireOwner(customerID, account); err != nil {
		return nil, err
	}

	history := []Transfer{}
	for _, transfer := range slices.Backward(l.transfers) {
		if transfer.involves(account.ID) {
			history = append(history, transfer)
		}
	}
	return history, nil
}

func (t Transfer) involves(accountID string) bool {
	return t.FromAccount == accountID || t.ToAccount == accountID
}
