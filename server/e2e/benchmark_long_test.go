//go:build long

package e2e

import (
	"slices"
	"testing"

	"github.com/patchlane/patchlane/server/internal/scenario"
	"github.com/patchlane/patchlane/server/internal/scenario/survey"
)

// TestEveryCorrectFixIsVerified covers all variants, and a seeded sample of the allowed pairs and triples.
func TestEveryCorrectFixIsVerified(t *testing.T) {
	catalog, err := scenario.Builtin()
	Succeed(t, err)
	var names []string
	for i, wanted := range []int{len(catalog.Variants()), 6, 6} {
		allowed := slices.DeleteFunc(catalog.Combinations(), func(bugs scenario.Combination) bool {
			return len(bugs) != i+1 || catalog.Check(bugs.Scenario()) != nil
		})
		if len(allowed) < wanted {
			t.Fatalf("only %d scenarios of %d bugs are allowed", len(allowed), i+1)
		}
		for _, bugs := range survey.Sample(allowed, wanted, 5) {
			names = append(names, bugs.String())
		}
	}
	wantCorrectFixesVerified(t, names...)
}
