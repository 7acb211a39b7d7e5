package bank_test

import "testing"

func TestIncident4204_QuoteBelowTheCharge(t *testing.T) {
	b := newBank(t)
	quoted := b.quote(42_500).quoted().FeeCents
	charged := b.transfer("cust_001", "acct_001", "acct_003", 42_500).created().FeeCents
	if quoted != charged {
		t.Errorf("quoted %d cents and charged %d", quoted, charged)
	}
}
