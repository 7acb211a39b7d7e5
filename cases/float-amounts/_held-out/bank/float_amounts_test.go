package bank_test

import (
	"net/http"
	"testing"
)

func wantAmountsRefused(t *testing.T, amounts ...string) {
	t.Helper()
	b := newBank(t)
	for _, amount := range amounts {
		b.transfer("cust_001", "acct_001", "acct_005", amount).wantStatus(http.StatusUnprocessableEntity)
	}
	b.wantChanges(nil)
}

func TestFractionsOnBothSidesOfAHalfAreRefused(t *testing.T) {
	wantAmountsRefused(t, "1000.25", "1000.5", "1000.75")
}

func TestTinyFractionsAreRefused(t *testing.T) {
	wantAmountsRefused(t, "1000.001", "1000.0000001", "999.9999999")
}

func TestLessThanACentIsRefused(t *testing.T) {
	wantAmountsRefused(t, "0.4", "0.5", "0.99")
}

func TestFractionsWrittenWithAnExponentAreRefused(t *testing.T) {
	wantAmountsRefused(t, "15e-1", "10005E-1", "1.2345e2")
}

func TestAFractionOverTheLimitIsRefused(t *testing.T) {
	wantAmountsRefused(t, "500000.4")
}

func TestNumbersTooLargeForCentsAreRefused(t *testing.T) {
	wantAmountsRefused(t, "1e30", "18446744073709552616")
}

func TestFractionalAmountGetsNoQuote(t *testing.T) {
	b := newBank(t)
	for _, amount := range []string{"2000.5", "19.99", "NaN", "Inf"} {
		b.quote(amount).wantStatus(http.StatusUnprocessableEntity)
	}
}

func TestWholeCentsStillMoveExactly(t *testing.T) {
	b := newBank(t)
	for _, amount := range []int64{1, 149, 14_999, 499_999} {
		if got := b.transfer("cust_002", "acct_003", "acct_004", amount).created(); got.AmountCents != amount {
			t.Errorf("moved %d cents, want %d", got.AmountCents, amount)
		}
	}
}
