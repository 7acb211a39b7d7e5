package replay

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"time"
)

const maxAnswerBytes = 8 << 20

// Service is the running bank.
type Service struct {
	Client *http.Client
	URL    string
}

// Await returns once the service answers anything at all.
func (s Service) Await(ctx context.Context, patience time.Duration) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for s.send(ctx, Request{Get: "/"}, new(any)) == 0 {
		select {
		case <-ctx.Done():
			return fmt.Errorf("nothing answered at %s within %s", s.URL, patience)
		case <-time.After(2 * time.Millisecond):
		}
	}
	return nil
}

// send decodes the answer's body, where it can, and returns its status: zero if none came.
func (s Service) send(ctx context.Context, r Request, into any) int {
	method, path, body := http.MethodGet, r.Get, []byte(nil)
	if r.Transfer != nil {
		var err error
		if body, err = json.Marshal(r.Transfer); err != nil {
			return 0
		}
		method, path = http.MethodPost, "/api/transfers"
	}
	request, err := http.NewRequestWithContext(ctx, method, s.URL+path, bytes.NewReader(body))
	if err != nil {
		return 0
	}
	// Without GetBody, net/http never repeats a transfer on its own after a broken connection.
	request.GetBody = nil
	request.Header.Set("X-Customer-Id", r.Customer)
	if r.IdempotencyKey != "" {
		request.Header.Set("Idempotency-Key", r.IdempotencyKey)
	}
	response, err := s.Client.Do(request)
	if err != nil {
		return 0
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(io.LimitReader(response.Body, maxAnswerBytes))
	if err != nil {
		return 0
	}
	_ = json.Unmarshal(answer, into) // A body that is not JSON matches no expectation.
	return response.StatusCode
}

func (s Service) balance(ctx context.Context, account Account) (cents int64, ok bool) {
	var answer struct {
		BalanceCents *int64 `json:"balance_cents"`
	}
	status := s.send(ctx, Request{Customer: account.OwnerID, Get: "/api/accounts/" + account.ID}, &answer)
	if status != http.StatusOK || answer.BalanceCents == nil {
		return 0, false
	}
	return *answer.BalanceCents, true
}
