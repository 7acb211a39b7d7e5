package server

import (
	"context"
	"fmt"
	"os"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/server/internal/api"
	"github.com/patchlane/patchlane/server/internal/benchmark"
	"github.com/patchlane/patchlane/server/internal/benchmark/chalk"
	"github.com/patchlane/patchlane/server/internal/input"
	"github.com/patchlane/patchlane/server/internal/pipeline"
	"github.com/patchlane/patchlane/server/internal/scenario"
	"github.com/patchlane/patchlane/server/internal/store"
)

// ExportedScenario says where ExportScenario put a scenario's parts.
type ExportedScenario = scenario.Exported

// ExportScenario writes a scenario of the demo bank to a folder.
func ExportScenario(bugs *pb.Scenario, dir string) (*ExportedScenario, error) {
	return scenario.Export(bugs, dir)
}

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
			return input.Bad(fmt.Errorf("benchmark.case_sets: %q needs a folder, and a name of up to 48 letters, digits, dots, dashes and underscores", name))
		}
	}
	account := chalk.FromEnv(os.Getenv)
	account.JudgeFunction = cfg.ChalkJudge
	options := benchmark.Options{Store: n.store, Pipeline: n.pipeline, CaseSets: cfg.CaseSets, Chalk: account, Logger: n.logger}
	if cfg.Judge != nil {
		if options.Judge, err = cfg.Judge.or(n.cfg.Engineers.Model).engineer(n.cfg.Engineers.Ceilings); err != nil {
			return input.Bad(fmt.Errorf("benchmark.judge: %w", err))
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

// recentDemoRuns is how far back a public demo looks for a run of each case.
const recentDemoRuns = 500

// wirePublicDemo runs each case that has no stored run, so that visitors have something to replay.
func (n *node) wirePublicDemo(ctx context.Context) error {
	if !n.cfg.PublicDemo {
		return nil
	}
	catalog, err := scenario.Builtin()
	if err != nil {
		return err
	}
	stored, err := n.store.List(ctx, store.Filter{Scope: store.Scope{DemoOnly: true}}, store.Position{}, recentDemoRuns)
	if err != nil {
		return err
	}
	ran := map[string]bool{}
	for _, summary := range stored {
		in, err := n.store.Incident(ctx, summary.GetId())
		if err != nil {
			return err
		}
		if bugs := in.GetScenario().GetBugs(); len(bugs) == 1 {
			ran[bugs[0].GetCaseId()] = true
		}
	}
	for _, safeguard := range catalog.Cases() {
		if ran[safeguard.GetId()] {
			continue
		}
		// The request id keeps nodes that start together from raising a case twice.
		_, err := n.pipeline.Trigger(ctx, pipeline.Request{
			Caller: "local:public-demo", ID: safeguard.GetId(),
			Subject: func(context.Context) (*pipeline.Subject, error) {
				return api.ScenarioSubject(&pb.Scenario{Bugs: []*pb.Bug{{CaseId: safeguard.GetId()}}})
			},
		})
		if err != nil {
			return err
		}
	}
	return nil
}
