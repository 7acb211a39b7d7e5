// Package sandboxtest is the conformance suite that every sandbox back end must pass. Its checks
// reach only for files, listeners and processes that they set up themselves.
package sandboxtest

import (
	"os"
	"slices"
	"testing"

	"github.com/patchlane/patchlane/server/internal/sandbox"
)

// Backend is what the suite tests.
type Backend struct {
	// Open returns a provider. Given one setting, all processes must get the same sandboxes.
	Open    func(setting string) (sandbox.Provider, error)
	Setting string
	// Exempt maps the checks that do not apply to the reason why.
	Exempt map[string]string
}

type check struct {
	name string
	run  func(*trial)
}

func checks() []check {
	return slices.Concat(commandChecks, fileChecks, isolationChecks, limitChecks, lifeChecks, snapshotChecks)
}

// The variable that the suite plants in its own process.
const (
	plantedVariable = "PATCHLANE_PLANTED"
	plantedValue    = "a-secret-of-the-host"
)

// Main must be called first in TestMain, with the function that Backend.Open will be: the suite
// starts the test binary again, to have an owner of sandboxes that it can kill.
func Main(open func(setting string) (sandbox.Provider, error)) {
	_ = os.Setenv(plantedVariable, plantedValue)
	if setting, ok := os.LookupEnv(victimSetting); ok {
		beVictim(open, setting)
	}
}

// Run runs every check, in parallel.
func Run(t *testing.T, backend Backend) {
	provider, err := backend.Open(backend.Setting)
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range checks() {
		if reason, exempt := backend.Exempt[c.name]; exempt {
			t.Logf("%s does not apply: %s", c.name, reason)
			continue
		}
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			c.run(&trial{TB: t, provider: provider, setting: backend.Setting})
		})
	}
}
