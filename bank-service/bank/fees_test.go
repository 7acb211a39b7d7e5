package bank_test

import (
	"net/http"
	"testing"

	"github.com/patchlane/patchlane/bank-service/bank"
)

func TestFeeIsTenBasisPoints(t *testing.T) {
	for amount, want := range map[int64]int64{100: 0, 1_000: 1, 10_000: 10, 123_456: 123, 500_000: 500} {
		if got := bank.Fee(amount); got != want {
			t.Errorf("Fee(%d) = %d, want %d", amount, got, want)
		}
	}
}

func TestQuoteAddsTheFee(t *testing.T) {
	want := bank.Quote{AmountCents: 80_000, FeeCents: 80, TotalCents: 80_080}
	if got := newBank(t).quote(80_000).quoted(); got != want {
		t.Errorf("quote is %+v, want %+v", got, want)
	}
}

func TestQuoteMovesNothing(t *testing.T) {
	b := newBank(t)
	b.quote(80_000).quoted()
	b.wantChanges(nil)
	b.wantFees(0)
}

func TestQuoteNeedsAnAmount(t *testing.T) {
	b := newBank(t)
	for _, amount := range []string{"", "lots", "0"} {
		b.quote(amount).wantStatus(http.StatusUnprocessableEntity)
	}
}

func TestQuoteOverTheLimit(t *testing.T) {
	newBank(t).quote(75_000_000).wantStatus(http.StatusUnprocessableEntity)
}
