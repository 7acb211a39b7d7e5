package suite

import (
	"context"
	"maps"
	"slices"

	"github.com/patchlane/patchlane/server/internal/language"
	"github.com/patchlane/patchlane/server/internal/language/javascript/project"
)

// Run implements language.Suite. Tests often rely on those before them, so the first time that one
// fails without them its whole file is tried. If that ends otherwise, and the failure was no chance,
// the file is run whole from then on.
func (s *Suite) Run(ctx context.Context, selection language.Selection) (*language.Report, error) {
	chosen := s.choose(selection)
	for file := range chosen {
		if s.runsWhole[file] {
			chosen[file] = []string{""}
		}
	}
	alone, err := s.run(ctx, selection, chosen)
	if err != nil {
		return nil, err
	}
	doubted := s.failedAlone(alone, chosen)
	if len(doubted) == 0 {
		return alone, nil
	}
	widened := maps.Clone(chosen)
	for _, id := range doubted {
		widened[alone.Tests[id].File], s.runsWhole[alone.Tests[id].File] = []string{""}, false
	}
	together, err := s.run(ctx, selection, widened)
	if err != nil {
		return nil, err
	}
	endsAlike := func(other *language.Report, id string) bool {
		return other.Tests[id].Status == alone.Tests[id].Status && other.Tests[id].Failure == alone.Tests[id].Failure
	}
	doubted = slices.DeleteFunc(doubted, func(id string) bool { return endsAlike(together, id) || together.Exceeded() != "" })
	if len(doubted) == 0 {
		return alone, nil
	}
	again, err := s.run(ctx, selection, chosen)
	if err != nil {
		return nil, err
	}
	if slices.ContainsFunc(doubted, func(id string) bool { return !endsAlike(again, id) }) {
		return alone, nil
	}
	for _, id := range doubted {
		s.runsWhole[alone.Tests[id].File] = true
	}
	together.Commands = slices.Concat(alone.Commands, again.Commands, together.Commands)
	return together, nil
}

// failedAlone lists the failures in files of which only a part ran, and that have not been tried whole.
func (s *Suite) failedAlone(report *language.Report, chosen choice) []string {
	if chosen == nil || !slices.ContainsFunc(s.jobs, func(job project.Job) bool { return !project.RunsByFile(job.Framework) }) {
		return nil
	}
	return slices.DeleteFunc(report.IDs(language.Failed), func(id string) bool {
		file := report.Tests[id].File
		_, wasTried := s.runsWhole[file]
		return wasTried || slices.Contains(chosen[file], "")
	})
}
