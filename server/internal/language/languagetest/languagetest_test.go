package languagetest

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"testing"

	"github.com/patchlane/patchlane/server/internal/language"
)

var goProject = Project{
	Archive: `
-- go.mod --
module example.com/m

go 1.22
-- m.go --
package m

func Sign(n int) int {
	if n < 0 {
		return -1
	}
	return 1
}
-- m_test.go --
package m

import "testing"

func TestPasses(t *testing.T) { Sign(1) }
func TestSkips(t *testing.T)  { t.Skip() }
func TestTwin(t *testing.T)   { t.Fail() }
-- other_test.go --
package m_test

import "testing"

func TestFails(t *testing.T) { t.Error("the total is wrong") }
func TestTwin(t *testing.T)  {}
`,
	Passes: "TestPasses", Fails: "TestFails", Skips: "TestSkips", Namesake: "TestTwin",
	Source: "m.go", Ran: 7, NotRan: 5, Broken: "-- m.go --\npackage m\nnonsense\n",
}

func TestGoConforms(t *testing.T) {
	t.Parallel()
	Run(t, goProject)
}

// spoiled is a real suite with one defect.
type spoiled struct {
	language.Suite
	before func(*language.Selection)
	after  func(*language.Report) error
}

func (s spoiled) Run(ctx context.Context, selection language.Selection) (*language.Report, error) {
	if s.before != nil {
		s.before(&selection)
	}
	report, err := s.Suite.Run(ctx, selection)
	if err == nil && s.after != nil {
		err = s.after(report)
	}
	return report, err
}

func TestEachCheckFailsARunnerWithItsDefect(t *testing.T) {
	t.Parallel()
	runs := 0
	defects := map[Check]spoiled{
		Statuses: {after: func(r *language.Report) error {
			r.Tests[".:TestSkips"] = r.Tests[".:TestPasses"]
			return nil
		}},
		Repeats: {after: func(r *language.Report) error {
			runs++
			r.Add(fmt.Sprint("run ", runs), r.Tests[".:TestPasses"])
			return nil
		}},
		Selects: {before: func(s *language.Selection) {
			if s.Names != nil {
				s.Names = []string{"TestPasses"}
			}
		}},
		SelectsFew: {before: func(s *language.Selection) { s.Names = nil }},
		Canaries:   {before: func(s *language.Selection) { s.Canaries = false }},
		Coverage: {after: func(r *language.Report) error {
			r.Coverage["m.go"][5] = true
			return nil
		}},
		Namesakes: {after: func(r *language.Report) error {
			maps.DeleteFunc(r.Tests, func(id string, _ language.Outcome) bool { return id != language.SharedID(id) })
			return nil
		}},
		BuildFault: {after: func(r *language.Report) error { return errors.New(r.Fault) }},
	}
	sound := open(t, goProject)
	for name, check := range checks {
		faulty, suite, broken := *sound, defects[name], defects[name]
		suite.Suite, broken.Suite = sound.suite, sound.broken
		faulty.suite, faulty.broken = suite, broken
		if check(&faulty) == nil {
			t.Errorf("%s passes a runner with its defect", name)
		}
	}
}
