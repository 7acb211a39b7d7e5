package server

import (
	"context"
	"fmt"
	"os"

	"github.com/patchlane/patchlane/server/internal/benchmark"
	"github.com/patchlane/patchlane/server/internal/benchmark/chalk"
	"github.com/patchlane/patchlane/server/internal/scenario"
)

// BenchmarkConfig says what benchmarks may run on, and who judges them.
type BenchmarkConfig struct {
	// CaseSets maps names to folders of cases.
	CaseSets map[string]string `yaml:"case_sets"`
	// Judge scores root_cause. It uses the engineers' model where it names no other.
	Judge *ModelConfig `yaml:"judge"`
	// ChalkJudge is the version id of a function in Chalk that scores root_cause there.
	ChalkJudge string `yaml:"chalk_judge"`
}

func (n *node) wireBenchmarks(context.Context) (err error) {
	cfg := n.cfg.Benchmark
	for name, dir := range cfg.CaseSets {
		if !isName(name, maxCaseSetName) || dir == "" {
			return badInput(fmt.Errorf("benchmark.case_sets: %q needs a folder, and a name of up to 48 letters, digits, dots, dashes and underscores", name))
		}
	}
	account := chalk.FromEnv(os.Getenv)
	account.JudgeFunction = cfg.ChalkJudge
	options := benchmark.Options{Store: n.store, Pipeline: n.pipeline, CaseSets: cfg.CaseSets, Chalk: account, Logger: n.logger}
	if cfg.Judge != nil {
		if options.Judge, err = cfg.Judge.or(n.cfg.Engineers.Model).engineer(n.cfg.Engineers.Ceilings); err != nil {
			return badInput(fmt.Errorf("benchmark.judge: %w", err))
		}
	} else if n.engineers.Model != nil {
		options.Judge = n.engineers.Model
	}

	runner := benchmark.New(options)
	n.service.Benchmarks = runner
	if n.private {
		n.loops = append(n.loops, runner.Run)
	} else {
		n.loops = append(n.loops, func(ctx context.Context) error { return n.store.Lead(ctx, "benchmarks", runner.Run) })
		go scenario.Preload()
	}
	return nil
}
