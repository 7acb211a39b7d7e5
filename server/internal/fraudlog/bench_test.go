package fraudlog

import (
	"fmt"
	"testing"
	"time"
)

// BenchmarkScanASpreadsheet runs two rules, one of them grouped, over a log with quoted cells and local
// forms of dates and amounts, and one account for every ten transfers.
func BenchmarkScanASpreadsheet(b *testing.B) {
	rules := rulesFrom(b, `{log: {amount_unit: major}, rules: [
		{id: A, title: T, when: "transfer.requester_id != accounts[transfer.from_account].owner_id"},
		{id: B, title: T, when: earlier.count > 0, group_by: [requester_id, idempotency_key]}]}`)
	for _, rows := range []int{20_000, 200_000} {
		b.Run(fmt.Sprintf("%d-rows", rows), func(b *testing.B) {
			log, accounts := []byte("ID;Date;Requester;From;To;Amount;Idempotency key;Status\r\n"), []byte("id,owner_id\n")
			for i := range rows {
				when := time.Date(2026, 3, 14, 0, 0, i, 0, time.UTC).Format("02.01.2006 15:04:05")
				log = fmt.Appendf(log, "t%d;%s;c%d;a%d;\"a1\";1.%03d,50;k%[1]d;201\r\n", i, when, i/10+1/(i%200+1), i/10, i%1000)
				if i%10 == 0 {
					accounts = fmt.Appendf(accounts, "a%d,c%[1]d\n", i/10)
				}
			}
			for b.Loop() {
				if alerts := detect(b, rules, string(log), string(accounts)).Alerts; len(alerts) != 1 || alerts[0].Count != rows/200 {
					b.Fatalf("the alerts are %v", alerts)
				}
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(b.Elapsed().Seconds()*1000/float64(b.N), "ms")
		})
	}
}
