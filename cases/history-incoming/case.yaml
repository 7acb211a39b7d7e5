title: Complete history
safeguard: History shows both directions.
severity: 2
tests: [TestIncident4219_ReceivedMoneyNotListed]

symptom:
  title: Money received is missing from histories
  description: >-
    Recipients see their balance rise, but the transfer is not in their history. An account's
    history must list what it sent and what it received, newest first.

alert:
  name: Histories that lack a transfer
  evidence: >-
    Business customers cannot match their balances to their statements.

variants:
  - id: default
    title: Filter keeps outgoing only
    file: bank/history.go
    find: "t.FromAccount == accountID || t.ToAccount == accountID"
    replace: "t.FromAccount == accountID"
    root_cause: >-
      Transfer.involves matches only the source account, so History leaves out incoming transfers.

  - id: loop-skips
    title: Loop skips incoming
    file: bank/history.go
    find: |2
      	for _, transfer := range slices.Backward(l.transfers) {
    replace: |2
      	for _, transfer := range slices.Backward(l.transfers) {
      		if transfer.ToAccount == account.ID {
      			continue
      		}
    root_cause: >-
      The loop in Ledger.History skips every transfer whose destination is the account, so
      incoming transfers are left out.
