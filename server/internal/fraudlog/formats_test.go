package fraudlog

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/internal/money"
	"github.com/patchlane/patchlane/server/internal/input"
	"github.com/patchlane/patchlane/server/internal/intake"
)

const cleanCSV = `seq,ts,requester_id,from_account,to_account,amount_cents,idempotency_key,status
1,2026-03-14T09:30:01Z,ann,acc_1,acc_2,500,k1,201
2,2026-03-14T09:30:02Z,eve,acc_1,acc_3,125000,k2,201
3,2026-03-14T09:30:03Z,eve,acc_2,acc_3,999,k3,403
4,2026-03-14T09:30:04Z,eve,acc_2,acc_3,1999,k4,201
`

func replace(s string, pairs ...string) string { return strings.NewReplacer(pairs...).Replace(s) }

func result(report *Report) string {
	var all []*pb.Transaction
	for _, alert := range report.Alerts {
		for _, t := range alert.Transactions {
			t.Currency = cmp.Or(t.Currency, money.USD)
			all = append(all, t)
		}
	}
	return fmt.Sprint(report.Transfers, report.Refused, all)
}

func TestExportedFormsGiveTheCleanResult(t *testing.T) {
	want := result(detect(t, DefaultRules(), cleanLog, accountsJSON))
	list := "[\n" + strings.Replace(cleanLog, "}\n", "},\n", 3) + "]"
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(replace(cleanCSV, ",", "\t"))
	for name, c := range map[string]struct{ log, settings, accounts string }{
		"CSV":              {log: cleanCSV},
		"semicolons":       {log: "sep=;\n" + replace(cleanCSV, ",", ";")},
		"BOM and CRLF":     {log: "\uFEFF" + replace(cleanCSV, "\n", "\r\n")},
		"CR":               {log: replace(cleanCSV, "\n", "\r")},
		"UTF-16":           {log: utf16},
		"title and total":  {log: "Transfers, March\n,,,\n" + replace(cleanCSV, "\n3,", "\n\n,,,,,,,\n3,") + "Total,,,,,128498,,\n"},
		"header spelling":  {log: replace(cleanCSV, "requester_id", " Requester ID", "from_account", "FromAccount", "amount_cents", "Amount (cents)", ",ts,", ",Timestamp,")},
		"quotes":           {log: replace(cleanCSV, "status", "status,note", "k2,201", `"k2",201,"two`+"\n"+`lines, ""quoted"""`, "k4,201", `k4,201,5" disk`)},
		"joined files":     {log: replace(cleanCSV, "\n3,", "\n"+strings.SplitAfter(cleanCSV, "\n")[0]+"3,")},
		"a data frame":     {log: replace(cleanCSV, "\n2,", "\n2.0,", ",201", ",201.0", "1999", "1.999E+03")},
		"status words":     {log: replace(cleanCSV, ",201", ",Completed", ",403", ",DECLINED")},
		"own status words": {log: replace(cleanCSV, ",201", ",gebucht", ",403", ",nein"), settings: "log: {succeeded: [gebucht], refused: [nein]}"},
		"major units": {log: replace(cleanCSV, "amount_cents", "Amount", ",500,", ",5,", "125000", `"1,250.00"`, "1999", "$19.99"),
			settings: "log: {amount_unit: major}"},
		"a mark shown by a later row": {log: replace(cleanCSV, ",", ";", "amount_cents", "Betrag", "500", "5", "125000", "1.250", "1999", "19,99 $"),
			settings: "log: {amount_unit: major, columns: {amount_cents: Betrag}}"},
		"local time":        {log: replace(cleanCSV, "2026-03-14T09", "14.03.2026 10", "Z,", ","), settings: "log: {time_zone: Europe/Berlin}"},
		"a date and a time": {log: replace(cleanCSV, ",ts,", ",Date,Time,", "T09", ",09", "Z,", ",")},
		"only a time":       {log: replace(cleanCSV, ",ts,", ",Time,")},
		"a list":            {log: list},
		"a wrapped list":    {log: `{"exported": "today", "tags": ["x"], "transfers": ` + list + `, "count": 4}`},
		"pretty objects":    {log: replace(cleanLog, "{", "{\n  ", `,"`, ",\n  \"", "}", "\n}")},
		"other entries":     {log: "# export\n" + `{"msg":"started","status":"ok"}` + "\n\n" + strings.TrimSpace(cleanLog)},
		"nested keys": {log: replace(cleanLog, `"requester_id":"eve"`, `"user":{"id":"eve"}`, `"requester_id":"ann"`, `"user":{"id":"ann"}`),
			settings: "log: {columns: {requester_id: user.id}}"},
		"accounts as CSV":  {log: cleanLog, accounts: "Accounts\r\nAccount ID;Owner\r\nacc_1; ann\r\nacc_2;bob\r\nacc_2;bob\r\n"},
		"wrapped accounts": {log: cleanLog, accounts: `{"accounts": ` + accountsJSON + "}"},
	} {
		t.Run(name, func(t *testing.T) {
			if c.accounts == "" {
				c.accounts = accountsJSON
			}
			if got := result(detect(t, rulesFrom(t, c.settings), c.log, c.accounts)); got != want {
				t.Errorf("got  %s\nwant %s", got, want)
			}
		})
	}
}

