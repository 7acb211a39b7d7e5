package measure

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/patchlane/patchlane/internal/text"
	"github.com/patchlane/patchlane/internal/wording"
	"github.com/patchlane/patchlane/server/internal/language"
	"github.com/patchlane/patchlane/server/internal/target/config"
)

const (
	// MaxFailureBytes bounds the text that is gathered of one failure.
	MaxFailureBytes = 64 << 10
	// MaxShownBytes bounds the output that is shown beside a result.
	MaxShownBytes = 8 << 10
)

// Failing lists the ways in which a test that ran can fail to pass.
var Failing = []language.Status{language.Failed, language.Errored, language.TimedOut}

// FailingWithin lists a test's subtests that failed, at any depth.
func FailingWithin(report *language.Report, id string) (ids []string) {
	for _, separator := range separators(id) {
		ids = append(ids, report.FailingFrom(id+separator)...)
	}
	return ids
}

// FailureOf gathers what a test and its failed subtests said: the part that identifies the failure, and all of it.
func FailureOf(report *language.Report, id string) (failure, output string) {
	var failures, outputs strings.Builder
	for _, other := range append([]string{id}, FailingWithin(report, id)...) {
		outcome := report.Tests[other]
		if !slices.Contains(Failing, outcome.Status) {
			continue
		}
		fmt.Fprintln(&failures, cmp.Or(outcome.Failure, outcome.Output))
		printed := cmp.Or(outcome.Output, outcome.Failure)
		if printed != "" && outputs.Len() < MaxFailureBytes && !strings.Contains(outputs.String(), printed) {
			fmt.Fprintf(&outputs, "--- %s %s\n%s\n", wording.Test(other), outcome.Status, strings.TrimRight(printed, "\n"))
		}
	}
	return failures.String(), outputs.String()
}

// Ending says how a test ended, and names the limit if one stopped the run: "TestRefund was skipped".
func Ending(report *language.Report, id string) string {
	status := report.Tests[id].Status
	ending := fmt.Sprintf("%s %s", wording.Test(id), status)
	if limit := report.Exceeded(); limit != "" && (status == language.Missing || status == language.Errored) {
		return fmt.Sprintf("%s, since the run passed the sandbox's %s limit", ending, limit)
	}
	return ending
}

// WhyNoResult explains a test that neither passed nor failed.
func WhyNoResult(report *language.Report, id string) string {
	if outcome := report.Tests[id]; outcome.Status != language.Missing {
		return strings.TrimSpace(Ending(report, id) + "\n" + outcome.Output)
	}
	return wording.Test(id) + " did not report" + Prefixed(": ", TroubleOf(report))
}

// TroubleOf says why a run may lack results, if there is a reason.
func TroubleOf(report *language.Report) string {
	if report.Unsound != "" {
		return report.Unsound
	}
	if limit := report.Exceeded(); limit != "" {
		return fmt.Sprintf("the run passed the sandbox's %s limit%s", limit, Prefixed(" in ", Listed(Innermost(report.IDs(language.Errored, language.TimedOut)))))
	}
	if report.Fault != "" {
		return report.Fault
	}
	for _, name := range slices.Sorted(maps.Keys(report.Packages)) {
		pkg := report.Packages[name]
		if why := cmp.Or(pkg.Fault, pkg.Forged); why != "" {
			return why
		}
		if !pkg.Finished {
			return fmt.Sprintf("the tests of %s did not finish%s", name, Prefixed("\n", strings.TrimSpace(pkg.Output)))
		}
	}
	return ""
}

// Longest is the time of a report's slowest command.
func Longest(report *language.Report) time.Duration {
	var most time.Duration
	for _, command := range report.Commands {
		most = max(most, command.Result.Duration)
	}
	return most
}

var (
	// lateness matches a failure such as "context deadline exceeded" or "took 312ms, want under 200ms".
	lateness = regexp.MustCompile(`(?i)timed?[ _-]?out|deadline|too (slow|long)|\btook\b|\belapsed\b|\bin time\b`)
	// clockWords matches how a test's source speaks of time, in any language.
	clockWords = regexp.MustCompile(`(?i)timeout|deadline|elapsed|monotonic`)
)

// RacesTheClock reports whether a test's failure may come from a deadline of its own, which load can make it miss.
func (b *Build) RacesTheClock(report *language.Report, id string) bool {
	// No deadline is shorter than this, so a test that failed sooner missed none.
	const quick = 5 * time.Millisecond
	outcome := report.Tests[id]
	if outcome.Status != language.Failed && outcome.Status != language.Errored || outcome.Duration > 0 && outcome.Duration < quick {
		return false
	}
	failure, _ := FailureOf(report, id)
	return SaysLate(failure) || b.UsesClock(outcome.File)
}

// UsesClock reports whether a file of tests looks at the time.
func (b *Build) UsesClock(name string) bool {
	uses, known := b.clockUsers.Load(name)
	if !known {
		file, _ := b.Plan.Files.File(name)
		calls := config.ConventionsOf(name).ClockCalls
		uses = clockWords.Match(file.Data) || calls != nil && calls.Match(file.Data)
		b.clockUsers.Store(name, uses)
	}
	return uses == true
}

// SaysLate reports whether a failure's text speaks of a deadline.
func SaysLate(failure string) bool { return lateness.MatchString(failure) }

// Gist is both ends of a failure, on one line.
func Gist(failure string) string { return text.Ends(failure, 160) }

// Prefixed puts a prefix before text that is not empty.
func Prefixed(prefix, s string) string {
	if s == "" {
		return ""
	}
	return prefix + s
}
