package bank_test

import (
	"net/http"
	"testing"
)

func TestIncident4117_NegativeTransfer(t *testing.T) {
	b := newBank(t)
	b.transfer("cust_005", "acct_006", "acct_001", -30_000).wantStatus(http.StatusUnprocessableEntity)
	b.wantChanges(nil)
}
