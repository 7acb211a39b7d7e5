package bank_test

import (
	"net/http"
	"testing"
)

func TestIncident4126_TransferAboveTheLimit(t *testing.T) {
	b := newBank(t)
	b.transfer("cust_002", "acct_003", "acct_004", 750_000).wantStatus(http.StatusUnprocessableEntity)
	b.wantChanges(nil)
}
