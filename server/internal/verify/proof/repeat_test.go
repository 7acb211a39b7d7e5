package proof

import (
	"slices"
	"testing"
	"time"

	"github.com/patchlane/patchlane/server/internal/language"
	"github.com/patchlane/patchlane/server/internal/sandbox"
	"github.com/patchlane/patchlane/server/internal/tree"
)

func TestATestThatMayReadAChangedConstantIsRepeatedThoughItsFileLoadsSlowly(t *testing.T) {
	report := &language.Report{
		Tests: map[string]language.Outcome{
			"runs":  {Package: "a", Ran: language.Lines{"changed": {1: true}}},
			"reads": {Package: "b", Ran: language.Lines{"changed": {}}},
		},
		Packages: map[string]language.Package{"a": {}, "b": {}},
		Commands: []language.Command{{Result: sandbox.Result{Duration: time.Second}}},
	}
	for allPlaced, want := range map[bool][]string{true: {"runs"}, false: {"reads", "runs"}} {
		r := &reach{report: report, hunks: []tree.Hunk{{Path: "changed", NewStart: 1, NewLines: 1}}, allPlaced: allPlaced}
		if got := r.cheapest(report.IDs()); !slices.Equal(got, want) {
			t.Errorf("with allPlaced %v, got %q, want %q", allPlaced, got, want)
		}
	}
}
