package bank_test

import "testing"

func TestIncident4152_FeeACentShort(t *testing.T) {
	if got := newBank(t).transfer("cust_001", "acct_001", "acct_003", 12_500).created(); got.FeeCents != 13 {
		t.Errorf("the fee on 12500 cents is %d, want 13", got.FeeCents)
	}
}
