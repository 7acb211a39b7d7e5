package custom_test

import (
	"strings"
	"testing"

	"github.com/patchlane/patchlane/server/internal/language"
	"github.com/patchlane/patchlane/server/internal/language/custom"
	"github.com/patchlane/patchlane/server/internal/language/internal/stage/stagetest"
)

func TestPreparedFilesReachEveryRunAndLeftoversNone(t *testing.T) {
	t.Parallel()
	suite := stagetest.Build(t, `
-- patchlane.yaml --
prepare: mkdir gen; echo one >'gen/a name'; echo two >$PREPARED/kept
build: cp 'gen/a name' built
test: {command: sh run.sh, format: tap}
-- run.sh --
echo 1..3
[ -e left ] || [ -e /tmp/left ] || echo ok $(cat built $PREPARED/kept)
touch left /tmp/left
echo ok twice; echo not ok twice
`)
	for range 2 {
		stagetest.Expect(t, suite, language.Selection{}, "one two passed", "twice failed", "twice [1] passed", "twice [2] failed")
	}
}

func TestAReportThatTheRunDidNotWriteIsNotRead(t *testing.T) {
	t.Parallel()
	suite := stagetest.Build(t, `
-- patchlane.yaml --
build: echo '<testsuite><testcase name="planted"/></testsuite>' >TEST-a.xml
test: {command: "true", report: "**/TEST-*.xml"}
`)
	if report := stagetest.Expect(t, suite, language.Selection{}); !strings.Contains(report.Fault, "no file matches") {
		t.Errorf("got %q", report.Fault)
	}
}

func TestAFailingStatusAfterPassesCounts(t *testing.T) {
	t.Parallel()
	suite := stagetest.Build(t, `
-- patchlane.yaml --
test:
  command: echo '<testsuite><testcase name="a"/></testsuite>' >/scratch/r.xml; exit 1
  report: /scratch/r.xml
`)
	if pkg := stagetest.Expect(t, suite, language.Selection{}, "a passed").Packages["the test command"]; !pkg.Failed || !pkg.Finished {
		t.Errorf("got %+v", pkg)
	}
}

func TestMatch(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		name, id string
		want     bool
	}{
		{"adds", "shop.CartTest > adds", true},
		{"CartTest#adds", "shop.CartTest > adds(int)[2]", true},
		{"tests::adds", "shop src/lib.rs > tests::adds", true},
		{"adds up", "Mocha Tests > cart > adds up", true},
		{"cart adds up", "Mocha Tests > cart > adds up", true},
		{"adds", "shop.CartTest > addsTwo", false},
		{"Test#adds", "shop.CartTest > adds", false},
	} {
		if got := new(custom.Runner).Match(c.name, c.id); got != c.want {
			t.Errorf("%q, %q: got %v", c.name, c.id, got)
		}
	}
}
