title: Negative amounts
safeguard: Amounts are above zero.
severity: 1
tests: [TestIncident4117_NegativeTransfer]

symptom:
  title: A negative transfer pulls money from the recipient
  description: >-
    The service accepted transfers with a negative amount, which credit the sender and debit the
    recipient. An amount must be above zero. Anything else must get 422, with nothing moved.

alert:
  name: Transfers accepted with a negative amount
  evidence: >-
    Reconciliation found incoming transfers that lowered the recipient's balance.

variants:
  - id: default
    title: Only zero refused
    file: bank/amounts.go
    find: "if amountCents <= 0 {"
    replace: "if amountCents == 0 {"
    root_cause: >-
      checkAmount refuses only an amount of exactly zero, so negative amounts pass.

  - id: no-check
    title: No check on the amount
    file: bank/transfers.go
    find: |2
      	if err := checkAmount(order.AmountCents); err != nil {
      		return Transfer{}, err
      	}
    replace: ""
    root_cause: >-
      Ledger.Transfer never calls checkAmount, so zero and negative amounts are posted.

  - id: magnitude
    title: Check on the magnitude
    file: bank/amounts.go
    find: "if amountCents <= 0 {"
    replace: "if max(amountCents, -amountCents) < 1 {"
    root_cause: >-
      checkAmount tests the absolute value of the amount, so negative amounts pass.
