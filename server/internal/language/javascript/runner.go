// Package javascript is JavaScript and TypeScript. Package project reads how one is tested, install
// fetches its dependencies, and suite runs its tests through the scripts in harness.
package javascript

import (
	"context"

	"github.com/patchlane/patchlane/server/internal/language"
	"github.com/patchlane/patchlane/server/internal/language/internal/stage"
	"github.com/patchlane/patchlane/server/internal/language/javascript/install"
	"github.com/patchlane/patchlane/server/internal/language/javascript/project"
	"github.com/patchlane/patchlane/server/internal/language/javascript/suite"
	"github.com/patchlane/patchlane/server/internal/sandbox"
	"github.com/patchlane/patchlane/server/internal/target/config"
	"github.com/patchlane/patchlane/server/internal/tree"
)

// Runner is the language.Runner for one JavaScript or TypeScript tree.
type Runner struct {
	stage.Preparation
	setup suite.Setup
	// edits is the snapshot in which installed packages are changed, if any are.
	edits []sandbox.Recipe
}

var _ language.Runner = (*Runner)(nil)

// NewRunner reads the base's package.json, if it has one.
func (Language) NewRunner(base *tree.Tree, cfg *config.Config) (language.Runner, error) {
	read, err := project.Read(base.Filter(func(name string) bool { return !cfg.Opened.Holds(name) }))
	if err != nil {
		return nil, err
	}
	r := &Runner{setup: suite.Setup{Project: read, Config: cfg, Jobs: read.JobsUnder(cfg), Builds: cfg.Build}}
	if r.Preparation, err = install.Preparation(read, cfg); err != nil {
		return nil, err
	}
	if edits, edited := install.Edits(read, base, cfg); edited && len(r.Commands) > 0 {
		r.edits, r.Edited = []sandbox.Recipe{edits}, install.EditedDir
	}
	if cfg.Build == nil {
		r.setup.Builds = read.Builds(r.setup.Jobs, func(name string) bool { return cfg.Class(name) == config.Test })
	}
	if len(r.Commands)+len(r.setup.Builds) > 0 {
		r.Tools = append(r.Tools, "npm")
	}
	return r, nil
}

// Recipes gives a snapshot of node and the project's node_modules, and another of any changes to those.
func (r *Runner) Recipes() []sandbox.Recipe { return append([]sandbox.Recipe{r.Recipe()}, r.edits...) }

// Env implements language.Runner.
func (r *Runner) Env() []string { return append(stage.Env(), install.Env()...) }

// Build implements language.Runner.
func (r *Runner) Build(ctx context.Context, box language.Box, plan language.Plan) (language.Suite, error) {
	if err := r.Furnish(ctx, box); err != nil {
		return nil, err
	}
	return suite.Build(ctx, box, plan, r.setup)
}

// Match implements language.Runner.
func (r *Runner) Match(name, id string) bool { return suite.Match(name, id) }
