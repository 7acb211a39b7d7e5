package bank_test

import "testing"

func TestBothDirectionsAreListedNewestFirst(t *testing.T) {
	b := newBank(t)
	first := b.transfer("cust_003", "acct_004", "acct_005", 1_000).created()
	second := b.transfer("cust_004", "acct_005", "acct_004", 2_000).created()
	third := b.transfer("cust_003", "acct_004", "acct_001", 3_000).created()
	fourth := b.transfer("cust_002", "acct_003", "acct_004", 4_000).created()
	b.history("cust_003", "acct_004").wantListed(fourth, third, second, first)
}

func TestSenderStillSeesTheTransfer(t *testing.T) {
	b := newBank(t)
	sent := b.transfer("cust_004", "acct_005", "acct_006", 1_000).created()
	b.history("cust_004", "acct_005").wantListed(sent)
}

func TestEveryAccountSeesWhatItReceived(t *testing.T) {
	b := newBank(t)
	for _, to := range openingAccounts[1:] {
		received := b.transfer("cust_001", "acct_001", to.ID, 1_000).created()
		b.history(to.OwnerID, to.ID).wantListed(received)
	}
}

func TestBystandersSeeNeitherDirection(t *testing.T) {
	b := newBank(t)
	b.transfer("cust_001", "acct_001", "acct_003", 1_000).created()
	b.transfer("cust_002", "acct_003", "acct_004", 1_000).created()
	b.history("cust_005", "acct_006").wantListed()
}

func TestHistoryIsByAccountAndNotByCustomer(t *testing.T) {
	b := newBank(t)
	b.transfer("cust_002", "acct_003", "acct_001", 1_000).created()
	b.history("cust_001", "acct_002").wantListed()
}

func TestATransferBetweenOwnAccountsIsListedOnceInEach(t *testing.T) {
	b := newBank(t)
	moved := b.transfer("cust_001", "acct_001", "acct_002", 5_000).created()
	b.history("cust_001", "acct_001").wantListed(moved)
	b.history("cust_001", "acct_002").wantListed(moved)
}

func TestEqualIncomingTransfersAreAllListed(t *testing.T) {
	b := newBank(t)
	first := b.transfer("cust_002", "acct_003", "acct_006", 1_000).created()
	second := b.transfer("cust_002", "acct_003", "acct_006", 1_000).created()
	b.history("cust_005", "acct_006").wantListed(second, first)
}

func TestReadingAHistoryDoesNotChangeIt(t *testing.T) {
	b := newBank(t)
	received := b.transfer("cust_003", "acct_004", "acct_005", 1_000).created()
	sent := b.transfer("cust_004", "acct_005", "acct_001", 2_000).created()
	b.history("cust_004", "acct_005").wantListed(sent, received)
	b.history("cust_004", "acct_005").wantListed(sent, received)
}
