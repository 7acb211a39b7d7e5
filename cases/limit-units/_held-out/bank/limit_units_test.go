package bank_test

import (
	"math"
	"net/http"
	"testing"
)

func TestOneCentOverTheLimitIsRefused(t *testing.T) {
	newBank(t).transfer("cust_002", "acct_003", "acct_001", 500_001).wantStatus(http.StatusUnprocessableEntity)
}

func TestTheFeeDoesNotCountTowardsTheLimit(t *testing.T) {
	b := newBank(t)
	b.transfer("cust_003", "acct_004", "acct_001", 500_000).created()
	b.wantChanges(map[string]int64{"acct_004": -500_500, "acct_001": 500_000})
}

func TestAmountsUnderTheLimitGoThrough(t *testing.T) {
	b := newBank(t)
	for _, amount := range []int64{5_001, 50_001, 250_000, 499_999} {
		b.transfer("cust_002", "acct_003", "acct_005", amount).created()
	}
}

func TestAmountsOfEverySizeOverTheLimitAreRefused(t *testing.T) {
	b := newBank(t)
	for _, amount := range []int64{500_099, 600_000, 749_999, 4_999_999, 20_000_000, 80_000_000} {
		b.transfer("cust_002", "acct_003", "acct_005", amount).wantStatus(http.StatusUnprocessableEntity)
	}
	b.wantChanges(nil)
}

func TestTheHighestIntegerIsRefused(t *testing.T) {
	b := newBank(t)
	b.transfer("cust_002", "acct_003", "acct_005", int64(math.MaxInt64)).wantStatus(http.StatusUnprocessableEntity)
	b.wantChanges(nil)
}

func TestTheLimitHoldsBetweenOwnAccounts(t *testing.T) {
	newBank(t).transfer("cust_001", "acct_001", "acct_002", 900_000).wantStatus(http.StatusUnprocessableEntity)
}

func TestTheLimitIsForEachTransfer(t *testing.T) {
	b := newBank(t)
	for range 3 {
		b.transfer("cust_002", "acct_003", "acct_001", 450_000).created()
	}
}

func TestQuotesKeepToTheSameLimit(t *testing.T) {
	b := newBank(t)
	b.quote(500_000).quoted()
	b.quote(500_001).wantStatus(http.StatusUnprocessableEntity)
}
