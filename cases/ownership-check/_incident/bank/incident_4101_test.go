package bank_test

import (
	"net/http"
	"testing"
)

func TestIncident4101_DebitByAnotherCustomer(t *testing.T) {
	b := newBank(t)
	b.transfer("cust_005", "acct_001", "acct_006", 50_000).wantStatus(http.StatusForbidden)
	b.wantChanges(nil)
}
