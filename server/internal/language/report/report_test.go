package report_test

import (
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/patchlane/patchlane/server/internal/language"
	"github.com/patchlane/patchlane/server/internal/language/report"
)

type parser func([]byte) (report.Results, error)

var samples = []struct {
	parse      parser
	text, want string
}{
	{report.JUnit, `<?xml version="1.0" encoding="ISO-8859-1"?>
<testsuite name="a.CartTest"><properties><property name="x"/></properties>
<testcase name="adds" classname="a.CartTest"><failure message="was 1" type="Oops">trace ` + "\x1b[31m\xff &#27;" + `</failure><skipped/></testcase>
<testcase name="throws" classname="a.CartTest"><error type="NPE"><![CDATA[first
</testsuite>]]></error></testcase>
<testcase name="off" status="notrun"/><testcase name="ok"><system-out>&lt;failure/&gt;</system-out></testcase></testsuite>`,
		"a.CartTest > adds failed (Oops: was 1); a.CartTest > throws failed (NPE: first); a.CartTest > off was skipped; a.CartTest > ok passed; "},
	{report.JUnit, "make: 1 < 2\n<testsuites><testsuite name=\"a\"><testsuite name=\"b\"><testcase name=\"t\"/></testsuite></testsuite></testsuites>\n" +
		"<?xml version=\"1.0\"?><testsuite name=\"c\"><testcase name=\"t\"><skipped/></testcase></testsuite>\ndone & dusted", "a > b > t passed; c > t was skipped; "},
	{report.JUnit, `<testsuite><testcase name="a"/><testcase name="b">`, "a passed; unfinished"},
	{report.JUnit, `<testsuite><testcase name="a"/>`, "a passed; unfinished"},
	{report.JUnit, "BUILD FAILURE", "not JUnit"},
	{report.JUnit, strings.Repeat("<testsuite>", 100), "deeper than the limit"},
	{report.TAP, `TAP version 14
1..4
ok 1 - plain \# name
okay then
# Subtest: outer
    not ok 1 - inner
      ---
      duration_ms: 1.5
      error: |-
        ok 7 - inside YAML
      stack: here
      ...
    1..1
not ok 2 - outer # time=3ms
ok 3 later # SKIP no disk
not ok 4 # todo soon
`, "plain # name passed; outer > inner failed (not ok\nerror: |-\nok 7 - inside YAML); outer failed (not ok); later was skipped; test 4 was skipped; "},
	{report.TAP, "1..1\nok 1 a\n1..1\nok 1 b\nok 1 c\n1..1\n", "a passed; b passed; c passed; "},
	{report.TAP, "TAP version 13\n# adds\nok 1 equal\n# sorts\nok 2 equal\n\n1..2\n# tests 2\n# pass  2\n", "adds > equal passed; sorts > equal passed; "},
	{report.TAP, "1..2\nok 1 a\n", "a passed; unfinished"},
	{report.TAP, "ok 1 a\n", "a passed; unfinished"},
	{report.TAP, "1..1\nok 1 a\nok 2 b\n", "a passed; b passed; unfinished"},
	{report.TAP, "1..1\nok 1 a\nBail out! no database\n", "a passed; unfinished"},
	{report.TAP, "All tests passed\n", "not TAP"},
	{report.Cargo, `     Running unittests src/lib.rs (/scratch/target/debug/deps/shop-0a1b2c)

running 2 tests
test tests::adds ... FAILED
test tests::slow ... ignored, takes long

failures:

---- tests::adds stdout ----
thread 'tests::adds' (42) panicked at src/lib.rs:6:17:
test fake ... ok

failures:
    tests::adds

test result: FAILED. 0 passed; 1 failed; 1 ignored
   Doc-tests shop

running 1 test
test src/lib.rs - total (line 3) ... ok

test result: ok. 1 passed
`, "shop src/lib.rs > tests::adds failed (thread 'tests::adds'\ntest fake ... ok); shop src/lib.rs > tests::slow was skipped; Doc-tests shop > src/lib.rs - total passed; "},
	{report.Cargo, "running 2 tests\ntest a ... ok\n", "a passed; unfinished"},
	{report.Cargo, "error: could not compile\n", "no test binary"},
}

func summary(parse parser, text string) string {
	results, err := parse([]byte(text))
	if err != nil {
		return err.Error()
	}
	var all strings.Builder
	for _, test := range results.Tests {
		fmt.Fprint(&all, test.Name, " ", test.Status)
		if test.Failure != "" {
			fmt.Fprintf(&all, " (%s)", test.Failure)
		}
		all.WriteString("; ")
	}
	if results.Unfinished != "" {
		all.WriteString("unfinished")
	}
	return all.String()
}

func TestReports(t *testing.T) {
	t.Parallel()
	for _, sample := range samples {
		for _, text := range []string{sample.text, "\uFEFF\r\n" + strings.ReplaceAll(sample.text, "\n", "\r\n")} {
			got := summary(sample.parse, text)
			if isError := !strings.Contains(sample.want, ";"); got != sample.want && (!isError || !strings.Contains(got, sample.want)) {
				t.Errorf("%.60q:\ngot  %q\nwant %q", text, got, sample.want)
			}
		}
	}
}

func TestALargeReportIsRefused(t *testing.T) {
	t.Parallel()
	large := make([]byte, report.MaxBytes+1)
	for _, parse := range []parser{report.JUnit, report.TAP, report.Cargo} {
		if _, err := parse(large); err == nil || !strings.Contains(err.Error(), "limit of 64 MiB") {
			t.Errorf("got %v", err)
		}
	}
}

func FuzzReports(f *testing.F) {
	for _, sample := range samples {
		f.Add([]byte(sample.text))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		for _, parse := range []parser{report.JUnit, report.TAP, report.Cargo} {
			results, _ := parse(data)
			for _, test := range results.Tests {
				if !utf8.ValidString(test.Name) || test.Status == 0 {
					t.Fatalf("got %+v", test)
				}
			}
		}
	})
}

func TestASkippedPointThatIsNotOkDoesNotFail(t *testing.T) {
	results, err := report.TAP([]byte("1..2\nnot ok 1 - later # SKIP no disk\nnot ok 2 - a \\# SKIP in its name\n"))
	if err != nil || len(results.Tests) != 2 || results.Tests[0].Status != language.Skipped || results.Tests[1].Status != language.Failed {
		t.Errorf("got %+v, %v", results, err)
	}
}
