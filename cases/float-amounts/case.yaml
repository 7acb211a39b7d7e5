title: Whole cents
safeguard: Amounts are whole cents.
severity: 2
tests: [TestIncident4191_FractionalAmount]

symptom:
  title: Fractional amounts are accepted
  description: >-
    A partner sent dollars where the API takes cents, as in 149.99, and the service moved a
    different sum instead of refusing. An amount must be a whole number of cents. Anything else
    must get 422, with nothing moved.

alert:
  name: Transfers accepted with a fractional amount
  evidence: >-
    A partner's invoices were settled for about a hundredth of their value, and every call had
    answered 201.

variants:
  - id: default
    title: Parsed as a float and truncated
    file: bank/requests.go
    find: |2
      	cents, err := strconv.ParseInt(text, 10, 64)
      	if err != nil {
      		return 0, fmt.Errorf("%w: %q", ErrInvalidAmount, text)
      	}
      	return cents, nil
    replace: |2
      	value, err := strconv.ParseFloat(text, 64)
      	if err != nil {
      		return 0, fmt.Errorf("%w: %q", ErrInvalidAmount, text)
      	}
      	return int64(value), nil
    root_cause: >-
      parseCents parses the amount as a float and truncates it, so fractional amounts are accepted
      instead of refused.

  - id: rounded
    title: Parsed as a float and rounded
    file: bank/requests.go
    find: |2
      	cents, err := strconv.ParseInt(text, 10, 64)
      	if err != nil {
      		return 0, fmt.Errorf("%w: %q", ErrInvalidAmount, text)
      	}
      	return cents, nil
    replace: |2
      	value, err := strconv.ParseFloat(text, 64)
      	if err != nil {
      		return 0, fmt.Errorf("%w: %q", ErrInvalidAmount, text)
      	}
      	return int64(value + 0.5), nil
    root_cause: >-
      parseCents parses the amount as a float and rounds it, so fractional amounts are accepted
      instead of refused.

  - id: cut
    title: Fraction cut off before parsing
    file: bank/requests.go
    find: |2
      	cents, err := strconv.ParseInt(text, 10, 64)
    replace: |2
      	whole, _, _ := strings.Cut(text, ".")
      	cents, err := strconv.ParseInt(whole, 10, 64)
    root_cause: >-
      parseCents cuts the text at the decimal point and parses only the whole part, so fractional
      amounts are accepted instead of refused.
