package bank_test

import (
	"net/http"
	"testing"

	"github.com/patchlane/patchlane/bank-service/bank"
)

func TestOwnerReadsAnAccount(t *testing.T) {
	var got bank.Account
	newBank(t).get("cust_001", "/api/accounts/acct_002").decode(http.StatusOK, &got)
	if got != openingAccounts[1] {
		t.Errorf("account is %+v, want %+v", got, openingAccounts[1])
	}
}

func TestAccountOfAnotherCustomer(t *testing.T) {
	newBank(t).get("cust_002", "/api/accounts/acct_001").wantStatus(http.StatusForbidden)
}

func TestUnknownAccount(t *testing.T) {
	b := newBank(t)
	b.get("cust_001", "/api/accounts/acct_999").wantStatus(http.StatusNotFound)
	b.history("cust_001", "acct_999").wantStatus(http.StatusNotFound)
}

func TestReadsNeedAKnownCustomer(t *testing.T) {
	b := newBank(t)
	for _, path := range []string{"/api/accounts/acct_001", "/api/accounts/acct_001/transfers", "/api/fees/quote?amount_cents=1000"} {
		b.get("cust_999", path).wantStatus(http.StatusUnauthorized)
	}
}

func TestHistoryIsNewestFirst(t *testing.T) {
	b := newBank(t)
	first := b.transfer("cust_001", "acct_001", "acct_003", 1_000).created()
	second := b.transfer("cust_001", "acct_001", "acct_004", 2_000).created()
	b.history("cust_001", "acct_001").wantListed(second, first)
}

func TestHistoryLeavesOutOtherAccounts(t *testing.T) {
	b := newBank(t)
	b.transfer("cust_002", "acct_003", "acct_004", 1_000).created()
	b.history("cust_001", "acct_001").wantListed()
}

func TestLedgerRefusesBadAccounts(t *testing.T) {
	for name, accounts := range map[string][]bank.Account{
		"no owner":     {{ID: "acct_001"}},
		"no id":        {{OwnerID: "cust_001"}},
		"listed twice": {openingAccounts[0], openingAccounts[0]},
	} {
		if _, err := bank.NewLedger(accounts); err == nil {
			t.Errorf("%s: got no error", name)
		}
	}
}
