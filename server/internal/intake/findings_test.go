package intake

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
)

func fixture(t testing.TB, name string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join("testdata", name))
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func readOne(t *testing.T, report string, options Options) *pb.Finding {
	t.Helper()
	findings, err := ReadFindings("report", strings.NewReader(report), options)
	if err != nil || len(findings) != 1 {
		t.Fatalf("got %d findings, %v", len(findings), err)
	}
	findings[0].Target = "shop"
	if err := CheckFinding(findings[0]); err != nil {
		t.Fatal(err)
	}
	return findings[0]
}

func wantLeads(t *testing.T, f *pb.Finding, want string) {
	t.Helper()
	var got []string
	for _, lead := range f.Leads {
		got = append(got, fmt.Sprintf("%s%s:%d", lead.Commit, lead.Path, lead.Line))
	}
	if strings.Join(got, " ") != want {
		t.Errorf("leads = %s, want %s", got, want)
	}
}

func TestAFindingAsAPersonWritesIt(t *testing.T) {
	f := readOne(t, "\uFEFF"+strings.ReplaceAll(fixture(t, "finding.yaml"), "\n", "\r\n"), Options{})
	if f.Severity != pb.Severity_SEVERITY_HIGH || string(f.Reproducer.Files[0].Content) != "package refund\n" ||
		!bytes.HasPrefix(f.CandidatePatch, []byte("--- a/")) || f.Transactions[0].AmountCents != 1250 {
		t.Errorf("finding = %v", f)
	}
}

func TestATransactionsTimeInOtherSpellings(t *testing.T) {
	for _, written := range []string{"2026-03-14 09:30:00Z", "2026-03-14T10:30:00+0100", "14 March 2026 09:30"} {
		f := readOne(t, "title: T\ndescription: D\ntransactions: [{id: t1, amount_cents: 1, time: "+written+"}]", Options{})
		if got := f.Transactions[0].Time.AsTime().Format(time.RFC3339); got != "2026-03-14T09:30:00Z" {
			t.Errorf("%s is read as %s", written, got)
		}
	}
}

func TestSARIF(t *testing.T) {
	report := fixture(t, "scan.sarif")
	all, err := ReadFindings("report", strings.NewReader(report), Options{})
	if err != nil || len(all) != 2 {
		t.Fatalf("got %d findings, %v", len(all), err)
	}
	f := readOne(t, report, Options{Rules: []string{"go/path-injection"}, Root: "/src/shop"})
	wantLeads(t, f, "web/my files.go:31 web/routes.go:12 store/disk.go:7")
	if f.Severity != pb.Severity_SEVERITY_CRITICAL || f.Title != "go/path-injection: A path comes from the request" || !strings.HasPrefix(f.Description, "The path depends on name.") {
		t.Errorf("finding = %v", f)
	}
	wantLeads(t, readOne(t, report, Options{Rules: []string{"weak-hash"}}), "auth/token.go:5")
}

func TestOSV(t *testing.T) {
	advisory := fixture(t, "advisory.json")
	for _, report := range []string{advisory, `{"vulns":[` + advisory + `]}`, `{"results":[{"packages":[{"vulnerabilities":[` + advisory + "," + advisory + `]}]}]}`} {
		f := readOne(t, report, Options{Rules: []string{"EXAMPLE-ALIAS-1"}})
		wantLeads(t, f, "0123456789abcdef0123456789abcdef01234567:0 :0")
		if f.Severity != pb.Severity_SEVERITY_MEDIUM || f.DedupKey != "osv:EXAMPLE-2026-1" || !strings.Contains(f.Leads[1].Note, "Parse, Reader.Next") {
			t.Errorf("finding = %v", f)
		}
		if len(f.Packages) != 1 || f.Packages[0].Ecosystem != "Go" || f.Packages[0].Name != "example.com/shop" || !f.Packages[0].FixReleased {
			t.Errorf("packages = %v", f.Packages)
		}
	}
}

const goInput = "go test fuzz v1\nstring(\"=\")\n"

