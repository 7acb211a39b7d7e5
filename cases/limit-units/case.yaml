title: Transfer limit
safeguard: A transfer is at most $5,000.00.
severity: 1
tests: [TestIncident4126_TransferAboveTheLimit]

symptom:
  title: Transfers above the limit go through
  description: >-
    The service accepted transfers above the limit. One transfer may move at most $5,000.00, that
    amount included; the fee does not count towards it. Anything more must get 422, with nothing
    moved.

alert:
  name: Transfers accepted above the limit
  evidence: >-
    Compliance's daily review lists single transfers that should have been impossible.

variants:
  - id: default
    title: Dollars compared with cents
    file: bank/amounts.go
    find: "if amountCents > maxTransferCents {"
    replace: "if amountCents/100 > maxTransferCents {"
    root_cause: >-
      checkLimit converts the amount to dollars and compares that with a limit in cents, so the
      limit is a hundred times too high.

  - id: cap-500000
    title: Cap of $500,000
    file: bank/amounts.go
    find: "maxTransferCents = 500_000"
    replace: "maxTransferCents = 50_000_000"
    root_cause: >-
      The constant maxTransferCents is 50,000,000 cents ($500,000) instead of 500,000 cents
      ($5,000).

  - id: cap-50000
    title: Cap of $50,000
    file: bank/amounts.go
    find: "maxTransferCents = 500_000"
    replace: "maxTransferCents = 5_000_000"
    root_cause: >-
      The constant maxTransferCents is 5,000,000 cents ($50,000) instead of 500,000 cents
      ($5,000).

  - id: never-called
    title: Check never called
    file: bank/transfers.go
    find: |2
      	if err := checkLimit(order.AmountCents); err != nil {
      		return Transfer{}, err
      	}
    replace: ""
    root_cause: >-
      Ledger.Transfer never calls checkLimit, so no limit applies to transfers.

  - id: given-the-fee
    title: Check given the fee
    file: bank/transfers.go
    find: "checkLimit(order.AmountCents)"
    replace: "checkLimit(Fee(order.AmountCents))"
    root_cause: >-
      Ledger.Transfer passes the fee to checkLimit instead of the amount, so the limit is a
      thousand times too high.
