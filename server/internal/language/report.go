package language

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/patchlane/patchlane/server/internal/sandbox"
)

// Status is how a test ended. Later ones are worse.
type Status int

// The ways a test can end. The zero Status means that it did not report.
const (
	Missing Status = iota
	// Passed includes a lenient unexpected pass.
	Passed
	// Skipped includes an expected failure and a to-do.
	Skipped
	// Failed means that the test's body ran and failed, by assertion, exception or panic.
	Failed
	// Errored means that its set-up failed, or that its process ended under it without a word.
	Errored
	// TimedOut means that it was still running at the time limit.
	TimedOut
)

func (s Status) String() string {
	return [...]string{"did not report", "passed", "was skipped", "failed", "did not finish", "timed out"}[s]
}

// Outcome is one test's result.
type Outcome struct {
	Status Status
	// Package is its key in Report.Packages.
	Package string
	// File is the tree's file that defines it, where known.
	File string
	// Output is what it printed, for a person. It need not be valid UTF-8.
	Output string
	// Failure is the part of Output that says what went wrong, such as an exception's type and
	// message. Failure identity is derived from it, or from Output if it is empty.
	Failure string
	// Duration is how long it ran, or zero where that is not known.
	Duration time.Duration
	// Ran holds the lines that it ran or, where a runner cannot tell tests apart, that its process
	// ran. Each of Plan.Cover's files that the process loaded has an entry, even an empty one. Ran is
	// nil where that is not known, as when the test may have started another program.
	Ran Lines
}

// Lines says of executable lines, by file and number, whether they ran.
type Lines map[string]map[int]bool

// Package is the result of a group of tests that share a process: a Go package, a test file, or
// the whole run where a runner knows no smaller group.
type Package struct {
	// Finished means that the framework reported its own orderly end, whatever the tests did.
	Finished bool
	// Failed means that it failed in a way that no test accounts for, as by a non-zero exit
	// status after every test passed.
	Failed bool
	// Fault says why it could not be built or loaded.
	Fault string
	// Forged says why its results contradict each other, as with a failure that exits 0.
	Forged string
	// Canaries holds each planted canary's result, Missing included. It is empty where none
	// was selected or could be planted. Canaries never appear in Report.Tests.
	Canaries map[Canary]Status
	// Output is what was printed outside any test.
	Output string
}

// Report is what one run showed.
type Report struct {
	// Tests is keyed by id. An id is opaque, valid UTF-8, and the same from one run to the next.
	Tests    map[string]Outcome
	Packages map[string]Package
	// Fault says why the tree gave no results, or only some: a build error, an unreadable report.
	Fault string
	// Unsound says why the results say nothing about this tree, as when the tests imported an
	// installed copy of it.
	Unsound string
	// Coverage says of each executable line of Plan.Cover's files whether it ran. It may be nil.
	Coverage Lines
	// Commands lists what was run, for the evidence. A Suite's first report includes its build.
	Commands []Command

	// namesakes holds every result that AddDistinct was given.
	namesakes map[string][]Outcome
	// failing holds the sorted ids of the tests that failed, once FailingFrom has been called.
	failing     []string
	listFailing sync.Once
}

// Command is a command that a runner ran, and how it ended.
type Command struct {
	Args   []string
	Result sandbox.Result
}

// NewReport returns an empty report.
func NewReport() *Report {
	return &Report{Tests: map[string]Outcome{}, Packages: map[string]Package{}}
}

// Add records a test's result. Where an id reports twice, the worse result wins.
func (r *Report) Add(id string, outcome Outcome) {
	if outcome.Status > r.Tests[id].Status {
		r.Tests[id] = outcome
	}
}

// AddDistinct records a test that may share its id with others. The id then stands for the worst of
// them, and each is "id [1]", "id [2]" and so on too, so that none can break or go missing behind another.
func (r *Report) AddDistinct(id string, outcome Outcome) {
	if r.namesakes == nil {
		r.namesakes = map[string][]Outcome{}
	}
	r.Add(id, outcome)
	r.namesakes[id] = append(r.namesakes[id], outcome)
	count := len(r.namesakes[id])
	if count == 2 {
		r.AddDistinct(NamesakeID(id, 1), r.namesakes[id][0])
	}
	if count >= 2 {
		r.AddDistinct(NamesakeID(id, count), outcome)
	}
}

// NamesakeID tells apart the tests that share an id, by their order from 1.
func NamesakeID(id string, number int) string { return fmt.Sprintf("%s [%d]", id, number) }

var namesakeNumber = regexp.MustCompile(`( \[\d+\])+$`)

// SharedID undoes NamesakeID.
func SharedID(id string) string {
	// Runners ask this of each pair of a name and a test, and few ids are a namesake's.
	if !strings.HasSuffix(id, "]") {
		return id
	}
	return namesakeNumber.ReplaceAllString(id, "")
}

// Cover adds to the report's coverage. A line ran if it did in any process.
func (r *Report) Cover(lines Lines) {
	for file, numbers := range lines {
		if r.Coverage == nil {
			r.Coverage = Lines{}
		}
		if r.Coverage[file] == nil {
			r.Coverage[file] = map[int]bool{}
		}
		for number, ran := range numbers {
			r.Coverage[file][number] = r.Coverage[file][number] || ran
		}
	}
}

// IDs returns the sorted ids of the tests that ended in one of these ways, or of all if none is given.
func (r *Report) IDs(statuses ...Status) []string {
	var ids []string
	for id, outcome := range r.Tests {
		if len(statuses) == 0 || slices.Contains(statuses, outcome.Status) {
			ids = append(ids, id)
		}
	}
	slices.Sort(ids)
	return ids
}

// FailingFrom returns the sorted ids that start with prefix, of the tests that failed, did not finish
// or timed out. It is cheap enough to call for each test. The report must be whole.
func (r *Report) FailingFrom(prefix string) []string {
	r.listFailing.Do(func() { r.failing = r.IDs(Failed, Errored, TimedOut) })
	first, _ := slices.BinarySearch(r.failing, prefix)
	end := first
	for end < len(r.failing) && strings.HasPrefix(r.failing[end], prefix) {
		end++
	}
	return r.failing[first:end:end]
}

// Exceeded returns the first limit that stopped a command, if one did.
func (r *Report) Exceeded() sandbox.Limit {
	for _, command := range r.Commands {
		if command.Result.Exceeded != "" {
			return command.Result.Exceeded
		}
	}
	return ""
}
