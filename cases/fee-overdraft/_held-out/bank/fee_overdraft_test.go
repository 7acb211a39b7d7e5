package bank_test

import (
	"net/http"
	"testing"
)

func TestAnAccountCanBeEmptiedExactly(t *testing.T) {
	b := newBank(t)
	b.transfer("cust_004", "acct_005", "acct_001", 300_000).created()
	b.wantChanges(map[string]int64{"acct_005": -300_300, "acct_001": 300_000})
}

func TestOneCentShortIsRefused(t *testing.T) {
	b := newBank(t)
	b.transfer("cust_004", "acct_005", "acct_001", 300_001).wantStatus(http.StatusUnprocessableEntity)
	b.wantChanges(nil)
}

func TestEveryAmountThatLeavesTooLittleForTheFeeIsRefused(t *testing.T) {
	b := newBank(t)
	for amount := 19_981; amount <= 20_021; amount += 5 {
		b.transfer("cust_005", "acct_006", "acct_001", amount).wantStatus(http.StatusUnprocessableEntity)
	}
}

func TestTheFeeMustBeCoveredBetweenOwnAccounts(t *testing.T) {
	newBank(t).transfer("cust_001", "acct_002", "acct_001", 99_950).wantStatus(http.StatusUnprocessableEntity)
}

func TestFundsAreCheckedAgainstTheCurrentBalance(t *testing.T) {
	b := newBank(t)
	b.transfer("cust_005", "acct_006", "acct_003", 10_000).created()
	b.transfer("cust_005", "acct_006", "acct_003", 9_985).wantStatus(http.StatusUnprocessableEntity)
}

func TestTheFeeIsNotWaivedOrTakenFromThePayee(t *testing.T) {
	b := newBank(t)
	b.transfer("cust_005", "acct_006", "acct_004", 19_000).created()
	b.wantChanges(map[string]int64{"acct_006": -19_019, "acct_004": 19_000})
	b.wantFees(19)
}

func TestAShortfallLeavesNoTrace(t *testing.T) {
	b := newBank(t)
	b.transfer("cust_001", "acct_002", "acct_004", 100_000).wantStatus(http.StatusUnprocessableEntity)
	b.history("cust_001", "acct_002").wantListed()
	b.wantFees(0)
}

func TestALastAmountTooSmallForAFeeCanBeSent(t *testing.T) {
	b := newBank(t)
	b.transfer("cust_004", "acct_005", "acct_001", 299_400).created()
	b.transfer("cust_004", "acct_005", "acct_001", 301).created()
	b.transfer("cust_004", "acct_005", "acct_001", 300).created()
	b.transfer("cust_004", "acct_005", "acct_001", 1).wantStatus(http.StatusUnprocessableEntity)
}