func TestGoFuzzCrash(t *testing.T) {
	f := readOne(t, fixture(t, "go-fuzz.txt"), Options{Root: "/src/shop", Crash: Crash{Input: []byte(goInput), Module: "example.com/shop"}})
	wantLeads(t, f, "query/parse.go:9 query/parse_test.go:8")
	if name := f.Reproducer.GetTests().Names[0]; !strings.HasPrefix(name, "FuzzParse/") || f.Reproducer.Files[0].Path != "query/testdata/fuzz/"+name {
		t.Errorf("reproducer = %v", f.Reproducer)
	}
}

func TestLibFuzzerCrash(t *testing.T) {
	f := readOne(t, fixture(t, "libfuzzer.txt"), Options{Root: "/src/codec", Crash: Crash{Input: []byte{}, Run: []string{"./fuzz"}}})
	wantLeads(t, f, "src/frame.c:41 fuzz/target.c:9 src/frame.c:33")
	if run := f.Reproducer.GetCommand().Run; len(run) != 2 || run[1] != f.Reproducer.Files[0].Path || !strings.Contains(f.Title, "heap-buffer-overflow") {
		t.Errorf("finding = %v", f)
	}
}

func TestReportsThatAreRefused(t *testing.T) {
	for _, c := range []struct {
		report  string
		options Options
		want    string
	}{
		{" \n", Options{}, "is empty"},
		{"just some words", Options{}, "holds no finding"},
		{"title: x\ntitel: y", Options{}, `unknown field "titel"`},
		{"title: x\ntransactions:\n- id: a\n  amount_cents:\n", Options{}, "transactions[0].amount_cents has no value"},
		{`{"title":"x","transactions":[{"id":"a"},{"id":"b","amountCents":null}]}`, Options{}, "transactions[1].amountCents has no value"},
		{"title: x\nseverity: dire", Options{}, `severity "dire"`},
		{`{"version":"1.0.0","runs":[]}`, Options{}, "only 2.1"},
		{`{"version":"2.1.0","runs":[]}`, Options{}, "no open results"},
		{"{\"version\":\"2.1.0\",\n\"runs\":[}", Options{}, "line 2"},
		{fixture(t, "scan.sarif"), Options{Rules: []string{"G404"}}, "its rules are go/path-injection, rules.crypto.weak-hash"},
		{`{"id":"X-1","modified":"2026-01-01T00:00:00Z"}`, Options{}, "lacks a summary and details"},
		{`{"id":"X-1","modified":"x","withdrawn":"x","summary":"s"}`, Options{}, "was withdrawn"},
		{fixture(t, "go-fuzz.txt"), Options{}, "give testdata/fuzz/FuzzParse/4f2a with --input"},
		{fixture(t, "go-fuzz.txt"), Options{Crash: Crash{Input: []byte("=")}}, "not a file of Go's fuzzer"},
		{fixture(t, "libfuzzer.txt"), Options{Crash: Crash{Input: []byte("x")}}, "--run"},
		{strings.Repeat("- title: x\n", MaxFindings+1), Options{}, "would raise 26 incidents"},
	} {
		if _, err := ReadFindings("report", strings.NewReader(c.report), c.options); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("error = %v, want %q", err, c.want)
		}
	}
	if err := CheckFinding(&pb.Finding{Title: "It is broken"}); err == nil || !strings.Contains(err.Error(), "lacks a target; a reproducer, or") {
		t.Errorf("a bare title: %v", err)
	}
}

func FuzzReadFindings(f *testing.F) {
	for _, name := range []string{"finding.yaml", "scan.sarif", "advisory.json", "sentry.json", "go-fuzz.txt", "libfuzzer.txt"} {
		f.Add(fixture(f, name), strings.HasSuffix(name, ".txt"))
	}
	for _, c := range traces {
		f.Add(c.report, false)
	}
	f.Fuzz(func(t *testing.T, report string, isCrash bool) {
		var options Options
		if isCrash {
			options.Crash = Crash{Input: []byte(goInput), Run: []string{"./fuzz"}}
		}
		if findings, err := ReadFindings("report", strings.NewReader(report), options); err == nil && len(findings) == 0 {
			t.Error("there is neither a finding nor an error")
		}
	})
}
