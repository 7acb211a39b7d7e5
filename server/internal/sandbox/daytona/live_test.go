//go:build live

package daytona

import (
	"maps"
	"os"
	"testing"

	"github.com/patchlane/patchlane/server/internal/sandbox/sandboxtest"
)

// TestLive runs the suite on Daytona itself, at the account's cost. Use -parallel 1 on a small quota.
func TestLive(t *testing.T) {
	if os.Getenv("PATCHLANE_LIVE_DAYTONA_KEY") == "" {
		t.Fatal("set PATCHLANE_LIVE_DAYTONA_KEY")
	}
	remote := maps.Clone(exempt)
	remote["OnlyRegistryStepsHaveANetwork"] = "Daytona cannot reach this machine's loopback"
	sandboxtest.Run(t, sandboxtest.Backend{Open: open, Setting: "live " + t.TempDir(), Exempt: remote})
}
