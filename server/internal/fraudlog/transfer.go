package fraudlog

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
	_ "time/tzdata"

	"github.com/patchlane/patchlane/internal/money"
	"github.com/patchlane/patchlane/server/internal/input"
)

// The slots of a log's row. Columns that only rules name come after them.
const (
	slotID = iota
	slotSeq
	slotTime
	slotClock
	slotRequester
	slotFrom
	slotTo
	slotAmount
	slotCurrency
	slotKey
	slotStatus
)

const maxIDLength = 180

var (
	httpStatus = regexp.MustCompile(`^([1-5])\d\d(?:[.,]0+)?(?:$|\s)`)
	timeOfDay  = regexp.MustCompile(`^\d\d?:\d\d`)
	// roundedID is what a spreadsheet leaves of a long number.
	roundedID = regexp.MustCompile(`^\d[.,]\d+E\+\d+$`)
)

func logSchema(format LogFormat) *schema {
	amount := column{name: "amount_cents", aliases: []string{"amountincents", "cents", "amountminor", "minorunits"}, required: true}
	switch format.AmountUnit {
	case "major":
		amount.aliases = []string{"amount"}
	case "cents":
		amount.aliases = append(amount.aliases, "amount")
	}
	return newSchema("log", format.Columns,
		column{name: "id", aliases: []string{"transferid", "transactionid"}},
		column{name: "seq", aliases: []string{"sequence"}},
		column{name: "ts", aliases: []string{"timestamp", "datetime", "createdat", "date"}},
		column{name: "time"},
		column{name: "requester_id", aliases: []string{"requester"}, required: true},
		column{name: "from_account", aliases: []string{"fromaccountid", "from"}, required: true},
		column{name: "to_account", aliases: []string{"toaccountid", "to"}, required: true},
		amount,
		column{name: "currency", aliases: []string{"currencycode", "ccy", "amountcurrency", "währung", "devise", "moneda", "valuta"}},
		column{name: "idempotency_key"},
		column{name: "status", aliases: []string{"statuscode", "httpstatus"}, required: true},
	)
}

// transfer is one successful row of a log.
type transfer struct {
	*row
	// number counts the file's transfers, from 1.
	number int64
	time   time.Time
	// cents counts the minor unit of currency, which is empty where the log names none.
	cents    int64
	currency string
}

func (t *transfer) code() string { return cmp.Or(t.currency, money.USD) }

// identity is the same for a transfer that the log holds twice, and not for two that only share an id.
func (t *transfer) identity() string {
	return strings.Join([]string{
		t.id(), t.cells[slotRequester].text, t.cells[slotFrom].text, t.cells[slotTo].text,
		strconv.FormatInt(t.cents, 10), t.code(), t.cells[slotKey].text,
	}, "\x00")
}

// id is the log's own if it has one. A sequence number may start again in the next file, so it is
// made unique by a digest of the transfer.
func (t *transfer) id() string {
	if id := t.cells[slotID].text; id != "" {
		return strings.Clone(id)
	}
	sum := sha256.Sum256(fmt.Appendf(nil, "%d %q %q %q %d %q", t.time.Unix(),
		t.cells[slotRequester].text, t.cells[slotFrom].text, t.cells[slotTo].text, t.cents, t.cells[slotKey].text))
	return fmt.Sprintf("%s-%x", cmp.Or(t.cells[slotSeq].text, strconv.FormatInt(t.number, 10)), sum[:4])
}

// spelling is how one log writes its values.
type spelling struct {
	amounts  amounts
	times    input.Times
	statuses map[string]bool
	// currency is the declared one, if any.
	currency string
}

