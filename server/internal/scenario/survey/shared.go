package survey

import (
	"bytes"
	"context"
	_ "embed"
	"encoding/json"
	"fmt"
	"path"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/patchlane/patchlane/internal/text"
	"github.com/patchlane/patchlane/server/internal/sandbox"
	"github.com/patchlane/patchlane/server/internal/scenario"
	"github.com/patchlane/patchlane/server/internal/target"
	"github.com/patchlane/patchlane/server/internal/tree"
)

//go:embed harness.go.txt
var harness string

const (
	surveyBinary = sandbox.ScratchDir + "/survey.test"
	// batchSize keeps a process's output well under a sandbox's limit.
	batchSize = 200
)

// job is one combination as the harness takes it.
type job struct {
	Choice     []int
	Tests      []string
	Recordings []string

	seen *Observation
}

// Shared observes many combinations with one build, after type-checking each on its own. An empty
// combination is the clean bank under every case's tests and traffic. It and the singles also run the
// bank's visible suite.
func (s *Survey) Shared(ctx context.Context, combinations []scenario.Combination) ([]Observation, error) {
	bank, err := newSwitchable(s.catalog.Project)
	if err != nil {
		return nil, err
	}
	seen := make([]Observation, len(combinations))
	var jobs []job
	for i, bugs := range combinations {
		broken, err := bugs.Break(s.catalog.Project)
		if err != nil {
			seen[i].Unbuilt = err.Error()
			continue
		}
		sources, err := bank.check(broken)
		if err != nil {
			seen[i].Unbuilt = "it does not build: " + err.Error()
			continue
		}
		next := s.job(bugs)
		next.seen = &seen[i]
		if next.Choice, err = bank.choose(sources); err != nil {
			return nil, fmt.Errorf("%s: %w", bugs, err)
		}
		jobs = append(jobs, next)
	}

	workspace, err := s.build(ctx, bank)
	if err != nil {
		return nil, err
	}
	defer workspace.Close()
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(runtime.GOMAXPROCS(0))
	for batch := range slices.Chunk(jobs, batchSize) {
		group.Go(func() error { return runBatch(ctx, workspace, batch) })
	}
	return seen, group.Wait()
}

func (s *Survey) job(bugs scenario.Combination) job {
	j := job{Recordings: []string{path.Base(scenario.EverydayFile)}}
	if len(bugs) <= 1 {
		j.Tests = slices.Clone(s.visible)
	}
	for _, one := range s.catalog.All {
		if len(bugs) == 0 || slices.ContainsFunc(bugs, func(v *scenario.Variant) bool { return v.Case == one }) {
			j.Tests = slices.Concat(j.Tests, one.Tests, s.heldOut[one])
			j.Recordings = append(j.Recordings, recordings(one)...)
		}
	}
	return j
}

func recordings(one *scenario.Case) []string { return one.HeldOut.Sub(scenario.TrafficDir).Paths() }

func (s *Survey) build(ctx context.Context, bank *switchable) (*target.Workspace, error) {
	source := []byte(harness + "\nvar surveyed = map[string]func(*testing.T){\n")
	for _, name := range s.job(nil).Tests {
		source = fmt.Appendf(source, "%q: %s,\n", name, name)
	}
	files := bank.files()
	files[bankPackage+"/survey_test.go"] = tree.File{Data: append(source, "}\n"...)}
	switched, err := s.everything.With(files)
	if err != nil {
		return nil, err
	}
	workspace, err := s.lab.Open(ctx, "held-out survey", switched)
	if err != nil {
		return nil, err
	}
	if _, err := succeed(ctx, workspace, sandbox.Command{Args: []string{"go", "test", "-c", "-vet=off", "-o", surveyBinary, "./" + bankPackage}}); err != nil {
		workspace.Close()
		return nil, err
	}
	return workspace, nil
}

func runBatch(ctx context.Context, workspace *target.Workspace, batch []job) error {
	input, err := json.Marshal(batch)
	if err != nil {
		return err
	}
	// The exit status says only that some bug failed some test. A crash shows as a missing observation.
	result, err := workspace.Exec(ctx, sandbox.Command{
		Args:  []string{surveyBinary, "-test.run=^TestSurvey$"},
		Env:   []string{"GOMAXPROCS=1", "GOGC=400"},
		Stdin: input,
	})
	if err != nil {
		return err
	}
	observations := json.NewDecoder(bytes.NewReader(result.Stderr))
	for _, j := range batch {
		if err := observations.Decode(j.seen); err != nil {
			return fmt.Errorf("the survey stopped early (%w):\n%s\n%s", err,
				text.Clip(result.Stdout, 2000), text.Clip(result.Stderr[observations.InputOffset():], 2000))
		}
	}
	return nil
}

func succeed(ctx context.Context, workspace *target.Workspace, command sandbox.Command) ([]byte, error) {
	result, err := workspace.Exec(ctx, command)
	if err == nil && result.ExitCode != 0 {
		err = fmt.Errorf("%q exited with status %d:\n%s", command.Args, result.ExitCode,
			text.Clip(slices.Concat(result.Stdout, result.Stderr, result.ServiceOutput), 4000))
	}
	return result.Stdout, err
}
