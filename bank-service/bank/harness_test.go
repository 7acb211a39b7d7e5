package bank_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/patchlane/patchlane/bank-service/bank"
)

var openingAccounts = []bank.Account{
	{ID: "acct_001", OwnerID: "cust_001", Kind: "checking", BalanceCents: 2_000_000},
	{ID: "acct_002", OwnerID: "cust_001", Kind: "savings", BalanceCents: 100_000},
	{ID: "acct_003", OwnerID: "cust_002", Kind: "business", BalanceCents: 90_000_000},
	{ID: "acct_004", OwnerID: "cust_003", Kind: "checking", BalanceCents: 800_000},
	{ID: "acct_005", OwnerID: "cust_004", Kind: "checking", BalanceCents: 300_300},
	{ID: "acct_006", OwnerID: "cust_005", Kind: "checking", BalanceCents: 20_000},
}

// testBank drives a fresh ledger through its HTTP handler.
type testBank struct {
	t       *testing.T
	ledger  *bank.Ledger
	handler http.Handler
}

func newBank(t *testing.T) *testBank {
	t.Helper()
	ledger, err := bank.NewLedger(openingAccounts)
	if err != nil {
		t.Fatal(err)
	}
	return &testBank{t: t, ledger: ledger, handler: bank.NewHandler(ledger)}
}

func (b *testBank) send(method, path, customer, key, body string) reply {
	request := httptest.NewRequest(method, path, strings.NewReader(body))
	request.Header.Set("X-Customer-Id", customer)
	request.Header.Set("Idempotency-Key", key)
	recorder := httptest.NewRecorder()
	b.handler.ServeHTTP(recorder, request)
	return reply{t: b.t, status: recorder.Code, body: recorder.Body.String()}
}

func (b *testBank) get(customer, path string) reply {
	return b.send(http.MethodGet, path, customer, "", "")
}

// transfer writes amount into the body as it prints, so a string can stand for any JSON value.
func (b *testBank) transfer(customer, from, to string, amount any) reply {
	return b.transferWithKey(customer, "", from, to, amount)
}

func (b *testBank) transferWithKey(customer, key, from, to string, amount any) reply {
	body := fmt.Sprintf(`{"from_account": %q, "to_account": %q, "amount_cents": %v}`, from, to, amount)
	return b.send(http.MethodPost, "/api/transfers", customer, key, body)
}

func (b *testBank) quote(amount any) reply {
	return b.get("cust_001", fmt.Sprintf("/api/fees/quote?amount_cents=%v", amount))
}

func (b *testBank) history(customer, account string) reply {
	return b.get(customer, "/api/accounts/"+account+"/transfers")
}

// wantChanges checks every balance against its opening value. Accounts left out must not have moved.
func (b *testBank) wantChanges(changes map[string]int64) {
	b.t.Helper()
	for _, opening := range openingAccounts {
		var account bank.Account
		b.get(opening.OwnerID, "/api/accounts/"+opening.ID).decode(http.StatusOK, &account)
		if got := account.BalanceCents - opening.BalanceCents; got != changes[opening.ID] {
			b.t.Errorf("%s changed by %d cents, want %d", opening.ID, got, changes[opening.ID])
		}
	}
}

func (b *testBank) wantFees(cents int64) {
	b.t.Helper()
	if got := b.ledger.FeesCollected(); got != cents {
		b.t.Errorf("collected %d cents in fees, want %d", got, cents)
	}
}

type reply struct {
	t      *testing.T
	status int
	body   string
}

func (r reply) wantStatus(status int) {
	r.t.Helper()
	if r.status != status {
		r.t.Fatalf("status is %d, want %d", r.status, status)
	}
}

func (r reply) decode(status int, into any) {
	r.t.Helper()
	r.wantStatus(status)
	if err := json.Unmarshal([]byte(r.body), into); err != nil {
		r.t.Fatalf("decoding %q: %v", r.body, err)
	}
}

func (r reply) created() bank.Transfer {
	r.t.Helper()
	var transfer bank.Transfer
	r.decode(http.StatusCreated, &transfer)
	return transfer
}

func (r reply) quoted() bank.Quote {
	r.t.Helper()
	var quote bank.Quote
	r.decode(http.StatusOK, &quote)
	return quote
}

// wantListed checks that a history holds exactly these transfers, in this order.
func (r reply) wantListed(transfers ...bank.Transfer) {
	r.t.Helper()
	var history struct{ Transfers []bank.Transfer }
	r.decode(http.StatusOK, &history)
	if len(history.Transfers) != len(transfers) {
		r.t.Fatalf("the history lists %d transfers, want %d", len(history.Transfers), len(transfers))
	}
	for i, want := range transfers {
		got := history.Transfers[i]
		got.CreatedAt = want.CreatedAt
		if got != want {
			r.t.Errorf("entry %d is %s for %d cents, want %s for %d", i, got.ID, got.AmountCents, want.ID, want.AmountCents)
		}
	}
}
