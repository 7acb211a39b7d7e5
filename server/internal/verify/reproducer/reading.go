package reproducer

import (
	"cmp"
	"slices"
	"strings"
	"time"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/internal/text"
	"github.com/patchlane/patchlane/internal/wording"
	"github.com/patchlane/patchlane/server/internal/language"
	"github.com/patchlane/patchlane/server/internal/verify/internal/measure"
)

// The readings.
const (
	Red          = pb.Reading_READING_RED
	Green        = pb.Reading_READING_GREEN
	DifferentBug = pb.Reading_READING_DIFFERENT_BUG
	HarnessFault = pb.Reading_READING_HARNESS_FAULT
)

// Run is what one run showed, whatever the kind of reproducer.
type Run struct {
	Reading pb.Reading
	// Summary says in a few words what failed, and Output shows it.
	Summary, Output string
	// Undecided marks trouble that a right fix could cause too.
	Undecided bool
	// BuildFailed marks a run of a tree of which some part did not build.
	BuildFailed bool
	// RacedTheClock marks a failure that may be a deadline which the reproducer sets itself.
	RacedTheClock bool
	// Unfinished names what was still running when a limit stopped it.
	Unfinished []string
	Duration   time.Duration
	// Report is nil but for tests.
	Report *language.Report

	// failures holds a signature for each way in which it failed.
	failures []signature
	// trouble says why there is no result.
	trouble  string
	commands []language.Command
}

// read is the one place where a run gets its reading.
func (b *Built) read(run Run, frozen *pb.Reproduction) Run {
	if len(run.Unfinished) > 0 {
		run.Summary = wording.Test(run.Unfinished[0]) + " ran out of time"
		if b.bug.GetHang() {
			for _, what := range run.Unfinished {
				run.failures = append(run.failures, signature{identity: what + ": hangs", site: what + ": hangs"})
			}
		} else if len(run.failures) == 0 {
			run.trouble = run.Summary
		}
	}
	switch {
	case len(run.failures) > 0 && b.Lab.NeedsNetwork(run.Output):
		run.Reading, run.Summary, run.Undecided = HarnessFault, "it fails for want of a network, which no sandbox has", true
	case len(run.failures) > 0 && (frozen == nil || isFrozen(run.failures, frozen)):
		run.Reading = Red
	case len(run.failures) > 0:
		run.Reading = DifferentBug
	case run.trouble != "":
		run.Reading, run.Summary, run.Output = HarnessFault, text.Ends(run.trouble, 300), cmp.Or(run.Output, run.trouble)
	default:
		run.Reading = Green
	}
	return run
}

// isFrozen reports whether each failure is one that the reproduction saw.
func isFrozen(failures []signature, frozen *pb.Reproduction) bool {
	known := measure.SetOf(strings.Split(frozen.GetIdentity(), "\n"))
	return !slices.ContainsFunc(failures, func(failure signature) bool {
		return !known[failure.identity] && !known[failure.site] && !known[failure.loosest()]
	})
}

// spelled writes one part of each of a run's failures, on a line of its own.
func (r Run) spelled(part func(signature) string) string {
	var lines []string
	for _, failure := range r.failures {
		lines = append(lines, part(failure))
	}
	return strings.Join(lines, "\n")
}
