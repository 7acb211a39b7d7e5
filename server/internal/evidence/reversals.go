package evidence

import (
	"bytes"
	"encoding/csv"
	"fmt"
	"strconv"
	"time"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/internal/money"
	"github.com/patchlane/patchlane/internal/text"
)

// ReversalsCSV lists the transactions to reverse, so that a spreadsheet shows every cell as the
// text that it is. Those reported after the approval are not in it: nobody has reviewed them.
func ReversalsCSV(in *pb.Incident) []byte {
	return transactionsCSV(in.GetFinding().GetTransactions())
}

func transactionsCSV(transactions []*pb.Transaction) []byte {
	rows := [][]string{{"transaction_id", "time", "customer_id", "from_account", "to_account", "amount", "amount_cents", "requester_id", "idempotency_key", "reason", "currency", "shares_id"}}
	for _, t := range transactions {
		when, amount := "", money.Of(t)
		if t.Time != nil {
			when = t.Time.AsTime().Format(time.RFC3339)
		}
		rows = append(rows, []string{
			text.Cell(t.Id), when, text.Cell(t.CustomerId), text.Cell(t.FromAccount), text.Cell(t.ToAccount),
			money.Decimal(amount), strconv.FormatInt(t.AmountCents, 10),
			text.Cell(t.RequesterId), text.Cell(t.IdempotencyKey), text.Cell(t.Reason), amount.GetCurrency(), strconv.FormatBool(t.SharesId),
		})
	}
	var out bytes.Buffer
	if err := csv.NewWriter(&out).WriteAll(rows); err != nil {
		panic(fmt.Sprintf("writing to memory failed: %v", err))
	}
	return out.Bytes()
}
