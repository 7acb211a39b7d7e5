package custom_test

import (
	"testing"

	"github.com/patchlane/patchlane/server/internal/language/languagetest"
)

func TestEachFormatConforms(t *testing.T) {
	t.Parallel()
	for format, report := range map[string]string{
		"tap": "1..5\nok 1 passes\nnot ok 2 fails\n# the total is wrong\nnot ok 3 skips # SKIP\nnot ok 4 twin\nok 5 twin",
		"junit": `<testsuite><testcase name="passes"/><testcase name="fails"><failure>the total is wrong</failure></testcase>
<testcase name="skips"><skipped/></testcase><testcase name="twin"><failure/></testcase><testcase name="twin"/></testsuite>`,
		"cargo": `running 5 tests
test passes ... ok
test fails ... FAILED
test skips ... ignored
test twin (line 3) ... FAILED
test twin (line 9) ... ok
---- fails stdout ----
the total is wrong
test result: FAILED.`,
	} {
		t.Run(format, func(t *testing.T) {
			t.Parallel()
			languagetest.Run(t, languagetest.Project{
				Archive: "-- patchlane.yaml --\nbuild: sh -n run.sh\ntest: {command: sh run.sh, format: " + format + "}\n" +
					"-- run.sh --\ncat report; exit 1\n-- report --\n" + report + "\n",
				Passes: "passes", Fails: "fails", Skips: "skips", Namesake: "twin", Broken: "-- run.sh --\n(\n",
				Exempt: map[languagetest.Check]string{
					languagetest.SelectsFew: "a command can only be run whole",
					languagetest.Canaries:   "there is no known way to declare a test",
					languagetest.Coverage:   "no format of report carries it",
				},
			})
		})
	}
}
