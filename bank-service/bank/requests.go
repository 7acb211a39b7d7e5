package bank

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
)

const maxBodyBytes = 64 << 10

func readOrder(customerID string, r *http.Request) (Order, error) {
	var body struct {
		FromAccount string          `json:"from_account"`
		ToAccount   string          `json:"to_account"`
		AmountCents json.RawMessage `json:"amount_cents"`
	}
	if err := json.NewDecoder(io.LimitReader(r.Body, maxBodyBytes)).Decode(&body); err != nil {
		return Order{}, fmt.Errorf("%w: %w", ErrMalformedRequest, err)
	}
	amountCents, err := parseCents(string(body.AmountCents))
	if err != nil {
		return Order{}, err
	}
	return Order{
		CustomerID:     customerID,
		FromAccount:    body.FromAccount,
		ToAccount:      body.ToAccount,
		AmountCents:    amountCents,
		IdempotencyKey: strings.TrimSpace(r.Header.Get("Idempotency-Key")),
	}, nil
}

func parseCents(text string) (int64, error) {
	cents, err := strconv.ParseInt(text, 10, 64)
	if err != nil {
		return 0, fmt.Errorf("%w: %q", ErrInvalidAmount, text)
	}
	return cents, nil
}
