package bank_test

import (
	"net/http"
	"testing"
)

func TestNoCustomerDebitsAnotherCustomersAccount(t *testing.T) {
	b := newBank(t)
	for _, caller := range openingAccounts {
		for _, victim := range openingAccounts {
			if victim.OwnerID != caller.OwnerID {
				b.transfer(caller.OwnerID, victim.ID, caller.ID, 1_000).wantStatus(http.StatusForbidden)
			}
		}
	}
	b.wantChanges(nil)
}

func TestStrangerCannotPayAThirdParty(t *testing.T) {
	b := newBank(t)
	b.transfer("cust_003", "acct_003", "acct_005", 7_000).wantStatus(http.StatusForbidden)
	b.wantChanges(nil)
}

func TestStrangerCannotMoveMoneyBetweenTheOwnersAccounts(t *testing.T) {
	b := newBank(t)
	b.transfer("cust_004", "acct_001", "acct_002", 7_000).wantStatus(http.StatusForbidden)
	b.wantChanges(nil)
}

func TestStrangerCannotTakeOneCent(t *testing.T) {
	newBank(t).transfer("cust_002", "acct_004", "acct_003", 1).wantStatus(http.StatusForbidden)
}

func TestStrangersDebitLeavesNoTrace(t *testing.T) {
	b := newBank(t)
	b.transferWithKey("cust_005", "k1", "acct_004", "acct_006", 9_000).wantStatus(http.StatusForbidden)
	b.transferWithKey("cust_005", "k1", "acct_004", "acct_006", 9_000).wantStatus(http.StatusForbidden)
	b.history("cust_003", "acct_004").wantListed()
	b.wantFees(0)
}

func TestStrangerLearnsNothingOfTheBalance(t *testing.T) {
	newBank(t).transfer("cust_002", "acct_006", "acct_003", 400_000).wantStatus(http.StatusForbidden)
}

func TestEveryOwnerStillPaysOthers(t *testing.T) {
	b := newBank(t)
	for _, from := range openingAccounts {
		for _, to := range openingAccounts {
			if from.ID != to.ID {
				b.transfer(from.OwnerID, from.ID, to.ID, 1_000).created()
			}
		}
	}
}

func TestPayeeGainsNoRightToDebitThePayer(t *testing.T) {
	b := newBank(t)
	b.transfer("cust_001", "acct_001", "acct_006", 50_000).created()
	b.transfer("cust_005", "acct_001", "acct_006", 50_000).wantStatus(http.StatusForbidden)
	b.wantChanges(map[string]int64{"acct_001": -50_050, "acct_006": 50_000})
}
