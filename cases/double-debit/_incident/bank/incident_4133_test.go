package bank_test

import "testing"

func TestIncident4133_RetryChargedTwice(t *testing.T) {
	b := newBank(t)
	b.transferWithKey("cust_003", "app-7f3a", "acct_004", "acct_003", 60_000).created()
	b.transferWithKey("cust_003", "app-7f3a", "acct_004", "acct_003", 60_000).created()
	b.wantChanges(map[string]int64{"acct_004": -60_060, "acct_003": 60_000})
}
