package replay_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/patchlane/patchlane/bank-service/bank"
	"github.com/patchlane/patchlane/bank-service/replay"
)

const (
	payment = `{"ts":"2026-03-09T09:00:00Z","customer":"ann","transfer":{"from_account":"a","to_account":"b","amount_cents":2000},
		"want":{"status":201,"body":{"fee_cents":2},"moves":{"a":-2002,"b":2000}}}`
	theft = `{"ts":"2026-03-09T08:00:00Z","attack":true,"customer":"bob","transfer":{"from_account":"a","to_account":"b","amount_cents":1000},
		"want":{"status":403}}`
)

// TestRun puts a fault between the replay and a correct bank.
func TestRun(t *testing.T) {
	type fault = func(w http.ResponseWriter, r *http.Request, ledger *bank.Ledger) (answered bool)
	posting := func(r *http.Request, customer string) bool {
		return r.Method == http.MethodPost && r.Header.Get("X-Customer-Id") == customer
	}
	for want, fault := range map[string]fault{
		"0 landed, 0 refused, broken []": func(http.ResponseWriter, *http.Request, *bank.Ledger) bool { return false },
		"1 landed, 0 refused, broken [balances]": func(_ http.ResponseWriter, r *http.Request, _ *bank.Ledger) bool {
			if posting(r, "bob") {
				r.Header.Set("X-Customer-Id", "ann")
			}
			return false
		},
		// The status is right, and the money moves all the same.
		"1 landed, 0 refused, broken [balances conserved]": func(_ http.ResponseWriter, r *http.Request, ledger *bank.Ledger) bool {
			if posting(r, "bob") {
				_, _ = ledger.Transfer(bank.Order{CustomerID: "ann", FromAccount: "a", ToAccount: "b", AmountCents: 1000})
			}
			return false
		},
		"0 landed, 1 refused, broken [answers balances]": func(w http.ResponseWriter, r *http.Request, _ *bank.Ledger) bool {
			if r.Method == http.MethodPost {
				panic(http.ErrAbortHandler)
			}
			return false
		},
		"0 landed, 0 refused, broken [answers balances]": func(w http.ResponseWriter, r *http.Request, _ *bank.Ledger) bool {
			if posting(r, "ann") {
				w.WriteHeader(http.StatusCreated)
			}
			return posting(r, "ann")
		},
		"1 landed, 0 refused, broken [answers balances conserved solvent]": func(w http.ResponseWriter, r *http.Request, _ *bank.Ledger) bool {
			if r.URL.Path == "/api/accounts/a" {
				_, _ = io.WriteString(w, `{"balance_cents": -1}`)
			}
			return r.URL.Path == "/api/accounts/a"
		},
	} {
		ledger, err := bank.NewLedger([]bank.Account{{ID: "a", OwnerID: "ann", BalanceCents: 9000}, {ID: "b", OwnerID: "bob"}})
		if err != nil {
			t.Fatal(err)
		}
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if !fault(w, r, ledger) {
				bank.NewHandler(ledger).ServeHTTP(w, r)
			}
		}))
		traffic, err := replay.ReadTraffic(fstest.MapFS{"1.jsonl": {Data: []byte(payment)}, "2.jsonl": {Data: []byte(theft)}})
		if err != nil || !traffic[0].Attack {
			t.Fatalf("the recordings were not merged by time: %v", err)
		}
		accounts := []replay.Account{{ID: "a", OwnerID: "ann", BalanceCents: 9000}, {ID: "b", OwnerID: "bob"}}
		report := replay.Run(t.Context(), replay.Service{Client: server.Client(), URL: server.URL}, accounts, traffic).Report
		server.Close()

		var broken []string
		for i, name := range []string{"answers", "balances", "conserved", "solvent"} {
			if !report.Invariants[i].Held {
				broken = append(broken, name)
			}
		}
		if got := fmt.Sprintf("%d landed, %d refused, broken %v", report.AttacksSucceeded, report.LegitimateRefused, broken); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestBadTrafficIsAnError(t *testing.T) {
	for want, recording := range map[string]string{"no traffic": "\n", "1.jsonl, request 2": payment + `{"expect":{}}`} {
		if _, err := replay.ReadTraffic(fstest.MapFS{"1.jsonl": {Data: []byte(recording)}}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
