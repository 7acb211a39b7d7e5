package verify

import (
	"cmp"
	"context"
	"errors"

	"github.com/patchlane/patchlane/internal/text"
	"github.com/patchlane/patchlane/server/internal/language"
	"github.com/patchlane/patchlane/server/internal/target"
	"github.com/patchlane/patchlane/server/internal/verify/internal/measure"
)

// SuiteSummary is what a target's tests do with no patch.
type SuiteSummary struct {
	Runner  string `json:"runner"`
	Passed  int    `json:"passed"`
	Failed  int    `json:"failed"`
	Skipped int    `json:"skipped"`
	// Troubles says why the first few tests failed, and why others gave no result.
	Troubles []string `json:"troubles,omitempty"`
}

// TrySuite runs a lab's tests once. It is an error if none reports.
func TrySuite(ctx context.Context, lab *target.Lab) (SuiteSummary, error) {
	const shown = 5
	pool := &measure.Pool{Lab: lab}
	defer pool.Close()
	build, err := pool.OpenTests(ctx, "trial", language.Plan{Files: lab.Base})
	if err != nil {
		return SuiteSummary{}, err
	}
	report, err := build.RunTests(ctx, language.Selection{}, measure.MayHang, measure.Discard)
	if err != nil {
		return SuiteSummary{}, err
	}
	cause := func(failure string) string { return cmp.Or(lab.Difference(failure), text.Ends(failure, 300)) }
	trouble := measure.TroubleOf(report)
	if len(report.Tests) == 0 {
		return SuiteSummary{}, errors.New(cmp.Or(cause(trouble), "the "+lab.Config.Runner+" runner found no tests"))
	}
	failing := measure.Innermost(report.IDs(measure.Failing...))
	summary := SuiteSummary{Runner: lab.Config.Runner, Passed: len(report.IDs(language.Passed)), Failed: len(failing), Skipped: len(report.IDs(language.Skipped))}
	if trouble != "" {
		summary.Troubles = []string{cause(trouble)}
	}
	for _, id := range failing[:min(len(failing), shown)] {
		failure, _ := measure.FailureOf(report, id)
		summary.Troubles = append(summary.Troubles, measure.Ending(report, id)+measure.Prefixed(": ", cause(failure)))
	}
	return summary, nil
}
