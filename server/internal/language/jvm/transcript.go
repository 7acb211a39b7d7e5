package jvm

import (
	"encoding/base64"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/patchlane/patchlane/internal/text"
	"github.com/patchlane/patchlane/server/internal/language"
	"github.com/patchlane/patchlane/server/internal/language/internal/stage"
	"github.com/patchlane/patchlane/server/internal/sandbox"
)

// transcript is what Reporter.java said of one module's tests, over one or more processes.
type transcript struct {
	// order and tests go by JUnit's own unique ids.
	order []string
	tests map[string]*result
	pkg   language.Package
}

type result struct {
	name string
	language.Outcome
}

// caseWithArguments matches how JUnit 4's runners name a case: "adds[0: 1, 2]", "adds(1, 2) [0]" or "[0] 1, 2 (adds)".
var caseWithArguments = regexp.MustCompile(`(?s)(^|#)(?:([\pL\w$.]+)(?:\[(\d+): .*\]|\(.*\) \[(\d+)\])|\[(\d+)\] .* \(([\pL\w$]+)\))$`)

// byPosition gives "adds[0]". The text of an argument can change with the patch, or from run to run.
func byPosition(name string) string {
	return caseWithArguments.ReplaceAllString(name, "$1$2$6[$3$4$5]")
}

var statuses = map[string]language.Status{"passed": language.Passed, "skipped": language.Skipped, "failed": language.Failed, "errored": language.Errored}

// read adds one process, and reports whether a test ended it.
func (t *transcript) read(process sandbox.Result, secret string) (cutOff bool) {
	var printed strings.Builder
	finished := false
	for line := range strings.Lines(string(process.Stdout)) {
		fields := eventFields(line, secret)
		switch {
		case fields == nil:
			printed.WriteString(strings.TrimLeft(line, "\n"))
		case fields[0] == "end":
			finished = true
		case fields[0] == "fault":
			t.pkg.Fault = fields[4]
		default:
			t.add(fields)
		}
	}
	process.Stdout = []byte(printed.String())
	t.pkg.Output += text.Clip(printed.String()+string(process.Stderr), stage.MaxOutput)
	t.pkg.Finished = t.pkg.Finished && finished
	t.pkg.Failed = t.pkg.Failed || finished && process.ExitCode != 0
	if !finished && len(t.order) == 0 && process.ExitCode != 0 && process.Exceeded == "" {
		t.pkg.Fault = "before any test began, java " + stage.Describe(process)
	}
	for _, test := range t.tests {
		if test.Status != language.Missing {
			continue
		}
		test.Status, test.Output = language.Errored, "under this test, java "+stage.Describe(process)
		if process.Exceeded == sandbox.LimitTime {
			test.Status = language.TimedOut
		}
		cutOff = process.Exceeded == ""
	}
	return cutOff
}

// eventFields gives an event's kind, unique id, name, nanoseconds, failure and output, or nil for any other line.
func eventFields(line, secret string) []string {
	fields := strings.Split(strings.TrimSpace(line), ",")
	if len(fields) != 7 || fields[0] != secret {
		return nil
	}
	for i, field := range fields {
		decoded, _ := base64.StdEncoding.DecodeString(field) // The launcher wrote it.
		fields[i] = string(decoded)
	}
	return fields[1:]
}

func (t *transcript) add(fields []string) {
	test := t.tests[fields[1]]
	if test == nil {
		test = &result{name: byPosition(fields[2])}
		t.order, t.tests[fields[1]] = append(t.order, fields[1]), test
	}
	// A class that fails in the end leaves a test's own failure as it is.
	if status := statuses[fields[0]]; status > test.Status && test.Status != language.Failed {
		nanoseconds, _ := strconv.ParseInt(fields[3], 10, 64)
		test.Outcome = language.Outcome{Status: status, Duration: time.Duration(nanoseconds), Failure: fields[4], Output: fields[5]}
	}
}
