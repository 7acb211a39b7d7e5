title: History privacy
safeguard: Only the owner may read an account's history.
severity: 1
tests: [TestIncident4175_HistoryOfAnotherCustomer]

symptom:
  title: Customers can read other customers' histories
  description: >-
    A signed-in customer listed the transfers of accounts that are not theirs. Only the owner may
    read an account's history. Anyone else must get 403.

alert:
  name: Histories read by someone other than the owner
  evidence: >-
    The gateway's access log shows one customer asking for the transfers of one account after
    another.

variants:
  - id: default
    title: Guard missing
    file: bank/history.go
    find: |2
      	if err := requireOwner(customerID, account); err != nil {
      		return nil, err
      	}
    replace: ""
    root_cause: >-
      Ledger.History never checks that the requesting customer owns the account: its call to
      requireOwner is missing.

  - id: owner-as-caller
    title: Guard given the account's owner
    file: bank/history.go
    find: "requireOwner(customerID, account)"
    replace: "requireOwner(account.OwnerID, account)"
    root_cause: >-
      Ledger.History passes the account's own owner to requireOwner instead of the requesting
      customer, so the check always passes.
