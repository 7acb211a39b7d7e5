package survey

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/patchlane/patchlane/bank-service/replay"
	"github.com/patchlane/patchlane/server/internal/language"
	"github.com/patchlane/patchlane/server/internal/sandbox"
	"github.com/patchlane/patchlane/server/internal/scenario"
	"github.com/patchlane/patchlane/server/internal/target"
)

// Real observes combinations the slow way: each is built as an engineer would get it, tested by the
// Go runner, and replayed over loopback by the commands in the bank's patchlane.yaml.
func (s *Survey) Real(ctx context.Context, combinations []scenario.Combination) ([]Observation, error) {
	workspace, err := s.lab.Open(ctx, "held-out survey", s.catalog.Project)
	if err != nil {
		return nil, err
	}
	defer workspace.Close()
	if _, err := succeed(ctx, workspace, sandbox.Command{Args: s.lab.Config.Replay.DriverBuild}); err != nil {
		return nil, err
	}
	seen := make([]Observation, len(combinations))
	for i, bugs := range combinations {
		if seen[i], err = s.observe(ctx, workspace, bugs); err != nil {
			return nil, fmt.Errorf("%s: %w", bugs, err)
		}
	}
	return seen, nil
}

func (s *Survey) observe(ctx context.Context, workspace *target.Workspace, bugs scenario.Combination) (Observation, error) {
	layout, err := s.catalog.Lay(bugs)
	if err != nil {
		return Observation{Unbuilt: err.Error()}, nil
	}
	files, err := layout.Tree.Overlay(layout.HeldOut)
	if err != nil {
		return Observation{}, err
	}
	if err := workspace.Sync(ctx, files); err != nil {
		return Observation{}, err
	}
	report, err := workspace.RunTests(ctx, nil)
	if err != nil {
		return Observation{}, err
	}
	if report.Fault != "" {
		return Observation{}, errors.New(report.Fault)
	}
	var seen Observation
	failed := report.IDs(language.Failed)
	for _, name := range s.job(bugs).Tests {
		if slices.ContainsFunc(failed, func(id string) bool { return s.lab.Match(name, id) }) {
			seen.Failed = append(seen.Failed, name)
		}
	}

	commands := s.lab.Config.Replay
	if _, err := succeed(ctx, workspace, sandbox.Command{Args: commands.Build}); err != nil {
		return Observation{}, err
	}
	printed, err := succeed(ctx, workspace, sandbox.Command{
		Args:    append(slices.Clone(commands.Drive), "-exchanges"),
		Service: &sandbox.Service{Args: commands.Serve},
	})
	if err != nil {
		return Observation{}, err
	}
	var result replay.Result
	if err := json.Unmarshal(printed, &result); err != nil {
		return Observation{}, fmt.Errorf("the replay's report: %w", err)
	}
	seen.Report, seen.Deviations = result.Report, slices.DeleteFunc(result.Exchanges, replay.Exchange.AsRecorded)
	return seen, nil
}

// Sample draws up to n combinations, the same ones for the same seed.
func Sample(from []scenario.Combination, n int, seed uint64) []scenario.Combination {
	drawn := slices.Clone(from)
	rand.New(rand.NewPCG(seed, 0)).Shuffle(len(drawn), func(i, j int) { drawn[i], drawn[j] = drawn[j], drawn[i] })
	return drawn[:min(n, len(drawn))]
}

// Confirm fails unless each observation gives the row that the table holds.
func (s *Survey) Confirm(table *scenario.Table, combinations []scenario.Combination, seen []Observation) error {
	var differences []error
	for i, bugs := range combinations {
		row, err := s.Judge(bugs, seen[i])
		if err != nil {
			return err
		}
		got, gotErr := json.Marshal(row)
		want, wantErr := json.Marshal(table.Rows[bugs.String()])
		if err := errors.Join(gotErr, wantErr); err != nil {
			return err
		}
		if string(got) != string(want) {
			differences = append(differences, fmt.Errorf("%s gave\n\t%s\nbut the table has\n\t%s", bugs, got, want))
		}
	}
	return errors.Join(differences...)
}
