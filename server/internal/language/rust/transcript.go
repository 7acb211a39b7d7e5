package rust

import (
	"bytes"
	"cmp"
	"encoding/json"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/patchlane/patchlane/internal/text"
	"github.com/patchlane/patchlane/server/internal/language"
	"github.com/patchlane/patchlane/server/internal/language/internal/stage"
	"github.com/patchlane/patchlane/server/internal/sandbox"
)

// eventStart may follow what a test's child process left on the line.
var eventStart = []byte(`{ "type": "`)

// isEvent keeps the later pieces of a very long event too, which lack a line ending or have an event's.
func isEvent(line []byte) bool {
	return bytes.Contains(line, eventStart) || bytes.HasSuffix(line, []byte("\" }\n")) || len(line) > 1<<10 && bytes.Contains(line, []byte(`\n`))
}

// transcript is what one process of the test harness said.
type transcript struct {
	result sandbox.Result
	// order names the tests that started, and tests holds those that ended.
	order    []string
	tests    map[string]language.Outcome
	finished bool
	failures int
	forged   string
	printed  []byte
}

type event struct {
	Type, Event, Name, Stdout, Message string
	Count                              int     `json:"test_count"`
	Seconds                            float64 `json:"exec_time"`
}

func readTranscript(result sandbox.Result) *transcript {
	t := &transcript{result: result, tests: map[string]language.Outcome{}}
	planned := 0
	for line := range bytes.Lines(result.Stdout) {
		var e event
		at := bytes.Index(line, eventStart)
		if at < 0 || json.Unmarshal(line[at:], &e) != nil {
			t.printed = append(t.printed, line...)
			continue
		}
		switch {
		case e.Type == "suite":
			// Doctests come as several suites.
			planned, t.finished = planned+e.Count, e.Event != "started"
		case e.Type == "test" && e.Event == "started":
			t.order = append(t.order, e.Name)
		case e.Type == "test" && e.Event != "timeout":
			t.end(e)
		}
	}
	t.finished = t.finished && result.Exceeded == ""
	switch {
	case t.finished && planned != len(t.tests):
		t.forged = "the test harness planned " + text.Count(planned, "test") + " and reported " + strconv.Itoa(len(t.tests))
	case t.finished && t.failures > 0 && result.ExitCode == 0:
		t.forged = "a test failed, yet its process ended with status 0"
	}
	return t
}

func (t *transcript) end(e event) {
	outcome := language.Outcome{
		Status:   cmp.Or(map[string]language.Status{"ok": language.Passed, "ignored": language.Skipped}[e.Event], language.Failed),
		Output:   text.Clip(strings.TrimSpace(e.Stdout+"\n"+e.Message), stage.MaxOutput),
		Duration: time.Duration(e.Seconds * float64(time.Second)),
	}
	if outcome.Status == language.Failed {
		t.failures++
		outcome.Failure = failureIn(outcome.Output)
	}
	if earlier, twice := t.tests[e.Name]; twice {
		t.forged = "the result of " + e.Name + " was reported twice"
		outcome.Status = max(outcome.Status, earlier.Status)
	}
	t.tests[e.Name] = outcome
}

// outcome is not known for a test that never started, or that was one of several when the process ended.
func (t *transcript) outcome(name string) (language.Outcome, bool) {
	if outcome, ended := t.tests[name]; ended {
		return outcome, true
	}
	outcome := language.Outcome{Status: language.Errored, Output: t.output()}
	switch {
	case t.result.Exceeded == sandbox.LimitTime:
		outcome.Status = language.TimedOut
	case t.result.Exceeded != "":
	case len(t.order)-len(t.tests) > 1:
		return outcome, false
	case crash.MatchString(outcome.Output):
		outcome.Status, outcome.Failure = language.Failed, crash.FindString(outcome.Output)
	case t.result.ExitCode == segmentationFault:
		outcome.Status, outcome.Failure = language.Failed, "segmentation fault"
	}
	return outcome, slices.Contains(t.order, name)
}

const segmentationFault = 128 + 11

// crash matches the last words of a process that could not unwind.
var crash = regexp.MustCompile(`fatal runtime error: .*|memory allocation of \d+ bytes failed|unsafe precondition.*|thread caused non-unwinding panic|free\(\): .*|double free.*`)

func (t *transcript) output() string {
	return text.Clip(string(t.printed)+string(t.result.Stderr), stage.MaxOutput)
}

// conclude adds the process to what is known of its program.
func (t *transcript) conclude(pkg *language.Package, canaries map[string]language.Canary) {
	pkg.Finished = pkg.Finished && t.finished
	pkg.Failed = pkg.Failed || t.finished && t.failures == 0 && t.result.ExitCode != 0
	pkg.Forged = cmp.Or(pkg.Forged, t.forged)
	pkg.Output += t.output()
	pkg.Canaries = map[language.Canary]language.Status{}
	for name, canary := range canaries {
		pkg.Canaries[canary] = t.tests[name].Status
	}
}

var (
	// panicked matches "thread 'adds' (7) panicked at src/lib.rs:3:5:", whose numbers are no part of the failure.
	panicked = regexp.MustCompile(`(?m)^thread '.*panicked at .*:\d+:\d+:$`)
	varying  = regexp.MustCompile(`(?m)^note: run with .*| \(line \d+\)`)
	// doctestPlace matches the end of "src/lib.rs - total (line 3) - compile fail".
	doctestPlace = regexp.MustCompile(` \(line (\d+)\)( - [a-z ]+)?$`)
)

func failureIn(output string) string {
	if at := panicked.FindStringIndex(output); at != nil {
		output = panicked.ReplaceAllString(output[at[0]:], "panicked:")
	}
	return strings.TrimSpace(varying.ReplaceAllString(output, ""))
}

const doctestSeparator = " - "

func doctestLine(name string) (line int) {
	if place := doctestPlace.FindStringSubmatch(name); place != nil {
		line, _ = strconv.Atoi(place[1])
	}
	return line
}

// doctestFilter gives the last word of a name, since rustdoc splits a filter at its spaces.
func doctestFilter(name string) string { return name[strings.LastIndexByte(name, ' ')+1:] }
