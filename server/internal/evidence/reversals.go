package evidence

import (
	"bytes"
	"encoding/csv"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/internal/text"
)

var (
	// formulaStart also looks behind a semicolon, at which some spreadsheets split a row.
	formulaStart = regexp.MustCompile(`(^|;)([\s"]*[=+\-@＝＋－＠])`)
	// mangledNumber is an id that a spreadsheet would round or strip of its zeros.
	mangledNumber = regexp.MustCompile(`^(0\d+|\d{12,}|\d+[eE]\d+)$`)
)

// ReversalsCSV lists the transactions to reverse, so that a spreadsheet shows every cell as the
// text that it is. Those reported after the approval are not in it: nobody has reviewed them.
func ReversalsCSV(in *pb.Incident) []byte {
	return transactionsCSV(in.GetFinding().GetTransactions())
}

func transactionsCSV(transactions []*pb.Transaction) []byte {
	rows := [][]string{{"transaction_id", "time", "customer_id", "from_account", "to_account", "amount", "amount_cents", "requester_id", "idempotency_key", "reason"}}
	for _, t := range transactions {
		when := ""
		if t.Time != nil {
			when = t.Time.AsTime().Format(time.RFC3339)
		}
		rows = append(rows, []string{
			inert(t.Id), when, inert(t.CustomerId), inert(t.FromAccount), inert(t.ToAccount),
			strings.NewReplacer("$", "", ",", "").Replace(text.Dollars(t.AmountCents)), strconv.FormatInt(t.AmountCents, 10),
			inert(t.RequesterId), inert(t.IdempotencyKey), inert(t.Reason),
		})
	}
	var out bytes.Buffer
	if err := csv.NewWriter(&out).WriteAll(rows); err != nil {
		panic(fmt.Sprintf("writing to memory failed: %v", err))
	}
	return out.Bytes()
}

// inert puts an apostrophe, a spreadsheet's mark for text, before anything that it would compute.
func inert(cell string) string {
	cell = text.Line(cell, 400)
	if mangledNumber.MatchString(cell) {
		return "'" + cell
	}
	return formulaStart.ReplaceAllString(cell, "$1'$2")
}
