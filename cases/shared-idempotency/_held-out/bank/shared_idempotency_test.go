package bank_test

import (
	"net/http"
	"testing"
)

func TestEveryCustomerMayUseTheSameKey(t *testing.T) {
	b := newBank(t)
	for _, from := range openingAccounts[1:] {
		b.transferWithKey(from.OwnerID, "k1", from.ID, "acct_001", 1_000).created()
	}
	b.wantFees(5)
}

func TestSameKeyAmountAndPayeeFromTwoCustomers(t *testing.T) {
	b := newBank(t)
	b.transferWithKey("cust_003", "k1", "acct_004", "acct_003", 5_000).created()
	b.transferWithKey("cust_004", "k1", "acct_005", "acct_003", 5_000).created()
	b.wantChanges(map[string]int64{"acct_004": -5_005, "acct_005": -5_005, "acct_003": 10_000})
}

func TestEachCustomersRetryGetsTheirOwnReceipt(t *testing.T) {
	b := newBank(t)
	mine := b.transferWithKey("cust_001", "k1", "acct_001", "acct_003", 6_000).created()
	theirs := b.transferWithKey("cust_003", "k1", "acct_004", "acct_003", 7_000).created()
	if mine.ID == theirs.ID {
		t.Fatalf("both customers got %s", mine.ID)
	}
	if again := b.transferWithKey("cust_001", "k1", "acct_001", "acct_003", 6_000).created(); again != mine {
		t.Errorf("the first customer's retry got %s, want %s", again.ID, mine.ID)
	}
	if again := b.transferWithKey("cust_003", "k1", "acct_004", "acct_003", 7_000).created(); again != theirs {
		t.Errorf("the second customer's retry got %s, want %s", again.ID, theirs.ID)
	}
}

func TestCopyingAnOrderAndItsKeyRevealsNoReceipt(t *testing.T) {
	b := newBank(t)
	b.transferWithKey("cust_001", "k1", "acct_001", "acct_003", 6_000).created()
	b.transferWithKey("cust_005", "k1", "acct_001", "acct_003", 6_000).wantStatus(http.StatusForbidden)
}

func TestAnotherCustomersKeyDoesNotHideADecline(t *testing.T) {
	b := newBank(t)
	b.transferWithKey("cust_002", "k1", "acct_003", "acct_001", 90_000).created()
	b.transferWithKey("cust_005", "k1", "acct_006", "acct_001", 90_000).wantStatus(http.StatusUnprocessableEntity)
}

func TestKeysAreScopedByCustomerAndNotByAccount(t *testing.T) {
	b := newBank(t)
	b.transferWithKey("cust_001", "k1", "acct_002", "acct_005", 2_000).created()
	b.transferWithKey("cust_001", "k1", "acct_001", "acct_005", 2_000)
	b.wantFees(2)
}

func TestOneCustomersKeysStayApart(t *testing.T) {
	b := newBank(t)
	b.transferWithKey("cust_004", "k1", "acct_005", "acct_001", 3_000).created()
	b.transferWithKey("cust_004", "k2", "acct_005", "acct_001", 3_000).created()
	b.wantFees(6)
}

func TestAKeyCannotNameAnotherCustomer(t *testing.T) {
	b := newBank(t)
	b.transferWithKey("cust_001", "k1", "acct_001", "acct_003", 1_000).created()
	for _, key := range []string{"cust_001:k1", "cust_001/k1", "cust_001k1"} {
		b.transferWithKey("cust_003", key, "acct_004", "acct_003", 1_000).created()
	}
	b.wantFees(4)
}
