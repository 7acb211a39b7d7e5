package fraudlog

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// thefts writes a log in which eve takes each amount from ann. An amount may have a currency cell after it.
func thefts(header string, amounts ...string) string {
	log := "id;ts;requester_id;from;to;status;" + header + "\n"
	for i, amount := range amounts {
		log += fmt.Sprintf("t%d;2026-03-04;eve;acc_1;acc_3;201;%s\n", i, amount)
	}
	return log
}

// outcome gives the first alert's text, or the error.
func outcome(t *testing.T, settings, log string) string {
	report, err := Detect(rulesFrom(t, settings), strings.NewReader(log), strings.NewReader(accountsJSON))
	if err != nil {
		return err.Error()
	}
	if len(report.Alerts) == 0 {
		return "no alert"
	}
	return report.Alerts[0].Text()
}

func TestAmountsKeepTheirCurrencies(t *testing.T) {
	const major = "log: {amount_unit: major}"
	declared := func(code string) string { return "log: {amount_unit: major, currency: " + code + "}" }
	rule := func(body string) string { return "rules: [{id: R, title: T, " + body + "}]" }
	mixed := thefts("amount_cents;currency", "900;EUR", "900;HUF", "900;EUR")
	for name, c := range map[string]struct{ settings, log, want string }{
		"a column":            {major, thefts("amount;Currency", "100.00;EUR", "500000;huf"), "moved EUR 100.00 and HUF 500,000.00 from 1 customer"},
		"ISO numbers":         {"", thefts("amount_cents;currency_code", "100;978", "100;36"), "moved AUD 1.00 and EUR 1.00 "},
		"minor units":         {"", thefts("amount_cents;ccy", "5000;JPY", "1250;KWD"), "moved JPY 5,000 and KWD 1.250 "},
		"major units":         {major, thefts("amount;currency", "5,500;JPY", "1.250;KWD"), "moved JPY 5,500 and KWD 1.250 "},
		"signs and codes":     {major, thefts("amount", "€1.00", "£2.00", "$3.00", "R$4.00", "5.00 CHF"), "moved BRL 4.00, CHF 5.00, EUR 1.00, GBP 2.00 and $3.00 "},
		"a declared one":      {declared("cad"), thefts("amount", "1.00", "$2.00", "€3.00"), "moved CAD 3.00 and EUR 3.00 "},
		"the column's name":   {"log: {columns: {amount_cents: Betrag (€)}, amount_unit: major}", thefts("Betrag (€)", "1,00"), "moved EUR 1.00 "},
		"a code in that name": {"log: {columns: {amount_cents: amount_jpy}}", thefts("amount_jpy", "7"), "moved JPY 7 "},
		"a sign it settles":   {declared("JPY"), thefts("amount", "¥5000"), "moved JPY 5,000 "},
		"a column's dollars":  {major, thefts("amount;currency", "$900;CLP"), "moved CLP 900 "},
		"an ambiguous sign":   {major, thefts("amount", "¥5000"), `line 2: "¥" may be CNY or JPY`},
		"two at once":         {major, thefts("amount;currency", "€1.00;GBP"), "line 2: the row names two currencies"},
		"an unknown one":      {major, thefts("amount;currency", "1.00;Euro"), `line 2: the currency "Euro" is not`},
		"an empty cell":       {major, thefts("amount;currency", "1.00;EUR", "1.00;"), "line 3: currency is empty"},
		"half a yen":          {major, thefts("amount;currency", "1.50;JPY"), "more than the 0 decimal places"},

		"a threshold in one currency":  {rule("when: transfer.amount_cents > 500"), thefts("amount_cents;currency", "900;EUR"), "moved EUR 9.00 "},
		"a threshold over two":         {rule("when: transfer.amount_cents > 500"), mixed, "line 3: rule R: it compares amounts with a number, but the log has both EUR and HUF"},
		"a running threshold over two": {rule("group_by: [from_account], when: earlier.amount_cents > 500"), mixed, "has both EUR and HUF"},
		"a threshold that names one":   {rule(`when: "transfer.currency == 'HUF' && transfer.amount_cents > 500"`), mixed, "moved HUF 9.00 "},
		"a limit for each":             {rule(`when: "transfer.amount_cents > {'EUR': 500, 'HUF': 5000}[transfer.currency]"`), mixed, "moved EUR 18.00 from"},
		"one with no limit":            {rule(`when: "transfer.amount_cents > {'EUR': 500}[transfer.currency]"`), mixed, "line 3: rule R: no such key: HUF"},
		"zero in any currency":         {rule("when: transfer.amount_cents > 0"), mixed, "moved EUR 18.00 and HUF 9.00 "},
		"an account's own limit":       {rule(`when: "2 * transfer.amount_cents > accounts[transfer.from_account].limit_cents"`), mixed, "3 successful"},
		"a running total of each": {rule(`group_by: [from_account], when: "transfer.currency != '' && earlier.amount_cents == 900 && earlier.count == 2"`),
			mixed, "1 successful transfer moved EUR 9.00 "},
	} {
		if got := outcome(t, c.settings, c.log); !strings.Contains(got, c.want) {
			t.Errorf("%s: got %s\nwant %s", name, got, c.want)
		}
	}
}