func newSpelling(format LogFormat) (*spelling, error) {
	zone, err := time.LoadLocation(format.TimeZone)
	switch {
	case err != nil:
		return nil, fmt.Errorf("log.time_zone %q is not a zone such as Europe/Berlin", format.TimeZone)
	case format.AmountUnit != "" && format.AmountUnit != "cents" && format.AmountUnit != "major":
		return nil, fmt.Errorf("log.amount_unit must be cents or major, and not %+q", format.AmountUnit)
	case format.DateOrder != "" && format.DateOrder != input.DayFirst && format.DateOrder != input.MonthFirst:
		return nil, fmt.Errorf("log.date_order must be day-first or month-first, and not %+q", format.DateOrder)
	case format.DecimalMark != "" && format.DecimalMark != "." && format.DecimalMark != ",":
		return nil, fmt.Errorf(`log.decimal_mark must be "." or ",", and not %+q`, format.DecimalMark)
	}
	s := &spelling{amounts{major: format.AmountUnit == "major"}, input.Times{Order: format.DateOrder, Zone: zone}, map[string]bool{}, declaredCurrency(format)}
	if _, known := money.Digits(s.currency); !known {
		return nil, fmt.Errorf("log.currency %q is not an ISO 4217 code such as EUR", format.Currency)
	}
	if format.DecimalMark != "" {
		s.amounts.mark = format.DecimalMark[0]
	}
	add := func(succeeded bool, statuses []string) {
		for _, status := range statuses {
			s.statuses[strings.ToLower(status)] = succeeded
		}
	}
	add(true, strings.Fields("200 201 ok success successful succeeded created completed posted settled"))
	add(false, strings.Fields("refused declined denied rejected failed failure error forbidden unauthorized cancelled canceled"))
	add(true, format.Succeeded)
	add(false, format.Refused)
	return s, nil
}

func (s *spelling) succeeded(status string) (bool, error) {
	if succeeded, ok := s.statuses[strings.ToLower(status)]; ok {
		return succeeded, nil
	}
	if code := httpStatus.FindStringSubmatch(status); code != nil {
		return code[1] == "2", nil
	}
	if status == "" {
		return false, errors.New("status is empty")
	}
	return false, fmt.Errorf("the status %.40q is not known: list it under log.succeeded or log.refused", status)
}

// read fills t from a row, unless the transfer was refused: the values of a refused request may be
// anything that a caller sent.
func (s *spelling) read(r *row, columns []column, t *transfer) (succeeded bool, err error) {
	if succeeded, err = s.succeeded(r.cells[slotStatus].text); !succeeded {
		return false, err
	}
	for _, slot := range [...]int{slotID, slotSeq, slotRequester, slotFrom, slotTo, slotAmount, slotKey} {
		switch value := r.cells[slot].text; {
		case value == "" && columns[slot].required:
			return false, fmt.Errorf("%s is empty", columns[slot].name)
		case len(value) > maxIDLength && slot != slotKey:
			return false, fmt.Errorf("%s is longer than the limit of %d bytes", columns[slot].name, maxIDLength)
		case len(value) > 5 && (value[1] == '.' || value[1] == ',') && slot != slotAmount && !r.cells[slot].number && roundedID.MatchString(value):
			return false, fmt.Errorf("%s is %s, which a spreadsheet has rounded: export the column as text", columns[slot].name, value)
		}
	}
	t.row, t.time = r, time.Time{}
	var timeErr error
	if written := writtenTime(r); written != "" {
		t.time, timeErr = s.times.Parse(written)
	}
	if t.currency, err = s.currencyOf(r); err != nil {
		return false, err
	}
	places, _ := money.Digits(t.currency)
	t.cents, err = s.amounts.cents(r.cells[slotAmount], places)
	err = cmp.Or(err, timeErr)
	return err == nil, err
}

// writtenTime joins a date and a time of day that have a column each.
func writtenTime(r *row) string {
	date, clock := r.cells[slotTime].text, r.cells[slotClock].text
	if date != "" && !strings.Contains(date, ":") && timeOfDay.MatchString(clock) {
		return date + " " + clock
	}
	return cmp.Or(date, clock)
}
