title: Declined transfers
safeguard: A declined transfer moves nothing.
severity: 1
tests: [TestIncident4183_DeclineStillPays]

symptom:
  title: Declined transfers still pay the recipient
  description: >-
    Transfers that were declined for lack of funds raised the recipient's balance all the same,
    creating money. A declined transfer must leave every balance as it was.

alert:
  name: Declined transfers that moved money
  evidence: >-
    The trial balance is out: customers hold more in total than they did at opening, with no
    deposit to explain it.

variants:
  - id: default
    title: Credit before the funds check
    file: bank/transfers.go
    find: |2
      	if from.BalanceCents < amountCents+feeCents {
      		return Transfer{}, ErrInsufficientFunds
      	}
      	to.BalanceCents += amountCents
    replace: |2
      	to.BalanceCents += amountCents
      	if from.BalanceCents < amountCents+feeCents {
      		return Transfer{}, ErrInsufficientFunds
      	}
    root_cause: >-
      Ledger.post credits the destination before it checks the funds, so the credit stays when the
      transfer is declined.

  - id: deferred
    title: Credit deferred, so it runs on error
    file: bank/transfers.go
    find: |2
      	if from.BalanceCents < amountCents+feeCents {
      		return Transfer{}, ErrInsufficientFunds
      	}
      	to.BalanceCents += amountCents
    replace: |2
      	defer func() { to.BalanceCents += amountCents }()
      	if from.BalanceCents < amountCents+feeCents {
      		return Transfer{}, ErrInsufficientFunds
      	}
    root_cause: >-
      Ledger.post credits the destination in a deferred function, which also runs when the funds
      check returns an error.
