package proof

import (
	"slices"
	"testing"

	"github.com/patchlane/patchlane/server/internal/language"
	"github.com/patchlane/patchlane/server/internal/verify/internal/measure"
)

func TestAPackageIsUnrunHoweverItsRunnerSaysSo(t *testing.T) {
	report := &language.Report{Packages: map[string]language.Package{
		"broken, and its framework went on": {Fault: "no", Finished: true}, "left early": {}, "whole": {Finished: true},
	}}
	v := &visibleRuns{run: &suiteRun{before: &measure.Baseline{Observed: measure.Observed{Report: report}}, after: report}}
	if got := v.unrun(); !slices.Equal(got, []string{"broken, and its framework went on", "left early"}) {
		t.Errorf("got %q", got)
	}
}
