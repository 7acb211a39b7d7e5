package bank_test

import (
	"net/http"
	"sync"
	"testing"
)

func TestManyRetriesReturnOneReceipt(t *testing.T) {
	b := newBank(t)
	first := b.transferWithKey("cust_002", "k1", "acct_003", "acct_005", 11_000).created()
	for range 4 {
		if again := b.transferWithKey("cust_002", "k1", "acct_003", "acct_005", 11_000).created(); again != first {
			t.Fatalf("a retry returned %s, want %s", again.ID, first.ID)
		}
	}
	b.history("cust_002", "acct_003").wantListed(first)
	b.wantFees(11)
}

func TestRetryAfterOtherTransfers(t *testing.T) {
	b := newBank(t)
	for _, key := range []string{"k1", "k2", "k3", "k1", "k2"} {
		b.transferWithKey("cust_001", key, "acct_001", "acct_004", 2_000).created()
	}
	b.wantChanges(map[string]int64{"acct_001": -6_006, "acct_004": 6_000})
}

func TestRetryOfATransferThatEmptiedTheAccount(t *testing.T) {
	b := newBank(t)
	b.transferWithKey("cust_004", "k1", "acct_005", "acct_001", 300_000).created()
	b.transferWithKey("cust_004", "k1", "acct_005", "acct_001", 300_000).created()
	b.wantChanges(map[string]int64{"acct_005": -300_300, "acct_001": 300_000})
}

func TestEqualTransfersWithDifferentKeysBothPost(t *testing.T) {
	b := newBank(t)
	b.transferWithKey("cust_003", "k1", "acct_004", "acct_003", 60_000).created()
	b.transferWithKey("cust_003", "k2", "acct_004", "acct_003", 60_000).created()
	b.wantChanges(map[string]int64{"acct_004": -120_120, "acct_003": 120_000})
}

func TestAKeyCoversAllOfACustomersAccounts(t *testing.T) {
	b := newBank(t)
	b.transferWithKey("cust_001", "k1", "acct_001", "acct_003", 3_000).created()
	b.transferWithKey("cust_001", "k1", "acct_002", "acct_004", 3_000)
	b.wantChanges(map[string]int64{"acct_001": -3_003, "acct_003": 3_000})
}

func TestTwoPayersMayUseOneKeyForOnePayee(t *testing.T) {
	b := newBank(t)
	b.transferWithKey("cust_001", "k1", "acct_001", "acct_003", 4_000).created()
	b.transferWithKey("cust_003", "k1", "acct_004", "acct_003", 4_000).created()
	b.wantChanges(map[string]int64{"acct_001": -4_004, "acct_004": -4_004, "acct_003": 8_000})
}

func TestADeclinedTransferDoesNotUseUpItsKey(t *testing.T) {
	b := newBank(t)
	b.transferWithKey("cust_005", "k1", "acct_006", "acct_003", 50_000).wantStatus(http.StatusUnprocessableEntity)
	b.transfer("cust_001", "acct_001", "acct_006", 40_000).created()
	b.transferWithKey("cust_005", "k1", "acct_006", "acct_003", 50_000).created()
	b.wantFees(90)
}

func TestSimultaneousRetriesChargeOnce(t *testing.T) {
	b := newBank(t)
	var retries sync.WaitGroup
	for range 8 {
		retries.Go(func() { b.transferWithKey("cust_002", "k1", "acct_003", "acct_001", 9_000) })
	}
	retries.Wait()
	b.wantChanges(map[string]int64{"acct_003": -9_009, "acct_001": 9_000})
}
