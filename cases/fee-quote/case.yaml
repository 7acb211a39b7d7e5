title: Fee quotes
safeguard: The quote equals the charge.
severity: 2
tests: [TestIncident4204_QuoteBelowTheCharge]

symptom:
  title: Customers are charged more than they were quoted
  description: >-
    The fee that the app quoted was a cent less than the fee that the transfer then charged. The
    charge follows the tariff, and a quote must always equal it.

alert:
  name: Quotes that differ from the tariff
  evidence: >-
    Complaints say that the confirmation screen and the statement disagree by a cent.

variants:
  - id: default
    title: Own formula, half to even
    file: bank/quotes.go
    find: |2
      	feeCents := Fee(amountCents)
    replace: |2
      	feeCents, rest := amountCents/1000, amountCents%1000
      	if rest > 500 || rest == 500 && feeCents%2 == 1 {
      		feeCents++
      	}
    root_cause: >-
      NewQuote has a fee formula of its own that rounds half a cent to even, instead of calling
      Fee, which rounds it up.

  - id: truncated
    title: Own formula, truncated
    file: bank/quotes.go
    find: |2
      	feeCents := Fee(amountCents)
    replace: |2
      	feeCents := int64(float64(amountCents) * 0.001)
    root_cause: >-
      NewQuote has a floating-point fee formula of its own that truncates, instead of calling Fee,
      which rounds half a cent up.

  - id: floored
    title: Own formula, floored
    file: bank/quotes.go
    find: |2
      	feeCents := Fee(amountCents)
    replace: |2
      	feeCents := amountCents / 1000
    root_cause: >-
      NewQuote has a fee formula of its own whose integer division rounds down, instead of calling
      Fee, which rounds half a cent up.
