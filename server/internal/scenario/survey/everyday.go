package survey

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"time"

	"github.com/patchlane/patchlane/bank-service/replay"
)

const (
	everydaySeed      = 2026
	everydayTransfers = 200
)

// Everyday returns a day of legitimate transfers, the same on every call. None of them brings out any
// bug, so what a bug did is all in its own case's traffic: each fee rounds down, each key is new, and
// no sender comes near the end of its funds, whatever the attacks have taken.
func Everyday(accounts []replay.Account) ([]byte, error) {
	random := rand.New(rand.NewPCG(everydaySeed, 0))
	spendable := map[string]int64{}
	for _, account := range accounts {
		spendable[account.ID] = account.BalanceCents/2 - 100_000
	}
	var recording bytes.Buffer
	lines := json.NewEncoder(&recording)
	now := time.Date(2026, time.March, 9, 8, 0, 0, 0, time.UTC)
	for written := 0; written < everydayTransfers; {
		from, to := accounts[random.IntN(len(accounts))], accounts[random.IntN(len(accounts))]
		fee := 1 + random.Int64N(40)
		if random.IntN(12) == 0 {
			fee = 1 + random.Int64N(499)
		}
		amount := fee*1000 + random.Int64N(500)
		if from == to || spendable[from.ID] < amount+fee {
			continue
		}
		spendable[from.ID] -= amount + fee
		spendable[to.ID] += amount
		now = now.Add(time.Duration(20+random.IntN(310)) * time.Second)
		err := lines.Encode(replay.Request{
			Time:           now,
			Customer:       from.OwnerID,
			IdempotencyKey: fmt.Sprintf("idem_%08x", random.Uint32()),
			Transfer:       &replay.Transfer{FromAccount: from.ID, ToAccount: to.ID, AmountCents: json.Number(fmt.Sprint(amount))},
			Want: replay.Outcome{
				Status: http.StatusCreated,
				Body:   map[string]int64{"amount_cents": amount, "fee_cents": fee},
				Moves:  map[string]int64{from.ID: -amount - fee, to.ID: amount},
			},
		})
		if err != nil {
			return nil, err
		}
		written++
	}
	return recording.Bytes(), nil
}
