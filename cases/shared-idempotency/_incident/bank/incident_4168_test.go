package bank_test

import "testing"

func TestIncident4168_AnotherCustomersReceipt(t *testing.T) {
	b := newBank(t)
	b.transferWithKey("cust_001", "invoice-1", "acct_001", "acct_003", 30_000).created()
	if got := b.transferWithKey("cust_003", "invoice-1", "acct_004", "acct_005", 8_000).created(); got.FromAccount != "acct_004" {
		t.Errorf("the receipt is for a transfer from %s, want acct_004", got.FromAccount)
	}
}
