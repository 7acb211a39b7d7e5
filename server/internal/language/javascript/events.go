package javascript

import (
	"bytes"
	"encoding/json"
	"regexp"
	"strings"

	"github.com/patchlane/patchlane/internal/text"
	"github.com/patchlane/patchlane/server/internal/language"
	"github.com/patchlane/patchlane/server/internal/language/internal/stage"
	"github.com/patchlane/patchlane/server/internal/sandbox"
)

// event is a line from reporter.mjs.
type event struct {
	Kind, Title, Reason, Failure, Output string
	Suite                                bool
	Coverage                             map[string]map[int]bool
}

func (e event) status() language.Status {
	switch {
	case e.Kind == "pass":
		return language.Passed
	case e.Kind == "skipped":
		return language.Skipped
	case e.Reason == "testTimeoutFailure":
		return language.TimedOut
	case e.Reason == "hookFailed" || e.Reason == "cancelledByParent" || e.Reason == "testAborted":
		return language.Errored
	}
	return language.Failed
}

// process is what the run of one file has said so far.
type process struct {
	canaries map[string]language.Canary
	report   *language.Report
	file     string
	pkg      language.Package
	output   strings.Builder
	// running is the last test to start, until it reports.
	running            string
	tests              int
	lastRan, anyFailed bool
}

// read adds one file's results to a report. A plain file does not mention node:test, and is itself
// the test if it turns out to have none.
func read(report *language.Report, file string, plain bool, asked request, result sandbox.Result) {
	p := &process{report: report, file: file, canaries: map[string]language.Canary{}}
	p.pkg.Canaries = map[language.Canary]language.Status{}
	for _, planted := range asked.Canaries {
		p.canaries[planted.Name] = language.Canary(planted)
		p.pkg.Canaries[language.Canary(planted)] = language.Missing
	}
	for line := range bytes.Lines(result.Stdout) {
		var e event
		if encoded, ok := bytes.CutPrefix(line, []byte(asked.Token)); ok && json.Unmarshal(encoded, &e) == nil {
			p.handle(e, asked.Token)
		}
	}
	p.pkg.Output = text.Clip(p.output.String()+string(result.Stderr), stage.MaxOutput)
	p.pkg.Finished = p.lastRan && result.Exceeded == ""
	p.pkg.Failed = result.ExitCode != 0 && !p.anyFailed
	if result.ExitCode == 0 && p.anyFailed {
		p.pkg.Forged = "node exited with status 0 after a failure"
	}
	cutShort := language.Outcome{Status: language.Errored, Output: p.pkg.Output}
	if result.Exceeded == sandbox.LimitTime {
		cutShort.Status = language.TimedOut
	}
	thrown := regexp.MustCompile(`(?m)^\w*Error\b.*`).FindString(p.pkg.Output)
	switch {
	case p.running != "" && !p.pkg.Finished:
		p.add(file+fileSeparator+p.running, cutShort)
	case p.tests > 0:
	case plain && p.pkg.Finished && !p.pkg.Failed:
		p.add(file, language.Outcome{Status: language.Passed})
	case plain && strings.HasPrefix(thrown, "AssertionError"):
		p.pkg.Failed = false
		p.add(file, language.Outcome{Status: language.Failed, Output: p.pkg.Output, Failure: thrown})
	case plain && cutShort.Status == language.TimedOut:
		p.add(file, cutShort)
	case !p.pkg.Finished:
		result.Stdout, result.Stderr = nil, []byte(p.pkg.Output)
		p.pkg.Fault = "before any test had run, node " + stage.Describe(result)
	}
	report.Packages[file] = p.pkg
}

func (p *process) handle(e event, last string) {
	planted, isCanary := p.canaries[e.Title]
	switch {
	case e.Kind == "output":
		p.output.WriteString(e.Output)
	case e.Kind == "end":
		p.cover(e.Coverage)
	case e.Kind == "start":
		if !isCanary && e.Title != last && p.report.Tests[p.file+fileSeparator+e.Title].Status == language.Missing {
			p.running = e.Title
		}
	case e.Title == entryPath:
		// Node reports the file itself when it fails outside any test, which the exit status shows.
	default:
		p.anyFailed = p.anyFailed || e.Kind == "fail" && !e.Suite
		switch {
		case e.Title == last:
			p.lastRan = e.Reason != "cancelledByParent"
		case isCanary:
			p.pkg.Canaries[planted] = max(p.pkg.Canaries[planted], e.status())
		case !e.Suite:
			if p.tests++; e.Title == p.running {
				p.running = ""
			}
			p.add(p.file+fileSeparator+e.Title, language.Outcome{
				Status: e.status(), Output: text.Clip(e.Output, stage.MaxOutput), Failure: text.Clip(e.Failure, stage.MaxOutput),
			})
		}
	}
}

func (p *process) add(id string, outcome language.Outcome) {
	outcome.Package, outcome.File = p.file, p.file
	p.report.AddDistinct(strings.ToValidUTF8(id, "\uFFFD"), outcome)
}

func (p *process) cover(files map[string]map[int]bool) {
	for name, lines := range files {
		if p.report.Coverage == nil {
			p.report.Coverage = map[string]map[int]bool{}
		}
		for line, ran := range p.report.Coverage[name] {
			lines[line] = lines[line] || ran
		}
		p.report.Coverage[name] = lines
	}
}
