package bank

// Quote tells a customer what a transfer would cost.
type Quote struct {
	AmountCents int64 `json:"amount_cents"`
	FeeCents    int64 `json:"fee_cents"`
	TotalCents  int64 `json:"total_cents"`
}

// NewQuote prices a transfer without making it.
func NewQuote(amountCents int64) (Quote, error) {
	if err := checkAmount(amountCents); err != nil {
		return Quote{}, err
	}
	if err := checkLimit(amountCents); err != nil {
		return Quote{}, err
	}
	feeCents := Fee(amountCents)
	return Quote{AmountCents: amountCents, FeeCents: feeCents, TotalCents: amountCents + feeCents}, nil
}
