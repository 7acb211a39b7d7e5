package target_test

import (
	"testing"

	"github.com/patchlane/patchlane/internal/needs"
	"github.com/patchlane/patchlane/server/internal/language"
	"github.com/patchlane/patchlane/server/internal/target/targettest"
)

// Each project has a passing test that prints 4 MB, four times its limit, and then one that fails.
func TestNoAmountOfOutputHidesAResult(t *testing.T) {
	const noise = "yes 'a line of a log' | head -c 4000000; echo"
	for name, c := range map[string]struct{ needs, project string }{
		"go": {"go", `-- go.mod --
module m
-- m_test.go --
package m
import ("strings"; "testing")
func TestLoud(t *testing.T) { for i := 0; i < 1000; i++ { t.Log(strings.Repeat("x", 4000)) }; print(strings.Repeat("y", 2<<20)) }
func TestWrong(t *testing.T) { t.Fail() }
`},
		"pytest": {"pytest", "test: {args: [-s]}\n-- test_a.py --\ndef test_loud(): print('x' * 4000000)\ndef test_wrong(): assert False\n"},
		"node": {"node", `-- a.test.js --
const test = require('node:test');
test('loud', () => { for (let i = 0; i < 1000; i++) console.log('x'.repeat(4000)); });
test('wrong', () => { throw new Error('no'); });
`},
		"tap": {"sh", "test: {command: sh t, format: tap}\n-- t --\necho 1..2; " + noise + "; echo ok 1 - loud; " + noise + "; echo not ok 2 - wrong; " + noise},
		"cargo": {"sh", "test: {command: sh t, format: cargo}\n-- t --\necho running 2 tests; " + noise + "; echo test loud ... ok; " + noise +
			"; echo test wrong ... FAILED; echo test result: FAILED; " + noise},
		"junit": {"sh", "test: {command: sh t, report: r.xml}\n-- t --\n" + noise + `
{ echo '<testsuite><testcase name="loud"><system-out><![CDATA['; yes '<a line>' | head -c 70000000; echo ']]></system-out></testcase>'
echo '<testcase name="wrong"><failure/><system-err>brief</system-err></testcase></testsuite>'; } >r.xml`},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			needs.Program(t, c.needs)
			project := "-- patchlane.yaml --\nlimits: {output: 1MB}\n" + c.project
			report, err := openOn(t, targettest.Lab(t, project), project).RunTests(t.Context(), nil)
			if err != nil {
				t.Fatal(err)
			}
			if len(report.IDs(language.Passed)) != 1 || len(report.IDs(language.Failed)) != 1 || report.Exceeded() != "" {
				t.Errorf("passed %q, failed %q, limit %q: %.300s", report.IDs(language.Passed), report.IDs(language.Failed), report.Exceeded(), report.Fault)
			}
		})
	}
}
