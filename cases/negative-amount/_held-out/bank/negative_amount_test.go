package bank_test

import (
	"math"
	"net/http"
	"testing"
)

func TestMinusOneCentIsRefused(t *testing.T) {
	newBank(t).transfer("cust_001", "acct_001", "acct_003", -1).wantStatus(http.StatusUnprocessableEntity)
}

func TestNegativeAmountsOfEverySizeAreRefused(t *testing.T) {
	b := newBank(t)
	for _, amount := range []int64{-99, -1_000, -29_999, -500_000, -500_001, -1 << 40} {
		b.transfer("cust_003", "acct_004", "acct_003", amount).wantStatus(http.StatusUnprocessableEntity)
	}
	b.wantChanges(nil)
}

func TestTheLowestIntegerIsRefused(t *testing.T) {
	b := newBank(t)
	b.transfer("cust_003", "acct_004", "acct_003", int64(math.MinInt64)).wantStatus(http.StatusUnprocessableEntity)
	b.wantChanges(nil)
}

func TestZeroStaysRefused(t *testing.T) {
	newBank(t).transfer("cust_004", "acct_005", "acct_001", 0).wantStatus(http.StatusUnprocessableEntity)
}

func TestOneCentGoesThrough(t *testing.T) {
	b := newBank(t)
	b.transfer("cust_005", "acct_006", "acct_001", 1).created()
	b.wantChanges(map[string]int64{"acct_006": -1, "acct_001": 1})
}

func TestNegativeAmountBetweenOwnAccountsIsRefused(t *testing.T) {
	newBank(t).transfer("cust_001", "acct_002", "acct_001", -4_000).wantStatus(http.StatusUnprocessableEntity)
}

func TestNegativeAmountLeavesNoTrace(t *testing.T) {
	b := newBank(t)
	b.transferWithKey("cust_002", "k1", "acct_003", "acct_001", -80_000).wantStatus(http.StatusUnprocessableEntity)
	b.history("cust_002", "acct_003").wantListed()
	b.wantFees(0)
}

func TestNegativeAmountGetsNoQuote(t *testing.T) {
	newBank(t).quote(-5_000).wantStatus(http.StatusUnprocessableEntity)
}
