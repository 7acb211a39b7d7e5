package reproducer

import (
	"cmp"
	"regexp"
	"strings"

	"github.com/patchlane/patchlane/internal/wording"
	"github.com/patchlane/patchlane/server/internal/language"
	"github.com/patchlane/patchlane/server/internal/sandbox"
	"github.com/patchlane/patchlane/server/internal/verify/internal/measure"
)

// ofTests gathers the results of the reproducer's tests.
func (b *Built) ofTests(report *language.Report) Run {
	run := Run{Report: report, BuildFailed: report.Fault != "", commands: report.Commands}
	if last := len(report.Commands) - 1; last >= 0 {
		run.Duration = report.Commands[last].Result.Duration
	}
	if report.Unsound != "" {
		run.trouble, run.Undecided = report.Unsound, true
		return run
	}
	var shown strings.Builder
	for _, id := range b.bug.Tests {
		if report.Tests[id].Status == language.Passed {
			id = failingParent(report, id)
		}
		if id == "" {
			continue
		}
		failure, output := measure.FailureOf(report, id)
		switch status := report.Tests[id].Status; {
		case status == language.TimedOut || status != language.Skipped && b.ranAway(report.Exceeded(), failure):
			run.Unfinished = append(run.Unfinished, id)
			shown.WriteString(report.Tests[id].Output)
		case status == language.Failed:
			run.failures = append(run.failures, signTest(id, failure))
			run.Summary = cmp.Or(run.Summary, wording.Test(id)+" failed")
			shown.WriteString(output)
		case run.trouble == "":
			run.trouble = measure.WhyNoResult(report, id)
		}
		run.RacedTheClock = run.RacedTheClock || b.RacesTheClock(report, id)
	}
	run.Output = shown.String()
	return run
}

// outOfMemory matches what runtimes say as they give up, such as "JavaScript heap out of memory".
var outOfMemory = regexp.MustCompile(`(?i)out of memory|MemoryError|cannot allocate memory|memory allocation of \d+ bytes failed|std::bad_alloc|Invalid (array|string) length`)

// ranAway reports whether a declared hang showed as an endless loop that filled something up before its time was over.
func (b *Built) ranAway(exceeded sandbox.Limit, failure string) bool {
	return b.bug.GetHang() && (exceeded != "" && exceeded != sandbox.LimitTime || outOfMemory.MatchString(failure))
}

// failingParent returns a test that holds this passing one and fails though none of its subtests does.
func failingParent(report *language.Report, id string) string {
	for _, parent := range measure.Parents(id) {
		if report.Tests[parent].Status == language.Failed && len(measure.FailingWithin(report, parent)) == 0 {
			return parent
		}
	}
	return ""
}

// FailsAlike reports whether a test ended in the same way in two runs.
func FailsAlike(one, other *language.Report, id string) bool {
	first, _ := measure.FailureOf(one, id)
	second, _ := measure.FailureOf(other, id)
	return one.Tests[id].Status == other.Tests[id].Status && sign(first).identity == sign(second).identity
}