func TestRowsThatShareAnIDAndDifferAreAllKept(t *testing.T) {
	log := "id,ts,requester_id,from,to,amount_cents,status\n" +
		"7,2026-03-04,eve,acc_1,acc_3,50000,201\n7,2026-03-04,eve,acc_2,acc_3,70000,201\n7,2026-03-05,eve,acc_1,acc_3,50000,201\n"
	for _, settings := range []string{"", "rules: [{id: R, title: T, group_by: [requester_id], when: earlier.count >= 0}]"} {
		alert := detect(t, rulesFrom(t, settings), log, accountsJSON).Alerts[0]
		if !strings.HasSuffix(alert.Text(), "$1,200.00 from 2 customers.") || fmt.Sprint(alert.SharedIDs) != "[7]" || !alert.Transactions[1].SharesId {
			t.Errorf("%s, sharing %v", alert.Text(), alert.SharedIDs)
		}
	}
}

func TestAnEmptyExportIsNoCleanDay(t *testing.T) {
	for log, want := range map[string]string{
		"": "is empty", "\uFEFF\r\n": "is empty", ";;;\n": "is empty", "\x00\x00": "is empty",
		"[]": "no alert", thefts("amount_cents"): "no alert",
	} {
		if got := outcome(t, "", log); !strings.Contains(got, want) {
			t.Errorf("%q: got %s, want %s", log, got, want)
		}
	}
}

func TestOneColumnServesSeveralFields(t *testing.T) {
	const rule = "\nrules: [{id: R, title: T, when: \"transfer.requester_id == transfer.from_account && transfer.Konto == 'acc_1'\"}]"
	for columns, log := range map[string]string{
		"requester_id: Konto, from_account: Konto": "Konto,to,amount_cents,status\nacc_1,acc_3,5,201\n",
		"requester_id: from_account":               `{"from_account":"acc_1","Konto":"acc_1","to":"acc_3","amount_cents":5,"status":201}`,
	} {
		if got := outcome(t, "log: {columns: {"+columns+"}}"+rule, log); !strings.Contains(got, "moved $0.05 ") {
			t.Errorf("%s: %s", columns, got)
		}
	}
}

func TestATransferThatWaitsForItsAccountKeepsItsCurrency(t *testing.T) {
	dir := t.TempDir()
	log, accounts := filepath.Join(dir, "log.csv"), filepath.Join(dir, "accounts.csv")
	var batch Batch
	for _, table := range []string{"id,owner_id\nacc_3,eve\n", "id,owner_id\nacc_1,ann\n"} {
		for path, content := range map[string]string{log: thefts("amount", "JPY 5000"), accounts: table} {
			if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
				t.Fatal(err)
			}
		}
		follower, err := NewFollower(rulesFrom(t, "log: {amount_unit: major}"), log, accounts, batch.Cursor)
		if err != nil {
			t.Fatal(err)
		}
		defer follower.Close()
		polled, err := follower.Poll(time.Now())
		if err != nil {
			t.Fatal(err)
		}
		batch = *polled
	}
	if len(batch.Alerts) != 1 || !strings.Contains(batch.Alerts[0].Text(), "moved JPY 5,000 ") {
		t.Fatalf("got %+v", batch)
	}
}
