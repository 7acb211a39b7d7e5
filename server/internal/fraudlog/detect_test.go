package fraudlog

import (
	"cmp"
	"fmt"
	"strings"
	"testing"
	"time"
)

const accountsJSON = `[
  {"id": "acc_1", "owner_id": "ann", "limit_cents": 1000},
  {"id": "acc_2", "owner_id": "bob", "limit_cents": 900000},
  {"id": "acc_3", "owner_id": "eve", "limit_cents": 900000}
]`

func logLine(seq int, requester, from, to string, cents int64, key string, status int) string {
	ts := time.Date(2026, 3, 14, 9, 30, seq, 0, time.UTC).Format(time.RFC3339)
	return fmt.Sprintf(`{"seq":%d,"ts":%q,"requester_id":%q,"from_account":%q,"to_account":%q,"amount_cents":%d,"idempotency_key":%q,"status":%d}`+"\n",
		seq, ts, requester, from, to, cents, key, status)
}

var cleanLog = logLine(1, "ann", "acc_1", "acc_2", 500, "k1", 201) +
	logLine(2, "eve", "acc_1", "acc_3", 125000, "k2", 201) +
	logLine(3, "eve", "acc_2", "acc_3", 999, "k3", 403) +
	logLine(4, "eve", "acc_2", "acc_3", 1999, "k4", 201)

func rulesFrom(t testing.TB, yaml string) *Rules {
	t.Helper()
	rules, err := LoadRules("rules.yaml", []byte(cmp.Or(yaml, "{}")))
	if err != nil {
		t.Fatal(err)
	}
	return rules
}

func detect(t testing.TB, rules *Rules, log, accounts string) *Report {
	t.Helper()
	report, err := Detect(rules, strings.NewReader(log), strings.NewReader(accounts))
	if err != nil {
		t.Fatal(err)
	}
	return report
}

func TestDefaultRuleFlagsOnlySuccessfulThefts(t *testing.T) {
	report := detect(t, DefaultRules(), cleanLog, accountsJSON)
	if report.Transfers != 4 || report.Refused != 1 || len(report.Alerts) != 1 {
		t.Fatalf("report = %+v", report)
	}
	alert := report.Alerts[0]
	if want := "2 successful transfers moved $1,269.99 from 2 customers."; !strings.HasSuffix(alert.Text(), want) {
		t.Errorf("text = %q, want it to end in %q", alert.Text(), want)
	}
	if got := fmt.Sprint(alert.Victims()); got != "[{ann 1 125000 USD} {bob 1 1999 USD}]" {
		t.Errorf("victims = %s", got)
	}
	first := alert.Transactions[0]
	if !strings.HasPrefix(first.Id, "2-") || first.IdempotencyKey != "k2" || first.RequesterId != "eve" || first.Time.AsTime().Second() != 2 {
		t.Errorf("transaction = %v", first)
	}
}

func TestRules(t *testing.T) {
	nextWeek := func(line string) string { return strings.Replace(line, "03-14", "03-21", 1) }
	withID := func(id, line string) string { return `{"id":"` + id + `",` + line[1:] }
	const twice = "group_by: [requester_id, idempotency_key], window: 1h, when: earlier.count > 0"
	pay := func(seq int, key string, status int) string {
		return logLine(seq, "ann", "acc_1", "acc_2", 100, key, status)
	}
	for name, c := range map[string]struct{ rule, log, want string }{
		"an account's own column": {`when: "transfer.amount_cents > accounts[transfer.from_account].limit_cents"`, cleanLog, "ann acc_1 125000"},
		"a negative amount robs the receiver": {"when: transfer.amount_cents <= 0",
			logLine(1, "eve", "acc_3", "acc_2", -700, "k", 201), "bob acc_2 700"},
		"a column of the user's": {`when: "has(transfer.channel) && transfer.channel == 'atm'"`,
			`{"channel":"atm",` + pay(1, "a", 201)[1:] + pay(2, "b", 201), "ann acc_1 100"},
		"the time":                   {`when: "transfer.ts > timestamp('2026-03-14T09:30:03Z')"`, cleanLog, "bob acc_2 1999"},
		"a row logged twice":         {"when: transfer.amount_cents > 0", pay(1, "a", 201) + pay(1, "a", 201), "ann acc_1 100"},
		"one key charged twice":      {twice, pay(1, "a", 201) + pay(2, "b", 201) + pay(3, "a", 201), "ann acc_1 100"},
		"a retry after a refusal":    {twice, pay(1, "a", 422) + pay(2, "a", 201), ""},
		"a retry with the first id":  {twice, withID("t1", pay(1, "a", 201)) + withID("t1", pay(2, "a", 201)), ""},
		"no key":                     {twice, pay(1, "", 201) + pay(2, "", 201), ""},
		"two customers with one key": {twice, pay(1, "a", 201) + logLine(2, "bob", "acc_2", "acc_1", 5, "a", 201), ""},
		"a key past the window":      {twice, pay(1, "a", 201) + nextWeek(pay(2, "a", 201)), ""},
		"a running total": {"group_by: [from_account], when: earlier.amount_cents + transfer.amount_cents > 250",
			pay(1, "a", 201) + pay(2, "b", 201) + pay(3, "c", 201), "ann acc_1 100"},
	} {
		t.Run(name, func(t *testing.T) {
			var got []string
			for _, alert := range detect(t, rulesFrom(t, "rules: [{id: R, title: T, "+c.rule+"}]"), c.log, accountsJSON).Alerts {
				for _, tx := range alert.Transactions {
					got = append(got, fmt.Sprint(tx.CustomerId, " ", tx.FromAccount, " ", tx.AmountCents))
				}
			}
			if strings.Join(got, "; ") != c.want {
				t.Errorf("flagged %q, want %q", got, c.want)
			}
		})
	}
}

func TestSettingsInAnyLetterCase(t *testing.T) {
	log := "requester_id,from,to,amount,status,ts\neve,acc_1,acc_3,2.50,201,03/04/2026\n"
	got := detect(t, rulesFrom(t, "log: {amount_unit: Major, date_order: Day_First}"), log, accountsJSON).Alerts[0].Transactions[0]
	if got.AmountCents != 250 || got.Time.AsTime().Month() != time.April {
		t.Errorf("transaction = %v", got)
	}
}

func TestBadRulesAreRefused(t *testing.T) {
	for yaml, want := range map[string]string{
		"rules:\n- id: R\n  titel: T":                                     "rules.yaml:3",
		"rules: [{id: R, title: T}]":                                      "needs a title and a condition",
		"rules: [{id: R, title: T, when: transfer.amount_cents}]":         "true or false",
		`rules: [{id: R, title: T, when: "transfer.amount_cents > '5'"}]`: "no matching overload",
		"rules: [{id: R, title: T, when: earlier.count > 0}]":             "undeclared reference",
		"rules: [{id: R, title: T, when: 'true', severity: dire}]":        "severity",
		"rules: [{id: R, title: T, when: 'true', reproducer: {test: x}}]": `unknown field "test"`,
		"rules: [{id: R, title: T, when: 'true'}, {id: R}]":               "two rules",
		"log: {columns: {total: Betrag}}":                                 `maps "total"`,
		"\n":                                                              "rules.yaml is empty",
		"log: {amount_unit: major.}":                                      `cents or major, and not "major."`,
		"log: {time_zone: Mars/Base}":                                     "time_zone",
	} {
		if _, err := LoadRules("rules.yaml", []byte(yaml)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: error = %v, want %q", yaml, err, want)
		}
	}
}
