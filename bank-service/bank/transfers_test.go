package bank_test

import (
	"net/http"
	"sync"
	"testing"
)

func TestTransferMovesTheAmountAndChargesTheSender(t *testing.T) {
	b := newBank(t)
	b.transfer("cust_001", "acct_001", "acct_003", 25_000).created()
	b.wantChanges(map[string]int64{"acct_001": -25_025, "acct_003": 25_000})
	b.wantFees(25)
}

func TestTransferAnswersWithAReceipt(t *testing.T) {
	got := newBank(t).transfer("cust_003", "acct_004", "acct_005", 12_000).created()
	if got.ID == "" || got.FromAccount != "acct_004" || got.ToAccount != "acct_005" || got.AmountCents != 12_000 || got.FeeCents != 12 {
		t.Errorf("receipt is %+v", got)
	}
}

func TestTransferBetweenOwnAccounts(t *testing.T) {
	b := newBank(t)
	b.transfer("cust_001", "acct_002", "acct_001", 40_000).created()
	b.wantChanges(map[string]int64{"acct_002": -40_040, "acct_001": 40_000})
}

func TestTransferAtTheLimit(t *testing.T) {
	newBank(t).transfer("cust_002", "acct_003", "acct_001", 500_000).created()
}

func TestTransferByAnUnknownCustomer(t *testing.T) {
	b := newBank(t)
	b.transfer("cust_999", "acct_001", "acct_003", 1_000).wantStatus(http.StatusUnauthorized)
	b.transfer("", "acct_001", "acct_003", 1_000).wantStatus(http.StatusUnauthorized)
	b.wantChanges(nil)
}

func TestTransferFromAnUnknownAccount(t *testing.T) {
	newBank(t).transfer("cust_001", "acct_999", "acct_003", 1_000).wantStatus(http.StatusNotFound)
}

func TestTransferToAnUnknownAccount(t *testing.T) {
	b := newBank(t)
	b.transfer("cust_001", "acct_001", "acct_999", 1_000).wantStatus(http.StatusNotFound)
	b.wantChanges(nil)
}

func TestTransferToTheSameAccount(t *testing.T) {
	newBank(t).transfer("cust_001", "acct_001", "acct_001", 1_000).wantStatus(http.StatusUnprocessableEntity)
}

func TestTransferOfNothing(t *testing.T) {
	newBank(t).transfer("cust_001", "acct_001", "acct_003", 0).wantStatus(http.StatusUnprocessableEntity)
}

func TestTransferOfSomethingThatIsNoNumber(t *testing.T) {
	b := newBank(t)
	for _, amount := range []string{`"ten"`, `"1000"`, `null`, `true`, `[1000]`} {
		b.transfer("cust_001", "acct_001", "acct_003", amount).wantStatus(http.StatusUnprocessableEntity)
	}
	b.wantChanges(nil)
}

func TestTransferWithAMalformedBody(t *testing.T) {
	newBank(t).send(http.MethodPost, "/api/transfers", "cust_001", "", `{"from_account":`).wantStatus(http.StatusUnprocessableEntity)
}

func TestTransferWithoutFunds(t *testing.T) {
	b := newBank(t)
	b.transfer("cust_005", "acct_006", "acct_001", 90_000).wantStatus(http.StatusUnprocessableEntity)
	b.history("cust_005", "acct_006").wantListed()
	b.wantFees(0)
}

func TestRepeatedKeyReturnsTheFirstReceipt(t *testing.T) {
	b := newBank(t)
	first := b.transferWithKey("cust_001", "rent", "acct_001", "acct_003", 95_000).created()
	second := b.transferWithKey("cust_001", "rent", "acct_001", "acct_003", 95_000).created()
	if second.ID != first.ID {
		t.Errorf("second receipt is %s, want %s", second.ID, first.ID)
	}
}

func TestOrdersWithoutAKeyAreSeparate(t *testing.T) {
	b := newBank(t)
	b.transfer("cust_001", "acct_001", "acct_003", 5_000).created()
	b.transfer("cust_001", "acct_001", "acct_003", 5_000).created()
	b.wantChanges(map[string]int64{"acct_001": -10_010, "acct_003": 10_000})
}

func TestConcurrentTransfersKeepTheBooks(t *testing.T) {
	b := newBank(t)
	var senders sync.WaitGroup
	for range 20 {
		senders.Go(func() { b.transfer("cust_001", "acct_001", "acct_003", 1_000) })
		senders.Go(func() { b.transfer("cust_002", "acct_003", "acct_001", 2_000) })
	}
	senders.Wait()
	b.wantChanges(map[string]int64{"acct_001": 19_980, "acct_003": -20_040})
	b.wantFees(60)
}
