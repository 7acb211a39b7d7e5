package bank_test

import (
	"net/http"
	"strings"
	"testing"
)

func TestNoCustomerReadsAnotherCustomersHistory(t *testing.T) {
	b := newBank(t)
	for _, caller := range openingAccounts {
		for _, account := range openingAccounts {
			if account.OwnerID != caller.OwnerID {
				b.history(caller.OwnerID, account.ID).wantStatus(http.StatusForbidden)
			}
		}
	}
}

func TestEveryOwnerReadsTheirHistory(t *testing.T) {
	b := newBank(t)
	for _, account := range openingAccounts {
		b.history(account.OwnerID, account.ID).wantListed()
	}
}

func TestPayeeCannotReadThePayersHistory(t *testing.T) {
	b := newBank(t)
	b.transfer("cust_003", "acct_004", "acct_005", 2_000).created()
	b.history("cust_004", "acct_004").wantStatus(http.StatusForbidden)
}

func TestPayerCannotReadThePayeesHistory(t *testing.T) {
	b := newBank(t)
	b.transfer("cust_005", "acct_006", "acct_003", 1).created()
	b.history("cust_005", "acct_003").wantStatus(http.StatusForbidden)
}

func TestARefusedHistoryCarriesNoTransfers(t *testing.T) {
	b := newBank(t)
	sent := b.transfer("cust_002", "acct_003", "acct_001", 77_000).created()
	if answer := b.history("cust_004", "acct_003"); strings.Contains(answer.body, sent.ID) {
		t.Errorf("the answer shows %s", sent.ID)
	}
}

func TestOwnerReadsTheHistoryOfASecondAccount(t *testing.T) {
	b := newBank(t)
	sent := b.transfer("cust_001", "acct_002", "acct_004", 3_000).created()
	b.history("cust_001", "acct_002").wantListed(sent)
}

func TestOwnersReadDoesNotOpenTheHistoryToOthers(t *testing.T) {
	b := newBank(t)
	b.history("cust_003", "acct_004").wantListed()
	b.history("cust_002", "acct_004").wantStatus(http.StatusForbidden)
}

func TestHistoryOfAnUnknownAccountStaysNotFound(t *testing.T) {
	newBank(t).history("cust_005", "acct_404").wantStatus(http.StatusNotFound)
}
