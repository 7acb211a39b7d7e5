title: Funds check
safeguard: Funds cover the amount and the fee.
severity: 2
tests: [TestIncident4140_WholeBalanceOverdraws]

symptom:
  title: Accounts end up overdrawn
  description: >-
    Customers who sent their whole balance were left below zero. A transfer must be refused with
    422 unless the balance covers both the amount and the fee.

alert:
  name: Transfers that overdrew an account
  evidence: >-
    The overnight run found negative balances, although the bank offers no overdraft.

variants:
  - id: default
    title: Fee ignored
    file: bank/transfers.go
    find: "from.BalanceCents < amountCents+feeCents"
    replace: "from.BalanceCents < amountCents"
    root_cause: >-
      The funds check in Ledger.post compares the balance with the amount alone and leaves out the
      fee.

  - id: fee-still-zero
    title: Fee still zero at the check
    file: bank/transfers.go
    find: |2
      	feeCents := Fee(amountCents)
      	if from.BalanceCents < amountCents+feeCents {
      		return Transfer{}, ErrInsufficientFunds
      	}
    replace: |2
      	var feeCents int64
      	if from.BalanceCents < amountCents+feeCents {
      		return Transfer{}, ErrInsufficientFunds
      	}
      	feeCents = Fee(amountCents)
    root_cause: >-
      Ledger.post computes the fee only after the funds check, so the check adds a fee of zero.

  - id: fee-subtracted
    title: Fee subtracted
    file: bank/transfers.go
    find: "from.BalanceCents < amountCents+feeCents"
    replace: "from.BalanceCents < amountCents-feeCents"
    root_cause: >-
      The funds check in Ledger.post subtracts the fee from the amount instead of adding it.
