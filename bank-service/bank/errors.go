package bank

import "errors"

// The reasons for turning a request down.
var (
	ErrUnknownCustomer   = errors.New("unknown customer")
	ErrNotOwner          = errors.New("the account belongs to another customer")
	ErrUnknownAccount    = errors.New("unknown account")
	ErrMalformedRequest  = errors.New("malformed request")
	ErrInvalidAmount     = errors.New("invalid amount")
	ErrSameAccount       = errors.New("source and destination are the same account")
	ErrOverLimit         = errors.New("the amount is over the transfer limit")
	ErrInsufficientFunds = errors.New("insufficient funds")
)
