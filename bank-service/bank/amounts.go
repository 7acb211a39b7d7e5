package bank

const maxTransferCents = 500_000

func checkAmount(amountCents int64) error {
	if amountCents <= 0 {
		return ErrInvalidAmount
	}
	return nil
}

func checkLimit(amountCents int64) error {
	if amountCents > maxTransferCents {
		return ErrOverLimit
	}
	return nil
}
