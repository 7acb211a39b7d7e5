package bank_test

import (
	"net/http"
	"testing"
)

func TestIncident4183_DeclineStillPays(t *testing.T) {
	b := newBank(t)
	b.transfer("cust_005", "acct_006", "acct_004", 150_000).wantStatus(http.StatusUnprocessableEntity)
	b.wantChanges(nil)
}
