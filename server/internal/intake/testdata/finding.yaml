target: shop
title: A refund can exceed its order
severity: high
description: Refunding twice pays out twice.
transactions:
  - {id: r-1, amount_cents: 1250}
reproducer:
  tests: {names: [TestRefundOnce]}
  files:
    - path: refund/once_test.go
      text: |
        package refund
candidate_patch: |
  --- a/refund/refund.go
  +++ b/refund/refund.go
  @@ -1 +1 @@
  -old
  +new
