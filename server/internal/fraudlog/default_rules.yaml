rules:
  - id: FR-12
    title: Transfers debit accounts that the requester does not own
    severity: critical
    description: >-
      The service accepted transfers whose requester does not own the debited account.
      Only an account's owner may move money out of it.
    when: transfer.requester_id != accounts[transfer.from_account].owner_id
