package install_test

import (
	"bytes"
	"context"
	"fmt"
	"testing"

	"github.com/patchlane/patchlane/server/internal/sandbox"
	"github.com/patchlane/patchlane/server/internal/target"
	"github.com/patchlane/patchlane/server/internal/target/targettest"
)

// downloads keeps the last recipe that has the network.
type downloads struct {
	sandbox.Provider
	last sandbox.Recipe
}

func (d *downloads) Prepare(_ context.Context, recipe sandbox.Recipe, _ func(string)) (sandbox.Snapshot, error) {
	if recipe.Registries {
		d.last = recipe
	}
	return sandbox.Snapshot{}, nil
}

func TestOnlyFetchingThatTheRepositoryCannotSteerGetsPasswords(t *testing.T) {
	const (
		node   = "-- package.json --\n{\"dependencies\": {\"a\": \"1\"}}\n-- a.test.js --\nrequire('node:test')\n"
		golang = "-- go.mod --\nmodule m\nrequire example.com/a v1.0.0\n-- m.go --\npackage m\n"
		python = "-- requirements.txt --\na\n-- test_a.py --\ndef test_a(): pass\n"
		yaml   = "-- patchlane.yaml --\n"
	)
	for project, want := range map[string]bool{
		golang: true,
		golang + yaml + "env: {CGO_ENABLED: '0'}":  true,
		golang + yaml + "env: {CGO_CFLAGS: -B.}":   false,
		golang + yaml + "prepare: go mod download": false,
		python:                                  true,
		python + yaml + "install_scripts: true": false,
		node:                                    true,
		node + "-- .npmrc --\nsave-exact=true\n@a:registry=https://a.invalid\n//a.invalid/:_authToken=${TOKEN}": true,
		node + "-- .npmrc --\nregistry=https://a.invalid/${TOKEN}":                                              false,
		node + "-- .npmrc --\nhttps-proxy=http://a.invalid":                                                     false,
		node + "-- .npmrc --\ngit=./mine":                                                                       false,
		node + "-- a/package.json --\n{\"dependencies\": {\"b\": \"someone/b\"}}":                               false,
		node + yaml + "env: {NODE_OPTIONS: --require=./TOKEN.js}":                                               true,
		node + yaml + "env: {npm_config_proxy: 'http://a.invalid'}":                                             false,
		node + yaml + "install_scripts: true":                                                                   false,
		node + yaml + "prepare: npm ci":                                                                         false,
	} {
		subject, err := target.New(targettest.Tree(t, project), nil)
		if err != nil {
			t.Fatal(err)
		}
		steps := &downloads{}
		if _, err := target.Prepare(t.Context(), steps, subject, nil); err != nil || !steps.last.Registries || steps.last.FetchOnly != want {
			t.Fatalf("%s\nwant FetchOnly %t, got %v, %+v", project, want, err, steps.last)
		}
		var given bytes.Buffer
		for _, step := range steps.last.Steps {
			fmt.Fprintln(&given, step.Env)
		}
		if err := steps.last.Inputs.WriteTar(&given); err != nil || want && bytes.Contains(bytes.ReplaceAll(given.Bytes(), []byte("env: {NODE_OPTIONS: --require=./TOKEN"), nil), []byte("TOKEN")) {
			t.Errorf("%s\nthe project's own setting reaches the step: %v", project, err)
		}
	}
}
