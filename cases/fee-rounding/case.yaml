title: Fee rounding
safeguard: Half a cent of fee rounds up.
severity: 2
tests: [TestIncident4152_FeeACentShort]

symptom:
  title: Fees come out a cent short
  description: >-
    Some transfers were charged one cent less than the tariff. The fee is 10 basis points of the
    amount, to the nearest cent, and half a cent rounds up.

alert:
  name: Transfers charged the wrong fee
  evidence: >-
    Finance's fee income is slightly below what the tariff gives for the same transfers.

variants:
  - id: default
    title: Float, then truncation
    file: bank/fees.go
    find: "(amountCents*feeBasisPoints + basisPointsPerWhole/2) / basisPointsPerWhole"
    replace: "int64(float64(amountCents) * feeBasisPoints / basisPointsPerWhole)"
    root_cause: >-
      Fee computes in floating point and truncates to an integer, so fractions of a cent are
      dropped instead of rounded half up.

  - id: no-term
    title: No rounding term
    file: bank/fees.go
    find: "(amountCents*feeBasisPoints + basisPointsPerWhole/2) / basisPointsPerWhole"
    replace: "amountCents * feeBasisPoints / basisPointsPerWhole"
    root_cause: >-
      Fee divides without first adding half the divisor, so integer division always rounds down.

  - id: small-term
    title: Rounding term ten times too small
    file: bank/fees.go
    find: "basisPointsPerWhole/2"
    replace: "500"
    root_cause: >-
      Fee adds 500 instead of 5,000 (half the divisor) before dividing, so only fractions of 0.95
      cent or more round up.
