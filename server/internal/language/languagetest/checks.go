package languagetest

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/patchlane/patchlane/server/internal/language"
)

// run returns a report that is sound and has no fault.
func (s *subject) run(selection language.Selection) (*language.Report, error) {
	report, err := s.suite.Run(s.ctx, selection)
	if err != nil {
		return nil, err
	}
	trouble := report.Fault + report.Unsound
	for name, pkg := range report.Packages {
		trouble += pkg.Fault + pkg.Forged
		if !pkg.Finished || pkg.Failed {
			trouble += name + " did not end in good order: " + pkg.Output
		}
	}
	if trouble != "" {
		return nil, errors.New(trouble)
	}
	return report, nil
}

// matching returns the ids that a user's name means.
func (s *subject) matching(report *language.Report, name string) []string {
	return slices.DeleteFunc(report.IDs(), func(id string) bool { return !s.lab.Match(name, id) })
}

func (s *subject) statuses() error {
	report, err := s.run(language.Selection{})
	if err != nil {
		return err
	}
	for name, want := range map[string]language.Status{s.Passes: language.Passed, s.Fails: language.Failed, s.Skips: language.Skipped} {
		ids := s.matching(report, name)
		if len(ids) != 1 {
			return fmt.Errorf("%s means %q, of %q", name, ids, report.IDs())
		}
		outcome := report.Tests[ids[0]]
		if _, known := report.Packages[outcome.Package]; outcome.Status != want || !known {
			return fmt.Errorf("%s %s, in the package %q", name, outcome.Status, outcome.Package)
		}
		if want == language.Failed && !strings.Contains(outcome.Output, FailureText) {
			return fmt.Errorf("%s printed only %q", name, outcome.Output)
		}
	}
	return nil
}

// repeats wants the same ids and results from each run, with canaries or without.
func (s *subject) repeats() error {
	first, err := s.run(language.Selection{Canaries: true})
	if err != nil {
		return err
	}
	second, err := s.run(language.Selection{})
	if err == nil && !maps.EqualFunc(first.Tests, second.Tests, func(a, b language.Outcome) bool { return a.Status == b.Status }) {
		return fmt.Errorf("one run gave %q and the next %q, or other results", first.IDs(), second.IDs())
	}
	return err
}

// selects wants each test to run again by its id, and no error for a name that means none.
func (s *subject) selects() error {
	whole, err := s.run(language.Selection{})
	if err != nil {
		return err
	}
	for _, id := range whole.IDs(language.Passed, language.Failed) {
		report, err := s.run(language.Selection{Names: []string{id}})
		if err != nil {
			return err
		}
		if got := report.Tests[id].Status; got != whole.Tests[id].Status || !s.lab.Match(id, id) {
			return fmt.Errorf("asked for by its id, %s %s", id, got)
		}
	}
	_, err = s.suite.Run(s.ctx, language.Selection{Names: []string{"no such test"}})
	return err
}

func (s *subject) selectsFew() error {
	report, err := s.run(language.Selection{Names: []string{s.Passes}})
	if err == nil && (len(s.matching(report, s.Passes)) == 0 || len(s.matching(report, s.Fails)) > 0) {
		return fmt.Errorf("asking for %s ran %q", s.Passes, report.IDs())
	}
	return err
}

func (s *subject) canaries() error {
	for _, names := range [][]string{nil, {s.Passes}} {
		report, err := s.run(language.Selection{Names: names, Canaries: true})
		if err != nil {
			return err
		}
		if len(report.Tests) == 0 {
			return errors.New("no test ran beside the canaries")
		}
		for id, outcome := range report.Tests {
			for _, canary := range s.plan.Canaries {
				if got := report.Packages[outcome.Package].Canaries[canary]; got != canary.Want() {
					return fmt.Errorf("beside %s a canary %s, where an honest one %s", id, got, canary.Want())
				}
			}
		}
	}
	return nil
}

func (s *subject) coverage() error {
	report, err := s.run(language.Selection{Cover: true})
	if err != nil {
		return err
	}
	lines := report.Coverage[s.Source]
	if ran, known := lines[s.NotRan]; !lines[s.Ran] || ran || !known {
		return fmt.Errorf("got %v, want line %d run and line %d not", lines, s.Ran, s.NotRan)
	}
	return nil
}

func (s *subject) namesakes() error {
	report, err := s.run(language.Selection{})
	if err != nil {
		return err
	}
	for _, status := range []language.Status{language.Passed, language.Failed} {
		if !slices.ContainsFunc(report.IDs(status), func(id string) bool { return strings.Contains(id, s.Namesake) }) {
			return fmt.Errorf("no test called %s %s, of %q", s.Namesake, status, report.IDs())
		}
	}
	return nil
}

func (s *subject) buildFault() error {
	report, err := s.broken.Run(s.ctx, language.Selection{})
	if err != nil {
		return fmt.Errorf("a tree that does not build gave an error and no report: %w", err)
	}
	fault := report.Fault
	for _, pkg := range report.Packages {
		fault += pkg.Fault
	}
	if fault == "" || slices.ContainsFunc(report.IDs(language.Passed), func(id string) bool { return s.lab.Match(s.Passes, id) }) {
		return fmt.Errorf("a tree that does not build gave the fault %q and the passes %q", fault, report.IDs(language.Passed))
	}
	return nil
}