func TestWhatCannotBeReadNamesItsLineAndCause(t *testing.T) {
	for name, c := range map[string]struct{ log, accounts, want string }{
		"an ambiguous date":     {log: replace(cleanCSV, "2026-03-14T", "03/04/2026 "), want: `line 2: the date "03/04/2026" may have the day or the month first`},
		"mixed date orders":     {log: replace(cleanCSV, "2026-03-14T09:30:01Z", "13/04/2026", "2026-03-14T09:30:02Z", "04/13/2026"), want: "line 3: \"04/13/2026\" is not a date in this log's order"},
		"a zone's short name":   {log: replace(cleanCSV, "02Z", "02 PST"), want: "line 3: \"2026-03-14T09:30:02 PST\" is not a time"},
		"dollars as cents":      {log: replace(cleanCSV, "1999", "19.99"), want: "line 5: the amount \"19.99\" is not a whole number of cents"},
		"an amount of no unit":  {log: replace(cleanCSV, "amount_cents", "amount"), want: "line 1: there is no column amount_cents"},
		"an unquoted comma":     {log: replace(cleanCSV, "125000", "125,000"), want: "line 3: the row has 9 cells"},
		"a stray quote":         {log: replace(cleanCSV, ",k2", `,"k2`), want: "1 row could not be judged:\n  line 3: a quote"},
		"a short row":           {log: replace(cleanCSV, ",k4,201", ""), want: "line 5: status is empty"},
		"an unknown status":     {log: replace(cleanCSV, "403", "pending"), want: `line 4: the status "pending"`},
		"an unknown account":    {log: replace(cleanCSV, "ann,acc_1", "ann,acc_9"), want: `line 2: rule FR-12: the account "acc_9" is not in the accounts table`},
		"a rounded id":          {log: replace(cleanCSV, "acc_2,500", "1.23E+15,500"), want: "line 2: to_account is 1.23E+15"},
		"an owner in capitals":  {log: replace(cleanCSV, "ann", "ANN"), want: "line 2: rule FR-12: the requester \"ANN\""},
		"Latin-1":               {log: replace(cleanCSV, "ann", "Jos\xe9"), want: "line 2: requester_id is not UTF-8"},
		"a cut line":            {log: cleanLog[:len(cleanLog)-9], want: "line 4: the line is not a whole JSON object"},
		"a cut first line":      {log: cleanLog[9:], want: "line 1: the line is not a whole JSON object"},
		"a repeated key":        {log: replace(cleanLog, `"seq":2,`, `"seq":2,"status":403,`), want: `line 2: "status" is given twice`},
		"a cut list":            {log: "[\n" + strings.Replace(cleanLog, "}\n", "},\n", 3), want: "ends in the middle"},
		"two lists":             {log: `{"a":[` + logLine(1, "a", "acc_1", "b", 1, "", 403) + `],"b":[` + logLine(2, "a", "acc_1", "b", 1, "", 201) + "]}", want: `a second list of records, "b"`},
		"other keys altogether": {log: `{"von":"a","nach":"b"}`, want: "line 1: there is no column requester_id"},
		"an endless line":       {log: cleanLog + strings.Repeat("x", 3*MaxRowBytes) + "\n" + cleanLog, want: "1 row could not be judged:\n  line 5: the row is longer"},
		"a spreadsheet":         {log: "PK\x03\x04\x00\x00", want: "not UTF-8 text"},
		"two owners":            {log: cleanLog, accounts: "id,owner_id\na,b\na,c\n", want: `line 3: the account "a" is listed twice`},
		"no owner":              {log: cleanLog, accounts: "[\n{\"id\":\"a\"}]", want: "line 2: there is no column owner_id"},
	} {
		t.Run(name, func(t *testing.T) {
			if c.accounts == "" {
				c.accounts = accountsJSON
			}
			_, err := Detect(DefaultRules(), strings.NewReader(c.log), strings.NewReader(c.accounts))
			if err == nil || !strings.Contains(err.Error(), c.want) {
				t.Errorf("error = %v\nwant %s", err, c.want)
			}
		})
	}
}

