// Package custom runs the prepare, build and test commands of a patchlane.yaml, and reads the
// report that they leave.
package custom

import (
	"slices"
	"strings"

	"github.com/patchlane/patchlane/server/internal/language"
	"github.com/patchlane/patchlane/server/internal/language/internal/stage"
	"github.com/patchlane/patchlane/server/internal/language/report"
	"github.com/patchlane/patchlane/server/internal/sandbox"
	"github.com/patchlane/patchlane/server/internal/target/config"
	"github.com/patchlane/patchlane/server/internal/target/config/projectfile"
	"github.com/patchlane/patchlane/server/internal/tree"
)

// Runner is the language.Runner for a tree with commands of its own.
type Runner struct {
	stage.Preparation
}

var _ language.Runner = (*Runner)(nil)

// NewRunner finds the tools that the commands name.
func (Language) NewRunner(base *tree.Tree, cfg *config.Config) (language.Runner, error) {
	r := &Runner{stage.Preparation{Base: base, Config: cfg, Commands: cfg.Prepare, Env: []string{"PIP_TARGET=" + stage.Dir + "/python"}}}
	for _, command := range slices.Concat(cfg.Prepare, cfg.Build, [][]string{cfg.Test.Command}) {
		for _, simple := range projectfile.Commands(command) {
			for _, known := range language.All[language.Language]() {
				r.Tools = append(r.Tools, strings.Fields(known.Conventions().Programs[simple.Words[0]])...)
			}
		}
	}
	return r, nil
}

// Recipes implements language.Runner.
func (r *Runner) Recipes() []sandbox.Recipe { return []sandbox.Recipe{r.Recipe()} }

// Env keeps package managers off the network.
func (r *Runner) Env() []string {
	return slices.Concat(stage.Env(), stage.Offline(), []string{"PYTHONPATH=" + stage.Dir + "/python", "PYTHONDONTWRITEBYTECODE=1"})
}

// Match accepts a test's whole name, or its end after a suite, class or module: "adds",
// "CartTest#adds", "CartTest.adds", "cart::adds".
func (r *Runner) Match(name, id string) bool {
	joined := strings.NewReplacer(report.Separator, "\x00", "::", "\x00", "#", "\x00", ".", "\x00", "()", "")
	wanted, whole := "\x00"+joined.Replace(name), "\x00"+joined.Replace(id)
	// Parameters follow a name in brackets. Mocha and Jest join a test to its suites with a space.
	plain, _, _ := strings.Cut(strings.ReplaceAll(whole, "(", "["), "[")
	return strings.HasSuffix(whole, wanted) || strings.HasSuffix(plain, wanted) ||
		strings.Contains(name, " ") && strings.HasSuffix(" "+strings.ReplaceAll(id, report.Separator, " "), " "+name)
}
