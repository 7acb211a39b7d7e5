package bank

const (
	feeBasisPoints      = 10
	basisPointsPerWhole = 10_000
)

// Fee returns what the sender pays on top of an amount.
func Fee(amountCents int64) int64 {
	return (amountCents*feeBasisPoints + basisPointsPerWhole/2) / basisPointsPerWhole
}
