package suite

import (
	"context"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/patchlane/patchlane/internal/text"
	"github.com/patchlane/patchlane/server/internal/language"
	"github.com/patchlane/patchlane/server/internal/language/internal/stage"
	"github.com/patchlane/patchlane/server/internal/language/javascript/project"
	"github.com/patchlane/patchlane/server/internal/language/report"
	"github.com/patchlane/patchlane/server/internal/sandbox"
)

// aboutTheFile matches the points in which AVA reports what no test accounts for.
var aboutTheFile = regexp.MustCompile(`^(Uncaught exception in|Unhandled rejection in|No tests found in|Internal error|Exiting due to|Exited because|Couldn.t find any|\S+ exited (with|due to))`)

// runForTAP runs one file under AVA or tap, and reads what that prints.
func (s *Suite) runForTAP(ctx context.Context, job project.Job, asked request, all *results, timeout time.Duration) error {
	result, err := s.Exec(ctx, sandbox.Command{Args: []string{"sh", "-c", s.script(job, asked.File)}, Timeout: timeout})
	if err != nil {
		return err
	}
	u := newUnit()
	read, unreadable := report.TAP(result.Stdout)
	u.pkg.Finished = unreadable == nil && read.Unfinished == "" && result.Exceeded == ""
	u.pkg.Output = text.Clip(slices.Concat(result.Stderr, result.Stdout), stage.MaxOutput)
	failsAsWhole := false
	for index, test := range read.Tests {
		title, isTest := test.Name, !aboutTheFile.MatchString(test.Name)
		if job.Framework == project.Tap {
			// The file is the outermost test.
			_, title, isTest = strings.Cut(test.Name, report.Separator)
		}
		if isTest {
			test.Output, test.Failure = text.Clip(test.Output, stage.MaxOutput), text.Clip(test.Failure, stage.MaxOutput)
			u.record(testKey{index, title}, test.Outcome)
		}
		failsAsWhole = failsAsWhole || !isTest && test.Status == language.Failed
	}
	// AVA gives the exception that kept a file from loading a point of its own.
	if failsAsWhole && job.Framework == project.AVA && len(u.failures()) == len(u.tests) {
		clear(u.tests)
	}
	u.pkg.Failed = failsAsWhole && len(u.failures()) == 0
	if len(u.tests) == 0 && (u.pkg.Failed || !u.pkg.Finished) {
		u.pkg.Fault = earlyEnd(job, result)
	}
	all.add(unitSet{{File: asked.File}: u})
	return nil
}
