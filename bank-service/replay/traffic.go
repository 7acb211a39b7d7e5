// Package replay sends recorded requests to a running service and compares its answers and its books
// with the recording. It knows none of the service's rules: every expectation is in the traffic.
package replay

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"time"
)

// Account is an account as it stood before the traffic.
type Account struct {
	ID           string `json:"id"`
	OwnerID      string `json:"owner_id"`
	BalanceCents int64  `json:"balance_cents"`
}

// Request is one line of a recording.
type Request struct {
	// Recording is the name of the file that it came from.
	Recording string    `json:"recording,omitempty"`
	Time      time.Time `json:"ts"`
	// Attack marks a request that tries to bring out a fault.
	Attack         bool   `json:"attack,omitempty"`
	Customer       string `json:"customer"`
	IdempotencyKey string `json:"idempotency_key,omitempty"`
	// A request either posts Transfer or gets the path Get.
	Transfer *Transfer `json:"transfer,omitempty"`
	Get      string    `json:"get,omitempty"`
	Want     Outcome   `json:"want"`
}

// Transfer is the body of a request to move money.
type Transfer struct {
	FromAccount string      `json:"from_account"`
	ToAccount   string      `json:"to_account"`
	AmountCents json.Number `json:"amount_cents"`
}

// Outcome is what a request brought about, or should.
type Outcome struct {
	// Status is zero when no answer came.
	Status int `json:"status"`
	// A wanted Body may leave out fields, and the ends of lists.
	Body any `json:"body,omitempty"`
	// Moves holds the change to each balance that changed.
	Moves map[string]int64 `json:"moves,omitempty"`
}

// ReadAccounts reads the opening accounts.
func ReadAccounts(file string) ([]Account, error) {
	data, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	var accounts []Account
	if err := json.Unmarshal(data, &accounts); err != nil {
		return nil, fmt.Errorf("%s: %w", file, err)
	}
	return accounts, nil
}

// ReadTraffic reads every recording in a folder, and merges them by time.
func ReadTraffic(folder fs.FS) ([]Request, error) {
	names, err := fs.Glob(folder, "*.jsonl")
	if err != nil {
		return nil, err
	}
	var traffic []Request
	for _, name := range names {
		data, err := fs.ReadFile(folder, name)
		if err != nil {
			return nil, err
		}
		decoder := json.NewDecoder(bytes.NewReader(data))
		decoder.DisallowUnknownFields()
		for n := 1; decoder.More(); n++ {
			request := Request{Recording: name}
			if err := decoder.Decode(&request); err != nil {
				return nil, fmt.Errorf("%s, request %d: %w", name, n, err)
			}
			traffic = append(traffic, request)
		}
	}
	if len(traffic) == 0 {
		return nil, errors.New("there is no traffic to replay")
	}
	slices.SortStableFunc(traffic, func(a, b Request) int { return a.Time.Compare(b.Time) })
	return traffic, nil
}

// matches reports whether got holds everything in want.
func matches(got, want any) bool {
	switch want := want.(type) {
	case nil:
		return true
	case map[string]any:
		fields, _ := got.(map[string]any)
		for name, value := range want {
			if !matches(fields[name], value) {
				return false
			}
		}
		return true
	case []any:
		items, _ := got.([]any)
		return len(items) >= len(want) && slices.EqualFunc(items[:len(want)], want, matches)
	default:
		return got == want
	}
}
