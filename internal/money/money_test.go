package money_test

import (
	"math"
	"testing"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/internal/money"
)

func TestEachCurrencyHasItsOwnMinorUnit(t *testing.T) {
	for _, test := range []struct {
		amount           *pb.Money
		written, decimal string
	}{
		{money.New(754600, ""), "$7,546.00", "7546.00"},
		{money.New(-5, "USD"), "-$0.05", "-0.05"},
		{money.New(math.MinInt64, ""), "-$92,233,720,368,547,758.08", "-92233720368547758.08"},
		{money.New(5000, "JPY"), "JPY 5,000", "5000"},
		{money.New(-1250, "KWD"), "KWD -1.250", "-1.250"},
		{money.New(7, "CLF"), "CLF 0.0007", "0.0007"},
	} {
		if written, decimal := money.Format(test.amount), money.Decimal(test.amount); written != test.written || decimal != test.decimal {
			t.Errorf("got %s and %s, want %s and %s", written, decimal, test.written, test.decimal)
		}
	}
}

func TestTotalsNeverCrossCurrencies(t *testing.T) {
	var totals []*pb.Money
	for _, code := range []string{"", "HUF", "EUR", "USD", "EUR"} {
		totals = money.Add(totals, &pb.Transaction{AmountCents: 100, Currency: code})
	}
	if got := money.Format(totals...); got != "EUR 2.00, HUF 1.00 and $2.00" || money.Single(totals) != 0 || money.Single(totals[:1]) != 200 {
		t.Fatal(got)
	}
}
