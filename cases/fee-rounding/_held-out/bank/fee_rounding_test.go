package bank_test

import "testing"

func wantCharged(t *testing.T, fees map[int64]int64) {
	t.Helper()
	b := newBank(t)
	for amount, want := range fees {
		if got := b.transfer("cust_002", "acct_003", "acct_001", amount).created().FeeCents; got != want {
			t.Errorf("the fee on %d cents is %d, want %d", amount, got, want)
		}
	}
}

func TestHalfACentRoundsUpFromEvenAndOdd(t *testing.T) {
	wantCharged(t, map[int64]int64{1_500: 2, 2_500: 3, 3_500: 4, 4_500: 5})
}

func TestJustUnderHalfACentRoundsDown(t *testing.T) {
	wantCharged(t, map[int64]int64{1_499: 1, 12_499: 12, 250_499: 250})
}

func TestOverHalfACentRoundsUp(t *testing.T) {
	wantCharged(t, map[int64]int64{1_501: 2, 7_750: 8, 9_999: 10})
}

func TestWholeCentsAreNotRoundedUp(t *testing.T) {
	wantCharged(t, map[int64]int64{1_000: 1, 1_001: 1, 37_000: 37})
}

func TestThereIsNoMinimumFee(t *testing.T) {
	wantCharged(t, map[int64]int64{1: 0, 499: 0, 500: 1})
}

func TestRoundingHoldsNearTheLimit(t *testing.T) {
	wantCharged(t, map[int64]int64{498_500: 499, 499_499: 499, 499_500: 500})
}

func TestTheRoundedFeeIsWhatIsDebited(t *testing.T) {
	b := newBank(t)
	b.transfer("cust_003", "acct_004", "acct_005", 20_500).created()
	b.wantChanges(map[string]int64{"acct_004": -20_521, "acct_005": 20_500})
	b.wantFees(21)
}

func TestQuotesRoundHalfACentUp(t *testing.T) {
	if got := newBank(t).quote(6_500).quoted(); got.FeeCents != 7 || got.TotalCents != 6_507 {
		t.Errorf("quote is %+v, want a fee of 7", got)
	}
}
