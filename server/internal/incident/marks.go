package incident

import (
	"cmp"
	"crypto/sha256"
	"strconv"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/internal/money"
)

// Mark stands for something that a reversal list has: a transaction, an id or a customer. Marks are
// stored, so their form may never change.
type Mark [16]byte

func markOf(parts ...string) Mark {
	var quoted []byte
	for _, part := range parts {
		quoted = strconv.AppendQuote(quoted, part)
	}
	sum := sha256.Sum256(quoted)
	return Mark(sum[:])
}

// Identity is the same for a transaction that is reported twice, and not for two that only share an id.
func Identity(t *pb.Transaction) Mark {
	// An account's owner may become known between two reports.
	payer := cmp.Or(t.GetFromAccount(), t.GetCustomerId())
	return markOf("transaction", t.GetId(), t.GetRequesterId(), payer, t.GetToAccount(),
		strconv.FormatInt(t.GetAmountCents(), 10), cmp.Or(t.GetCurrency(), money.USD), t.GetIdempotencyKey())
}

// CustomerMark stands for a customer who lost money.
func CustomerMark(id string) Mark { return markOf("customer", id) }
