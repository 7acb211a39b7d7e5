package evidence

import (
	"context"
	"testing"

	"github.com/patchlane/patchlane/server/internal/sandbox"
	"github.com/patchlane/patchlane/server/internal/sandbox/bwraptest"
)

// The tests that run a bundle again need the pipeline, which imports this package.
var (
	ClampIncident, Judged, BundleOf = clampIncident, judged, bundleOf
	FilesOf, Holders, SHA256Hex     = filesOf, holders, sha256Hex
)

const ReproducerTest = reproducerTest

// Offline is a real provider on a machine that no registry can be reached from.
func Offline(t *testing.T) sandbox.Provider {
	provider := bwraptest.Provider(t)
	return preparing{provider, func(ctx context.Context, recipe sandbox.Recipe, progress func(string)) (sandbox.Snapshot, error) {
		if recipe.Registries {
			t.Errorf("the %s snapshot asked for the network", recipe.Name)
		}
		return provider.Prepare(ctx, recipe, progress)
	}}
}
