// Package stagetest runs a fixture's tests in a real sandbox, for the runners' own tests.
package stagetest

import (
	"fmt"
	"strings"
	"testing"

	"github.com/patchlane/patchlane/server/internal/language"
	"github.com/patchlane/patchlane/server/internal/target"
	"github.com/patchlane/patchlane/server/internal/target/targettest"
	"github.com/patchlane/patchlane/server/internal/tree"
)

// Build prepares a txtar archive as a target, and builds its tests.
func Build(t *testing.T, archive string) language.Suite {
	t.Helper()
	lab := targettest.Lab(t, archive)
	return BuildOn(t, lab, lab.Base, language.Plan{})
}

// BuildOn builds a tree's tests in a lab.
func BuildOn(t *testing.T, lab *target.Lab, files *tree.Tree, plan language.Plan) language.Suite {
	t.Helper()
	workspace, err := lab.Open(t.Context(), "test", files)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = workspace.Close() })
	suite, err := workspace.Build(t.Context(), plan)
	if err != nil {
		t.Fatal(err)
	}
	return suite
}

// Expect runs a selection, and checks how each test ended: "a passed", "b failed".
func Expect(t *testing.T, suite language.Suite, selection language.Selection, want ...string) *language.Report {
	t.Helper()
	report, err := suite.Run(t.Context(), selection)
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, id := range report.IDs() {
		got = append(got, fmt.Sprint(id, " ", report.Tests[id].Status))
	}
	if strings.Join(got, "\n") != strings.Join(want, "\n") {
		t.Fatalf("got %q, want %q\n%s\n%+v\n%+v", got, want, report.Fault, report.Tests, report.Packages)
	}
	return report
}
