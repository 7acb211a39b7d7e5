package target_test

import (
	"bytes"
	"context"
	"encoding/json"
	"testing"

	"github.com/patchlane/patchlane/server/internal/sandbox"
	"github.com/patchlane/patchlane/server/internal/target"
	"github.com/patchlane/patchlane/server/internal/target/targettest"
)

// onlineSteps records all that the steps with the network are given.
type onlineSteps struct {
	sandbox.Provider
	given bytes.Buffer
}

func (o *onlineSteps) Prepare(_ context.Context, recipe sandbox.Recipe, _ func(string)) (sandbox.Snapshot, error) {
	if !recipe.Registries {
		return sandbox.Snapshot{}, nil
	}
	if err := json.NewEncoder(&o.given).Encode(recipe.Steps); err != nil {
		return sandbox.Snapshot{}, err
	}
	return sandbox.Snapshot{}, recipe.Inputs.WriteTar(&o.given)
}

func TestAReproducersFilesReachNoStepWithTheNetwork(t *testing.T) {
	for name, project := range map[string]struct{ base, reproducer string }{
		"go":     {"-- go.mod --\nmodule m\nrequire example.com/declared v1.0.0\n-- m.go --\npackage m\n", "-- m_test.go --\npackage m\nimport _ \"example.com/stranger\"\n"},
		"pytest": {"-- patchlane.yaml --\nrunner: pytest\n-- requirements.txt --\ndeclared\n", "-- tests/requirements.txt --\nstranger\n"},
		"node":   {"-- patchlane.yaml --\nrunner: node\n-- package.json --\n{\"devDependencies\": {\"declared\": \"1\"}}\n", "-- test/.npmrc --\nregistry=stranger\n"},
		"custom": {"-- patchlane.yaml --\nprepare: make declared\ntest: {command: make test, format: tap}\n", "-- tests/rules.mk --\nstranger\n"},
	} {
		t.Run(name, func(t *testing.T) {
			pinned, err := target.New(targettest.Tree(t, project.base), nil)
			if err != nil {
				t.Fatal(err)
			}
			steps := &onlineSteps{}
			if _, err := target.Prepare(t.Context(), steps, pinned.WithBase(targettest.Tree(t, project.base+project.reproducer)), nil); err != nil {
				t.Fatal(err)
			}
			if given := steps.given.Bytes(); bytes.Contains(given, []byte("stranger")) || !bytes.Contains(given, []byte("declared")) {
				t.Errorf("the steps were given %s", bytes.ReplaceAll(given, []byte{0}, nil))
			}
		})
	}
}
