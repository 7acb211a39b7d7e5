package bank_test

import (
	"net/http"
	"testing"
)

func TestIncident4175_HistoryOfAnotherCustomer(t *testing.T) {
	b := newBank(t)
	b.transfer("cust_001", "acct_001", "acct_003", 15_000).created()
	b.history("cust_005", "acct_001").wantStatus(http.StatusForbidden)
}
