package python

import (
	"bytes"
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/patchlane/patchlane/internal/text"
	"github.com/patchlane/patchlane/server/internal/language"
	"github.com/patchlane/patchlane/server/internal/language/internal/stage"
	"github.com/patchlane/patchlane/server/internal/sandbox"
)

// wholeRun is the package of every test, since they share one process. A file that cannot be
// collected is a package of its own.
const wholeRun = "pytest"

// pytest's exit statuses for a run that went through.
const (
	exitPassed      = 0
	exitFailed      = 1
	exitNoneMatched = 5
)

// event is a line from launch.py.
type event struct {
	Kind, ID, Output, Failure string
	// Count is the number of tests in "collected", and the exit status in "end".
	Count    int
	Coverage language.Lines
	// Loaded lists the covered files that the process loaded.
	Loaded []string
	// Seconds and Ran come with "finish". Ran is nil where it is not known.
	Seconds float64
	Ran     map[string][]int
}

// process is what one pytest process has said so far.
type process struct {
	report   *language.Report
	canaries map[string]language.Canary
	pkg      language.Package
	// running is the test that has started and not finished, with its worst result.
	running string
	outcome language.Outcome

	// traced holds the outcomes whose Ran is known.
	traced []language.Outcome

	collected, finished int
	end                 *event
	anyFailed           bool
}

// read adds one process's results to a report, and reports whether a test cut it short.
func read(report *language.Report, asked request, result sandbox.Result) (interrupted bool) {
	p := &process{report: report, canaries: map[string]language.Canary{}, collected: -1}
	p.pkg.Canaries = map[language.Canary]language.Status{}
	for _, canary := range asked.planted {
		p.canaries[canaryFunction(canary.Name)], p.pkg.Canaries[canary] = canary, language.Missing
	}
	for line := range bytes.Lines(result.Stdout) {
		var e event
		if encoded, ok := bytes.CutPrefix(line, []byte(asked.Token)); ok && json.Unmarshal(encoded, &e) == nil {
			p.handle(e)
		}
	}
	p.pkg.Output = text.Clip(result.Stderr, stage.MaxOutput)
	if p.running != "" {
		p.outcome = language.Outcome{Status: language.Errored, Output: p.outcome.Output + p.pkg.Output}
		if _, crash, crashed := strings.Cut(p.pkg.Output, "Fatal Python error: "); crashed {
			p.outcome.Status = language.Failed
			p.outcome.Failure, _, _ = strings.Cut(crash, "\n")
		} else if result.Exceeded == sandbox.LimitTime {
			p.outcome.Status = language.TimedOut
		}
		_, isCanary := p.canary()
		interrupted = !isCanary
		p.record()
	}
	p.conclude(result)
	p.noteLoaded(asked.Cover)
	return interrupted
}

func (p *process) handle(e event) {
	statuses := map[string]language.Status{"passed": language.Passed, "skipped": language.Skipped, "failed": language.Failed, "errored": language.Errored}
	switch status := statuses[e.Kind]; {
	case e.Kind == "broken":
		p.anyFailed = true
		p.report.Packages[e.ID] = language.Package{Fault: e.Output}
	case e.Kind == "left out":
		p.report.Add(e.ID, language.Outcome{Status: language.Skipped, Package: wholeRun, File: e.ID, Output: e.Output})
	case e.Kind == "collected":
		p.collected = e.Count
	case e.Kind == "start":
		p.running, p.outcome = e.ID, language.Outcome{}
	case e.Kind == "end":
		p.end = &e
	case e.ID != p.running:
	case e.Kind == "finish":
		p.finished++
		p.outcome.Duration, p.outcome.Ran = time.Duration(e.Seconds*float64(time.Second)), asLines(e.Ran)
		p.record()
	// A failed tear-down does not hide that the test's body failed first.
	case status > p.outcome.Status && p.outcome.Status != language.Failed:
		p.outcome = language.Outcome{Status: status, Output: e.Output, Failure: e.Failure}
	}
}

func (p *process) canary() (language.Canary, bool) {
	canary, ok := p.canaries[p.running[strings.LastIndexByte(p.running, ':')+1:]]
	return canary, ok
}

func (p *process) record() {
	if p.outcome.Status == language.Missing {
		p.outcome.Status = language.Errored
	}
	p.anyFailed = p.anyFailed || p.outcome.Status >= language.Failed
	if canary, ok := p.canary(); ok {
		p.pkg.Canaries[canary] = p.outcome.Status
	} else {
		p.outcome.Package = wholeRun
		p.outcome.File, _, _ = strings.Cut(p.running, "::")
		p.report.Add(p.running, p.outcome)
		if p.outcome.Ran != nil {
			p.traced = append(p.traced, p.outcome)
		}
	}
	p.running = ""
}

func (p *process) conclude(result sandbox.Result) {
	status := result.ExitCode
	earlier, resumed := p.report.Packages[wholeRun]
	p.pkg.Finished = p.end != nil && p.finished == p.collected && result.Exceeded == "" && (!resumed || earlier.Finished)
	switch {
	case p.collected < 0:
		result.Stdout = nil
		p.pkg.Fault = lastError(result.Stderr) + "before it had collected the tests, pytest " + stage.Describe(result)
		p.report.Fault = p.pkg.Fault
	case p.end == nil:
	case status == exitPassed && (p.end.Count != exitPassed || p.anyFailed):
		p.pkg.Forged = "pytest exited with status 0 after a failure"
	case status != exitPassed && status != exitNoneMatched && (status != exitFailed || !p.anyFailed):
		p.pkg.Failed = true
	}
	if p.end != nil {
		if !resumed {
			p.report.Cover(p.end.Coverage)
		}
		if p.end.ID != "" {
			p.report.Unsound = fmt.Sprintf("the tests imported an installed copy of %s, not the one in the tree; name the folder that holds it in python.path", p.end.ID)
		}
	}
	p.report.Packages[wholeRun] = p.pkg
}

// errorLine matches the line that ends a traceback, "django.db.utils.OperationalError: connection refused", or pytest's own complaint.
var errorLine = regexp.MustCompile(`(?m)(?:^|^E +|^INTERNALERROR> )([\w.]*(?:Error|Exception|Configured): .+)|(?:^ERROR|: error): (.+)`)

// lastError gives the cause that a long complaint ends with, as a line of its own.
func lastError(output []byte) string {
	matches := errorLine.FindAllSubmatch(output, -1)
	if len(matches) == 0 {
		return ""
	}
	last := matches[len(matches)-1]
	return text.Line(string(last[1])+string(last[2]), 300) + "\n"
}

func asLines(ran map[string][]int) language.Lines {
	if ran == nil {
		return nil
	}
	lines := language.Lines{}
	for file, numbers := range ran {
		lines[file] = map[int]bool{}
		for _, number := range numbers {
			lines[file][number] = true
		}
	}
	return lines
}

// noteLoaded gives each test an entry for the covered files that could have a say in it. Imports can
// come late, so for a test that stopped short that is all of them.
func (p *process) noteLoaded(covered []string) {
	for _, outcome := range p.traced {
		files := covered
		if p.end != nil && (outcome.Status == language.Passed || outcome.Status == language.Failed) {
			files = p.end.Loaded
		}
		for _, file := range files {
			if outcome.Ran[file] == nil {
				outcome.Ran[file] = map[int]bool{}
			}
		}
	}
}
