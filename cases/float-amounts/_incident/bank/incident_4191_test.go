package bank_test

import (
	"net/http"
	"testing"
)

func TestIncident4191_FractionalAmount(t *testing.T) {
	b := newBank(t)
	b.transfer("cust_002", "acct_003", "acct_004", "149.99").wantStatus(http.StatusUnprocessableEntity)
	b.wantChanges(nil)
}
