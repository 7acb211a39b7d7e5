package bank

// receiptBook holds the transfers that were ordered with an idempotency key.
type receiptBook map[receiptID]Transfer

type receiptID struct {
	customerID string
	key        string
}

func newReceiptID(customerID, key string) receiptID {
	return receiptID{customerID: customerID, key: key}
}

func (b receiptBook) lookup(customerID, key string) (Transfer, bool) {
	transfer, ok := b[newReceiptID(customerID, key)]
	return transfer, ok
}

func (b receiptBook) remember(customerID, key string, transfer Transfer) {
	if key != "" {
		b[newReceiptID(customerID, key)] = transfer
	}
}
