package suite

import (
	"bytes"
	"cmp"
	"encoding/json"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/patchlane/patchlane/internal/text"
	"github.com/patchlane/patchlane/server/internal/language"
	"github.com/patchlane/patchlane/server/internal/language/internal/stage"
	"github.com/patchlane/patchlane/server/internal/language/javascript/project"
	"github.com/patchlane/patchlane/server/internal/sandbox"
)

// event is what the harness says of a unit or, where it names no file, of the whole process. Its kinds:
//
//	expected     the unit will be run
//	planted      it has the canaries
//	start, stop  a test begins or ends; with no title, the loading of the file does
//	result       how a test ended; those with one title and index are of the same test
//	ran          the lines that the titles ran, or that ran outside any test
//	fault        it could not be loaded
//	failed       it failed outside its tests
//	forged       a way to fail a test is disarmed
//	done         it has come to an orderly end
//	end          the framework has come to an orderly end
type event struct {
	unitKey
	Kind, Title, Status, Failure, Output string
	Index                                int
	Milliseconds                         float64
	Titles                               []string
	Lines                                map[string][]int
	// Unknown is reading.isPartial. Excused says that a failure has no say in the exit status.
	Unknown, Excused bool
}

var statuses = map[string]language.Status{
	"passed": language.Passed, "skipped": language.Skipped, "failed": language.Failed, "errored": language.Errored, "timed out": language.TimedOut,
}

func (e event) outcome() language.Outcome {
	return language.Outcome{
		Status: statuses[e.Status], Output: text.Clip(e.Output, stage.MaxOutput), Failure: text.Clip(e.Failure, stage.MaxOutput),
		Duration: time.Duration(e.Milliseconds * float64(time.Millisecond)),
	}
}

// readEvents joins the pieces in which each writer sends its events: "12.0+" goes on, and "12.0:" ends one.
func readEvents(token string, stream []byte) (events []event) {
	pieces := map[string][]byte{}
	for line := range bytes.Lines(stream) {
		line, isEvent := bytes.CutPrefix(bytes.TrimSuffix(line, []byte("\n")), []byte(token))
		at := bytes.IndexAny(line, "+:")
		if !isEvent || at < 0 {
			continue
		}
		writer := string(line[:at])
		pieces[writer] = append(pieces[writer], line[at+1:]...)
		if line[at] == ':' {
			var e event
			if json.Unmarshal(pieces[writer], &e) == nil {
				events = append(events, e)
			}
			delete(pieces, writer)
		}
	}
	return events
}

// process is what one start of a framework showed.
type process struct {
	asked request
	units unitSet
	// whole takes the events that name no file.
	whole           *unit
	ended, anyFails bool
}

// failedTeardown matches Jest's and Vitest's words for a global teardown that threw. It comes after the last
// event, and a canary's failure hides it in the exit status.
var failedTeardown = regexp.MustCompile(`Got error running globalTeardown|_teardownGlobalSetup`)

func readProcess(job project.Job, asked request, result sandbox.Result) *process {
	p := &process{asked: asked, units: unitSet{}, whole: newUnit()}
	if asked.File != "" && project.RunsByFile(job.Framework) {
		p.unit(unitKey{File: asked.File}).isExpected = true
	}
	for _, e := range readEvents(asked.Token, result.Stdout) {
		p.handle(e)
	}
	result.Stdout = nil
	printed := text.Clip(result.Stderr, stage.MaxOutput)
	p.whole.pkg.Failed = p.whole.pkg.Failed || p.ended && failedTeardown.MatchString(printed)
	for key, u := range p.units {
		if !u.isExpected && len(u.tests)+len(u.running) == 0 && u.pkg.Fault == "" {
			delete(p.units, key)
			continue
		}
		p.close(u, result, printed)
		if !u.pkg.Finished && len(u.tests) == 0 && u.pkg.Fault == "" && len(p.units) == 1 {
			u.pkg.Fault = earlyEnd(job, result)
		}
	}
	// A framework that gives up on its settings, or on what they load, names no file. Vitest before
	// version 3 says nothing where it finds no tests.
	if len(p.units) == 0 && (!p.ended && job.Framework != project.Vitest || result.ExitCode != 0) {
		p.unit(unitKey{File: path.Join(job.Dir, project.ManifestName)}).pkg.Fault = earlyEnd(job, result)
	}
	return p
}

func earlyEnd(job project.Job, result sandbox.Result) string {
	return "before any test had run, " + job.Framework + " " + stage.Describe(result)
}

func (p *process) unit(key unitKey) *unit {
	if key.File == "" {
		return p.whole
	}
	if p.units[key] == nil {
		p.units[key] = newUnit()
	}
	return p.units[key]
}

