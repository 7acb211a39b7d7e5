package bank_test

import (
	"net/http"
	"testing"
)

func TestDeclineBetweenOwnAccountsMovesNothing(t *testing.T) {
	b := newBank(t)
	b.transfer("cust_001", "acct_002", "acct_001", 400_000).wantStatus(http.StatusUnprocessableEntity)
	b.wantChanges(nil)
}

func TestDeclineOverTheFeeAloneMovesNothing(t *testing.T) {
	b := newBank(t)
	b.transfer("cust_004", "acct_005", "acct_003", 300_001).wantStatus(http.StatusUnprocessableEntity)
	b.wantChanges(nil)
}

func TestRepeatedDeclinesMoveNothing(t *testing.T) {
	b := newBank(t)
	for range 3 {
		b.transferWithKey("cust_005", "k1", "acct_006", "acct_001", 21_000).wantStatus(http.StatusUnprocessableEntity)
	}
	b.wantChanges(nil)
}

func TestDeclineChargesAndRecordsNothing(t *testing.T) {
	b := newBank(t)
	b.transfer("cust_005", "acct_006", "acct_003", 60_000).wantStatus(http.StatusUnprocessableEntity)
	b.history("cust_002", "acct_003").wantListed()
	b.wantFees(0)
}

func TestAcceptedTransferIsCreditedExactlyOnce(t *testing.T) {
	b := newBank(t)
	b.transfer("cust_005", "acct_006", "acct_004", 15_000).created()
	b.wantChanges(map[string]int64{"acct_006": -15_015, "acct_004": 15_000})
}

func TestDeclineKeepsAnEarlierCredit(t *testing.T) {
	b := newBank(t)
	b.transfer("cust_005", "acct_006", "acct_005", 12_000).created()
	b.transfer("cust_005", "acct_006", "acct_005", 12_000).wantStatus(http.StatusUnprocessableEntity)
	b.wantChanges(map[string]int64{"acct_006": -12_012, "acct_005": 12_000})
}

func TestDeclinedMoneyCannotBeSpent(t *testing.T) {
	b := newBank(t)
	b.transfer("cust_001", "acct_002", "acct_006", 200_000).wantStatus(http.StatusUnprocessableEntity)
	b.transfer("cust_005", "acct_006", "acct_003", 100_000).wantStatus(http.StatusUnprocessableEntity)
}

func TestOtherRefusalsMoveNothing(t *testing.T) {
	b := newBank(t)
	b.transfer("cust_002", "acct_003", "acct_001", 600_000).wantStatus(http.StatusUnprocessableEntity)
	b.transfer("cust_002", "acct_004", "acct_003", 1_000).wantStatus(http.StatusForbidden)
	b.transfer("cust_002", "acct_003", "acct_003", 1_000).wantStatus(http.StatusUnprocessableEntity)
	b.wantChanges(nil)
}
