package intake

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"
)

// BenchmarkReadFindings reads scanners' reports, beside encoding/json doing no more than decode them.
func BenchmarkReadFindings(b *testing.B) {
	list := func(count int, format string) string {
		items := make([]string, count)
		for i := range items {
			items[i] = fmt.Sprintf(format, i, i%20)
		}
		return strings.Join(items, ",\n")
	}
	const (
		place    = `{"physicalLocation": {"artifactLocation": {"uri": "src/f%[1]d.go"}, "region": {"startLine": 7, "snippet": {"text": "open(name)"}}}}`
		result   = `{"ruleId": "R%[2]d", "level": "error", "message": {"text": "The path depends on a request."}, "locations": [` + place + `], "codeFlows": [{"threadFlows": [{"locations": [{"location": ` + place + `}]}]}]}`
		advisory = `{"package": {"name": "p%[2]d"}, "vulnerabilities": [{"id": "X-%[1]d", "modified": "2026-01-01T00:00:00Z", "summary": "A panic", "details": "An empty key panics.",
			"affected": [{"package": {"ecosystem": "Go", "name": "p%[2]d"}, "ranges": [{"type": "SEMVER", "events": [{"introduced": "0"}, {"fixed": "1.2.3"}]}]}]}]}`
	)
	for _, size := range []int{2_000, 20_000} {
		sarif := `{"version": "2.1.0", "runs": [{"tool": {"driver": {"name": "scan"}}, "results": [` + list(size, result) + `]}]}`
		b.Run(fmt.Sprintf("SARIF/%d-results", size), func(b *testing.B) { timeReading(b, sarif, Options{}, 20) })
		osv := `{"results": [{"packages": [` + list(size, advisory) + `]}]}`
		b.Run(fmt.Sprintf("OSV/%d-advisories", size), func(b *testing.B) { timeReading(b, osv, Options{Rules: []string{"X-7"}}, 1) })
	}
}

func timeReading(b *testing.B, report string, options Options, want int) {
	var decoding time.Duration
	for b.Loop() {
		if findings, err := ReadFindings("report", strings.NewReader(report), options); err != nil || len(findings) != want {
			b.Fatalf("%d findings, %v", len(findings), err)
		}
		b.StopTimer()
		start := time.Now()
		if err := json.Unmarshal([]byte(report), new(any)); err != nil {
			b.Fatal(err)
		}
		decoding += time.Since(start)
		b.StartTimer()
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(b.Elapsed().Seconds()*1000/float64(b.N), "read-ms")
	b.ReportMetric(decoding.Seconds()*1000/float64(b.N), "json-ms")
}
