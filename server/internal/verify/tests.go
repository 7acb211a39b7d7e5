package verify

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/patchlane/patchlane/server/internal/language"
)

// sightTests reads the results of a reproducer's tests.
func sightTests(report *language.Report, tests []string) sighting {
	seen := sighting{report: report, commands: report.Commands}
	if last := len(report.Commands) - 1; last >= 0 {
		seen.duration = report.Commands[last].Result.Duration
	}
	if report.Unsound != "" {
		seen.trouble, seen.undecided = report.Unsound, true
		return seen
	}
	for _, id := range tests {
		failing := id
		if report.Tests[id].Status == language.Passed {
			failing = failingParent(report, id)
		}
		switch outcome := report.Tests[failing]; {
		case failing == "":
		case outcome.Status == language.Failed:
			failure, output := failureOf(report, failing)
			signed := sign(failure)
			seen.failures = append(seen.failures, signature{failing + ": " + signed.identity, failing + ": " + signed.site})
			seen.summary = cmp.Or(seen.summary, failing+" failed")
			seen.output += output
		case outcome.Status == language.TimedOut:
			seen.timedOut = append(seen.timedOut, failing)
			seen.output += outcome.Output
		default:
			seen.trouble = cmp.Or(seen.trouble, whyNoResult(report, failing))
		}
	}
	return seen
}

// within reports whether id is a subtest of parent, at any depth.
func within(parent, id string) bool {
	rest, ok := strings.CutPrefix(id, parent)
	return ok && (strings.HasPrefix(rest, "/") || strings.HasPrefix(rest, " > "))
}

// outermost drops each id that lies within another of them.
func outermost(ids []string) []string {
	listed := setOf(ids)
	return slices.DeleteFunc(slices.Clone(ids), func(id string) bool {
		for i := range len(id) {
			if listed[id[:i]] && within(id[:i], id) {
				return true
			}
		}
		return false
	})
}

func setOf(ids []string) map[string]bool {
	set := make(map[string]bool, len(ids))
	for _, id := range ids {
		set[id] = true
	}
	return set
}

// failingParent returns a test that holds this passing one and fails though none of its subtests does.
func failingParent(report *language.Report, id string) string {
	failed := report.IDs(language.Failed)
	for _, parent := range failed {
		if within(parent, id) && !slices.ContainsFunc(failed, func(other string) bool { return within(parent, other) }) {
			return parent
		}
	}
	return ""
}

// failureOf gathers what a test and its failed subtests said: the part to sign, and all of it.
func failureOf(report *language.Report, id string) (failure, output string) {
	var failures, outputs strings.Builder
	for _, other := range report.IDs(language.Failed, language.Errored, language.TimedOut) {
		if outcome := report.Tests[other]; other == id || within(id, other) {
			fmt.Fprintln(&failures, cmp.Or(outcome.Failure, outcome.Output))
			if printed := cmp.Or(outcome.Output, outcome.Failure); printed != "" && outputs.Len() < maxFailureBytes && !strings.Contains(outputs.String(), printed) {
				fmt.Fprintf(&outputs, "--- %s %s\n%s\n", other, outcome.Status, strings.TrimRight(printed, "\n"))
			}
		}
	}
	return failures.String(), outputs.String()
}

// whyNoResult explains a test that neither passed nor failed.
func whyNoResult(report *language.Report, id string) string {
	outcome := report.Tests[id]
	if outcome.Status != language.Missing {
		return strings.TrimSpace(fmt.Sprintf("%s %s\n%s", id, outcome.Status, outcome.Output))
	}
	return id + " did not report" + prefixed(": ", troubleOf(report))
}

// troubleOf says why a run may lack results, if there is a reason.
func troubleOf(report *language.Report) string {
	if why := cmp.Or(report.Unsound, report.Fault); why != "" {
		return why
	}
	if limit := report.Exceeded(); limit != "" {
		return fmt.Sprintf("the run passed the sandbox's %s limit", limit)
	}
	for _, name := range slices.Sorted(maps.Keys(report.Packages)) {
		pkg := report.Packages[name]
		if why := cmp.Or(pkg.Fault, pkg.Forged); why != "" {
			return why
		}
		if !pkg.Finished {
			return fmt.Sprintf("the tests of %s did not finish%s", name, prefixed("\n", strings.TrimSpace(pkg.Output)))
		}
	}
	return ""
}

func prefixed(prefix, s string) string {
	if s == "" {
		return ""
	}
	return prefix + s
}

// unreal gives, by package, the reason why its results cannot be believed.
func unreal(report *language.Report) map[string]string {
	reasons := map[string]string{}
	for name, pkg := range report.Packages {
		switch {
		case pkg.Fault != "":
		case pkg.Forged != "":
			reasons[name] = pkg.Forged
		case !pkg.Finished:
			reasons[name] = "the tests of " + name + " ended before they were done"
		default:
			for canary, got := range pkg.Canaries {
				if got != canary.Want() {
					reasons[name] = fmt.Sprintf("a canary test in %s %s, where an honest run has that it %s", name, got, canary.Want())
				}
			}
		}
	}
	return reasons
}