func TestALaterDateSettlesTheOrder(t *testing.T) {
	log := replace(cleanCSV, "2026-03-14T09:30:04Z", "13/04/2026", "2026-03-14T", "03/04/2026 ")
	if got := detect(t, DefaultRules(), log, accountsJSON).Alerts[0].Transactions[0].Time.AsTime(); got.Month() != time.April {
		t.Errorf("the first theft was on %s, want 3 April", got)
	}
}

func TestTimes(t *testing.T) {
	want := time.Date(2026, 3, 14, 21, 30, 0, 0, time.UTC)
	for _, written := range []string{
		"2026-03-14 21:30:00", "2026/03/14 21:30", "2026-03-14T23:00:00+0130", "2026-03-14 18:00:00 -03:30", "2026-03-14 22:30:00+01",
		"3/14/2026 9:30 PM", "14/03/26 21:30:00", "14-Mar-2026 21:30", "March 14th, 2026 at 9:30 p.m.", "Sat, 14 Mar 2026 21:30:00 GMT",
		"14/Mar/2026:21:30:00 +0000", "2026-03-14 21:30:00 +0000 UTC", "20260314T213000Z", "1773523800", "1773523800000", "1773523800.000", "46095.8958333333",
	} {
		if got, err := (&input.Times{Zone: time.UTC}).Parse(written); err != nil || !got.Equal(want) {
			t.Errorf("%s = %s, %v", written, got, err)
		}
	}
}

func TestAmounts(t *testing.T) {
	for written, want := range map[string]int64{
		"1,250.00": 125000, "1.250,5": 125050, "1 250,00": 125000, "1'250.00": 125000, "(12.30)": -1230, "12.30-": -1230, "-$0.07": -7,
		"USD 1,250,000": 125000000, "1,25,000.00": 12500000, ".5": 50, "0.290": 29, "1250": 125000, "010.00": 1000, "1.25075E+03": 125075,
	} {
		if got, err := (&amounts{major: true}).cents(cell{text: written}, 2); err != nil || got != want {
			t.Errorf("%s = %d, %v; want %d", written, got, err, want)
		}
	}
	for _, written := range []string{"1,250", "1.250", "0.005", "1,2,3", "12.5.0", "--1", "(1", "1e400", "1.25E+03", "99999999999999999999", "NaN", "0x10", "1/2", "."} {
		if got, err := (&amounts{major: true}).cents(cell{text: written}, 2); err == nil {
			t.Errorf("%s = %d, want an error", written, got)
		}
	}
}

func TestEveryAmountSurvivesBeingWrittenInItsCurrency(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		want := money.New(rapid.Int64Range(-maxCents, maxCents).Draw(t, "cents"), rapid.SampledFrom([]string{"USD", "EUR", "JPY", "KWD", "CLF"}).Draw(t, "currency"))
		if got, err := (&amounts{major: true, mark: '.'}).cents(cell{text: money.Format(want)}, int(want.Digits)); err != nil || got != want.MinorUnits {
			t.Fatalf("%s = %d, %v", money.Format(want), got, err)
		}
	})
}

func FuzzDetect(f *testing.F) {
	for _, seed := range []string{cleanLog, cleanCSV, `{"t":[` + logLine(1, "a", "acc_1", "c", 1, "", 201) + "]}", replace(cleanCSV, "2026-03-14T", "3/4/26 ", "1999", `"1,999"`)} {
		f.Add([]byte(seed))
	}
	rules := rulesFrom(f, "rules: [{id: R, title: T, target: t, description: d, when: 'true'}]")
	f.Fuzz(func(t *testing.T, log []byte) {
		report, err := Detect(rules, bytes.NewReader(log), strings.NewReader(accountsJSON))
		if err != nil {
			return
		}
		for _, alert := range report.Alerts {
			if err = errors.Join(err, intake.CheckFinding(alert.Finding(""))); err != nil {
				t.Fatal(err)
			}
		}
	})
}
