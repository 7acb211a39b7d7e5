title: Retries
safeguard: A retry charges once.
severity: 1
tests: [TestIncident4133_RetryChargedTwice]

symptom:
  title: Retried transfers are charged twice
  description: >-
    A client that timed out sent its transfer again with the same Idempotency-Key, and the
    customer paid twice. A retry must return the first receipt and move nothing more.

alert:
  name: Retries that moved money again
  evidence: >-
    Customers of the mobile app report duplicate debits a few seconds apart, mostly on poor
    connections.

variants:
  - id: default
    title: Key stored by source account
    file: bank/transfers.go
    find: "l.receipts.remember(order.CustomerID, order.IdempotencyKey, transfer)"
    replace: "l.receipts.remember(order.FromAccount, order.IdempotencyKey, transfer)"
    root_cause: >-
      Ledger.Transfer stores the receipt under the source account but looks it up under the
      customer, so a retry never finds it.

  - id: never-stored
    title: Key never stored
    file: bank/transfers.go
    find: |2
      	l.receipts.remember(order.CustomerID, order.IdempotencyKey, transfer)
    replace: ""
    root_cause: >-
      Ledger.Transfer never stores the receipt under its idempotency key, so a retry finds nothing
      and is posted again.

  - id: swapped-lookup
    title: Lookup swaps its parts
    file: bank/transfers.go
    find: "lookup(order.CustomerID, order.IdempotencyKey)"
    replace: "lookup(order.IdempotencyKey, order.CustomerID)"
    root_cause: >-
      Ledger.Transfer passes the key and the customer to the receipt lookup in the wrong order, so
      a retry never finds the stored receipt.

  - id: by-destination
    title: Key stored by destination
    file: bank/transfers.go
    find: "l.receipts.remember(order.CustomerID, order.IdempotencyKey, transfer)"
    replace: "l.receipts.remember(order.ToAccount, order.IdempotencyKey, transfer)"
    root_cause: >-
      Ledger.Transfer stores the receipt under the destination account but looks it up under the
      customer, so a retry never finds it.
