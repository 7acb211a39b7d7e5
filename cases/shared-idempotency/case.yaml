title: Key scope
safeguard: Idempotency keys are per customer.
severity: 1
tests: [TestIncident4168_AnotherCustomersReceipt]

symptom:
  title: A customer got another customer's receipt
  description: >-
    A customer's transfer was answered 201 with somebody else's receipt, and no money moved. Both
    had used the same Idempotency-Key. Keys belong to the customer who sent them, and one
    customer's key must never affect another's transfer.

alert:
  name: Transfers answered with another customer's receipt
  evidence: >-
    Payees report invoices as unpaid, although the payers' accounting software shows them as sent.

variants:
  - id: default
    title: Customer left out of the key
    file: bank/receipts.go
    find: "receiptID{customerID: customerID, key: key}"
    replace: "receiptID{key: key}"
    root_cause: >-
      newReceiptID leaves the customer out of the receipt's id, so all customers share one space
      of idempotency keys.

  - id: scan
    title: Lookup scans on the key alone
    file: bank/receipts.go
    find: |2
      	transfer, ok := b[newReceiptID(customerID, key)]
      	return transfer, ok
    replace: |2
      	for id, transfer := range b {
      		if id.key == key {
      			return transfer, true
      		}
      	}
      	return Transfer{}, false
    root_cause: >-
      receiptBook.lookup scans the receipts for a matching key and ignores the customer, so it
      returns other customers' receipts.
