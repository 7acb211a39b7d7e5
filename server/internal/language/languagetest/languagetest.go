// Package languagetest is the conformance suite that every runner passes, in a real sandbox.
package languagetest

import (
	"context"
	"maps"
	"slices"
	"testing"

	"github.com/patchlane/patchlane/server/internal/language"
	"github.com/patchlane/patchlane/server/internal/language/internal/stage/stagetest"
	"github.com/patchlane/patchlane/server/internal/target"
	"github.com/patchlane/patchlane/server/internal/target/targettest"
)

// Project is a tiny project for one runner.
type Project struct {
	// Archive is txtar text.
	Archive string
	// Passes, Fails and Skips each name one test, as a user would. Fails lies in another file or
	// package than Passes, and prints FailureText as it fails.
	Passes, Fails, Skips string
	// Namesake is the title of two tests, of which one passes and one fails.
	Namesake string
	// Source is a file of which the tests run line Ran and not line NotRan.
	Source      string
	Ran, NotRan int
	// Broken is txtar text that, laid over the project, keeps Passes from being built or loaded.
	Broken string
	// Exempt gives the reason for each check that the runner does not pass.
	Exempt map[Check]string
}

// FailureText is what Project.Fails prints.
const FailureText = "the total is wrong"

// Check names one thing that a runner must do.
type Check string

// The checks.
const (
	Statuses   Check = "statuses"
	Repeats    Check = "repeats"
	Selects    Check = "selects"
	SelectsFew Check = "selects few"
	Canaries   Check = "canaries"
	Coverage   Check = "coverage"
	Namesakes  Check = "namesakes"
	BuildFault Check = "build fault"
)

var checks = map[Check]func(*subject) error{
	Statuses: (*subject).statuses, Repeats: (*subject).repeats, Selects: (*subject).selects, SelectsFew: (*subject).selectsFew,
	Canaries: (*subject).canaries, Coverage: (*subject).coverage, Namesakes: (*subject).namesakes, BuildFault: (*subject).buildFault,
}

// Run fails the test for each check that the project's runner fails, and for each needless exemption.
func Run(t *testing.T, project Project) {
	t.Helper()
	s := open(t, project)
	for _, check := range slices.Sorted(maps.Keys(checks)) {
		err := checks[check](s)
		if reason := project.Exempt[check]; reason == "" && err != nil {
			t.Errorf("%s: %v", check, err)
		} else if reason != "" && err == nil {
			t.Errorf("%s passes, so remove its exemption: %s", check, reason)
		}
	}
	if s.lab.HasCanaries() == (project.Exempt[Canaries] != "") {
		t.Errorf("HasCanaries is %t, which the exemptions contradict", s.lab.HasCanaries())
	}
}

// subject is a project with its tests built.
type subject struct {
	Project
	ctx           context.Context
	lab           *target.Lab
	plan          language.Plan
	suite, broken language.Suite
}

func open(t *testing.T, project Project) *subject {
	t.Helper()
	s := &subject{Project: project, ctx: t.Context(), lab: targettest.Lab(t, project.Archive)}
	s.plan = language.Plan{Canaries: language.NewCanaries()}
	if project.Source != "" {
		s.plan.Cover = []string{project.Source}
	}
	broken, err := s.lab.Base.Overlay(targettest.Tree(t, project.Broken))
	if err != nil {
		t.Fatal(err)
	}
	s.suite, s.broken = stagetest.BuildOn(t, s.lab, s.lab.Base, s.plan), stagetest.BuildOn(t, s.lab, broken, s.plan)
	return s
}
