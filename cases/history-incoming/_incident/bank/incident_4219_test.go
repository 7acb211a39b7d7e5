package bank_test

import "testing"

func TestIncident4219_ReceivedMoneyNotListed(t *testing.T) {
	b := newBank(t)
	received := b.transfer("cust_001", "acct_001", "acct_003", 35_000).created()
	b.history("cust_002", "acct_003").wantListed(received)
}