func (p *process) handle(e event) {
	u := p.unit(e.unitKey)
	switch e.Kind {
	case "expected":
		u.isExpected = true
	case "planted":
		u.hasCanaries = true
	case "start":
		u.running = append(u.running, e.Title)
	case "stop":
		u.stop(e.Title)
	case "result":
		p.anyFails = p.anyFails || statuses[e.Status] >= language.Failed && !e.Excused
		p.takeResult(u, e)
	case "ran":
		u.readings = append(u.readings, reading{e.Titles, e.Lines, e.Unknown})
	case "fault":
		p.anyFails, u.pkg.Fault = true, cmp.Or(e.outcome().Output, "it could not be loaded")
	case "failed":
		p.anyFails, u.pkg.Failed = true, true
		u.pkg.Output += e.outcome().Output + "\n"
	case "forged":
		u.pkg.Forged = e.Output
	case "done":
		u.isDone = true
	case "end":
		p.ended = true
	}
}

// takeResult knows a canary that failed by its complaint, since a project's own hooks may fail one that should pass.
func (p *process) takeResult(u *unit, e event) {
	at := slices.IndexFunc(p.asked.Canaries, func(planted canary) bool { return planted.Name == e.Title })
	if at < 0 {
		u.stop(e.Title)
		u.record(testKey{e.Index, e.Title}, e.outcome())
		return
	}
	planted, status := language.Canary(p.asked.Canaries[at]), statuses[e.Status]
	if strings.Contains(e.Output, p.asked.Complaint) {
		status = language.Failed
	} else if status >= language.Failed && !planted.Fails {
		status = language.Passed
	}
	u.pkg.Canaries[planted] = max(u.pkg.Canaries[planted], status)
}

// close says how a unit ended, once its process has.
func (p *process) close(u *unit, result sandbox.Result, printed string) {
	// Where other files were cut short, the limit is theirs.
	isHeldUp := result.Exceeded != "" && !slices.ContainsFunc(p.units.values(), func(other *unit) bool { return !other.isDone })
	if u.isDone && u.pkg.Fault == "" {
		u.running = nil
	}
	u.pkg.Finished = u.isDone && !isHeldUp
	u.pkg.Failed = u.pkg.Failed || p.whole.pkg.Failed || result.ExitCode != 0 && !p.anyFails
	u.pkg.Output += p.whole.pkg.Output
	if !u.pkg.Finished || u.pkg.Failed || len(p.units) == 1 {
		u.pkg.Output += printed
	}
	if result.ExitCode == 0 && u.isDone && slices.ContainsFunc(u.outcomes(), func(outcome language.Outcome) bool { return outcome.Status == language.Failed }) {
		u.pkg.Forged = "the tests' process exited with status 0 after a failure"
	}
	for _, planted := range p.asked.Canaries {
		if key := language.Canary(planted); u.hasCanaries || p.whole.hasCanaries {
			u.pkg.Canaries[key] = max(u.pkg.Canaries[key], p.whole.pkg.Canaries[key])
		}
	}
	u.readings = append(u.readings, p.whole.readings...)

	cutShort := language.Outcome{Status: language.Errored, Output: printed}
	if result.Exceeded == sandbox.LimitTime {
		cutShort.Status = language.TimedOut
	}
	for _, title := range u.running {
		switch {
		case title != "" || p.asked.Plain && cutShort.Status == language.TimedOut:
			u.record(testKey{Title: title}, cutShort)
			u.pkg.Fault, u.pkg.Finished = "", false
		case u.pkg.Fault == "" && len(u.running) == 1 && len(u.tests) == 0:
			u.pkg.Fault = "while it was being loaded, its process " + stage.Describe(result)
		}
	}
	// A script that is itself the test has passed only if it says so with its exit status too.
	if whole := (testKey{}); u.pkg.Failed && u.tests[whole].Status == language.Passed {
		delete(u.tests, whole)
	}
}

// leaveOutCulprits adds what ended the process, and the files that need no second run. It reports whether any is left that does.
func (p *process) leaveOutCulprits(except choice) bool {
	hasCulprit, hasRest := false, !p.ended && p.asked.File == ""
	for key, u := range p.units {
		switch {
		case len(u.running) > 0 && u.pkg.Fault == "":
			hasCulprit, hasRest = true, true
			except[key.File] = append(except[key.File], slices.DeleteFunc(slices.Clone(u.running), func(title string) bool { return title == "" })...)
		case u.pkg.Fault != "":
			hasCulprit = hasCulprit || len(u.running) > 0
			except[key.File] = append(except[key.File], "")
		case u.isDone:
			except[key.File] = append(except[key.File], "")
		case len(u.failures()) > 0 && p.asked.File != "":
			hasCulprit, hasRest = true, true
			except[key.File] = append(except[key.File], u.failures()...)
		}
	}
	return hasCulprit && hasRest
}
