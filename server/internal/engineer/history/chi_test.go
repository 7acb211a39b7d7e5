//go:build long

package history_test

import (
	"os"
	"testing"

	"github.com/patchlane/patchlane/server/internal/engineer/engineertest"
)

// TestARealRegression needs a clone of github.com/go-chi/chi at PATCHLANE_CHI_CLONE. Of the commit
// that fixed the bug, history is given the test alone.
func TestARealRegression(t *testing.T) {
	clone := os.Getenv("PATCHLANE_CHI_CLONE")
	if clone == "" {
		t.Fatal("set PATCHLANE_CHI_CLONE")
	}
	const fix = "f4ab9b1f050bdcf14bd096399e8bd57363406514"
	repo := engineertest.NewRepository(t)
	repo.Git("clone", "-q", "--shared", clone, "chi")
	repo.Dir += "/chi"
	repo.Git("checkout", "-q", fix+"^")
	repo.Git("checkout", fix, "--", "context_test.go")
	reverts(t, newTask(t, repo.Dir, named("TestRoutePattern")),
		"3e5747d1f803ed5fd2324c24fb4e2c767241e8a0", "context.go: return replaceWildcards(routePattern)")
}
