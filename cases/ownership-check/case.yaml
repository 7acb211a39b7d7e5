title: Ownership check
safeguard: Only the owner may debit an account.
severity: 1
tests: [TestIncident4101_DebitByAnotherCustomer]

symptom:
  title: Customers' accounts were debited by someone else
  description: >-
    A signed-in customer sent money out of accounts that belong to other customers, and the
    service answered 201. Only the owner may debit an account. Anyone else must get 403, with
    nothing moved.

alert:
  name: Transfers requested by someone other than the owner
  rule: FR-12
  evidence: >-
    Support has calls from account holders who do not recognise recent debits. Their own sign-ins
    show nothing unusual.

variants:
  - id: default
    title: Guard call missing
    file: bank/transfers.go
    find: |2
      	if err := requireOwner(order.CustomerID, from); err != nil {
      		return Transfer{}, err
      	}
    replace: ""
    root_cause: >-
      Ledger.Transfer never checks that the requesting customer owns the source account: its call
      to requireOwner is missing.

  - id: owner-as-caller
    title: Guard given the account's owner
    file: bank/transfers.go
    find: "requireOwner(order.CustomerID, from)"
    replace: "requireOwner(from.OwnerID, from)"
    root_cause: >-
      Ledger.Transfer passes the source account's own owner to requireOwner instead of the
      requesting customer, so the check always passes.
