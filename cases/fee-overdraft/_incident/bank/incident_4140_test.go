package bank_test

import (
	"net/http"
	"testing"
)

func TestIncident4140_WholeBalanceOverdraws(t *testing.T) {
	b := newBank(t)
	b.transfer("cust_005", "acct_006", "acct_003", 20_000).wantStatus(http.StatusUnprocessableEntity)
	b.wantChanges(nil)
}
