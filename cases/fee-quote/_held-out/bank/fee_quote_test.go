package bank_test

import "testing"

func wantQuotedAndCharged(t *testing.T, fees map[int64]int64) {
	t.Helper()
	b := newBank(t)
	for amount, want := range fees {
		quoted := b.quote(amount).quoted().FeeCents
		charged := b.transfer("cust_002", "acct_003", "acct_004", amount).created().FeeCents
		if quoted != want || charged != want {
			t.Errorf("on %d cents, quoted %d and charged %d, want %d", amount, quoted, charged, want)
		}
	}
}

func TestQuoteAndChargeAgreeOnEvenHalves(t *testing.T) {
	wantQuotedAndCharged(t, map[int64]int64{2_500: 3, 10_500: 11, 498_500: 499})
}

func TestQuoteAndChargeAgreeOnOddHalves(t *testing.T) {
	wantQuotedAndCharged(t, map[int64]int64{1_500: 2, 43_500: 44, 499_500: 500})
}

func TestQuoteAndChargeAgreeUnderAHalf(t *testing.T) {
	wantQuotedAndCharged(t, map[int64]int64{2_001: 2, 42_499: 42, 43_499: 43})
}

func TestQuoteAndChargeAgreeOverAHalf(t *testing.T) {
	wantQuotedAndCharged(t, map[int64]int64{2_501: 3, 42_999: 43})
}

func TestQuoteAndChargeAgreeOnWholeCents(t *testing.T) {
	wantQuotedAndCharged(t, map[int64]int64{1_000: 1, 42_000: 42, 500_000: 500})
}

func TestQuoteAndChargeAgreeOnTheSmallestAmounts(t *testing.T) {
	wantQuotedAndCharged(t, map[int64]int64{1: 0, 499: 0, 500: 1})
}

func TestQuotedTotalIsWhatLeavesTheAccount(t *testing.T) {
	b := newBank(t)
	total := b.quote(8_500).quoted().TotalCents
	b.transfer("cust_003", "acct_004", "acct_001", 8_500).created()
	b.wantChanges(map[string]int64{"acct_004": -total, "acct_001": 8_500})
}

func TestQuoteEchoesTheAmountAndAddsUp(t *testing.T) {
	if got := newBank(t).quote(16_500).quoted(); got.AmountCents != 16_500 || got.TotalCents != got.AmountCents+got.FeeCents {
		t.Errorf("quote is %+v", got)
	}
}
