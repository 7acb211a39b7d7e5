package server

import (
	"context"
	"slices"

	"github.com/patchlane/patchlane/server/internal/doctor"
	"github.com/patchlane/patchlane/server/internal/engineer/budget"
	"github.com/patchlane/patchlane/server/internal/engineer/model"
	"github.com/patchlane/patchlane/server/internal/engineer/model/chat"
	"github.com/patchlane/patchlane/server/internal/sandbox"
)

// Check is one thing that Patchlane needs of a machine.
type Check = doctor.Check

// Doctor tries each thing that a run depends on, a real sandbox and any model among them.
func Doctor(ctx context.Context, cfg Config) []Check {
	machine := []Check{
		doctor.Folder("data folder", cfg.DataDir, "Set PATCHLANE_DATA or data_dir to a folder that you can write."),
		doctor.Folder("cache folder", cfg.CacheDir, "Set XDG_CACHE_HOME or cache_dir to a folder that you can write."),
		doctor.Git(ctx),
	}
	open := func() (sandbox.Provider, error) { return newSandboxProvider(cfg.Sandbox, cfg.CacheDir, cfg.DataDir) }
	return slices.Concat(machine, checkModels(ctx, cfg.Engineers), doctor.Sandbox(ctx, open))
}

// checkModels asks each configured model once, however many roles it fills.
func checkModels(ctx context.Context, cfg EngineersConfig) (checks []Check) {
	asked := map[chat.Endpoint]bool{}
	ask := func(name string, settings ModelConfig, needsTools bool) {
		if endpoint, _ := settings.endpoint(); !asked[endpoint] {
			asked[endpoint] = true
			open := func() (*model.Engineer, error) { return settings.engineer(budget.Ceilings{}) }
			checks = append(checks, doctor.Model(ctx, name, endpoint, needsTools, open))
		}
	}
	if cfg.Model.chosen() {
		ask("model", cfg.Model, true)
	}
	if cfg.HeldOut != nil {
		ask("held-out model", cfg.HeldOut.or(cfg.Model), true)
	}
	if cfg.Review != nil {
		ask("review model", cfg.Review.or(cfg.Model), false)
	}
	return checks
}
