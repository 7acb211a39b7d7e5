package search

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/patchlane/patchlane/server/internal/engineer/search/program"
	"github.com/patchlane/patchlane/server/internal/engineer/search/trial"
	"github.com/patchlane/patchlane/server/internal/engineer/search/trial/wire"
)

// survivor is an edit that turns a goal green.
type survivor struct {
	edit   *program.Edit
	mutant int
	// score is the edit's cost, with what the other tests showed of it.
	score float64
	// doubt is the part of the score that does not come from the place.
	doubt float64
	// complete means that all of the reproducer's tests pass.
	complete bool
	broken   bool
	// cured lists the failing tests that it makes pass, and kept counts the passing ones that
	// reach it and still pass.
	cured []string
	kept  int
	// uncured counts the tests outside the reproducer that reach it and still fail.
	uncured int
	// reached holds the sites that any test reaches with the edit, and lost those that some
	// passing tests no longer do.
	reached, lost map[int]bool
	// rivals are the other survivors that scored about as well, and behave differently.
	rivals []*survivor
}

// vet runs the rest of the suite on edits that pass a goal, and keeps those that break nothing.
// Other packages' tests are built only for edits that get past the nearest ones.
func (p *pursuit) vet(ctx context.Context, passed []*survivor) error {
	for _, s := range passed {
		s.reached, s.lost, s.complete = map[int]bool{}, map[int]bool{}, true
	}
	near := slices.DeleteFunc(slices.Clone(p.program.Packages), func(pkg *program.Package) bool {
		return !slices.ContainsFunc(p.goals, func(goal *unit) bool { return goal.pkg == pkg })
	})
	passed, err := p.regress(ctx, passed, near)
	if err != nil {
		return err
	}
	far := slices.DeleteFunc(slices.Clone(p.program.Packages), func(pkg *program.Package) bool {
		reach := p.program.Reach(pkg)
		return !pkg.HasTests() || slices.Contains(near, pkg) ||
			!slices.ContainsFunc(passed, func(s *survivor) bool { return reach[s.edit.Site.File.Package] })
	})
	if passed, err = p.regress(ctx, passed, far); err == nil {
		p.admit(passed)
	}
	return err
}

// regress returns the survivors that break no test of these packages. A test that never reaches
// an edit's site runs as it did before, and is not run again.
func (p *pursuit) regress(ctx context.Context, survivors []*survivor, packages []*program.Package) ([]*survivor, error) {
	if len(survivors) == 0 {
		return nil, nil
	}
	// A package whose tests do not build has no binary: it lists no tests, and blames no edit.
	err := p.build(ctx, packages...)
	if _, refused := errors.AsType[*trial.Refusal](err); err != nil && !refused {
		return nil, err
	}
	if err := p.readSuites(ctx, packages); err != nil {
		return nil, err
	}
	type run struct {
		*survivor
		units []*unit
	}
	var runs []run
	var jobs []wire.Job
	for _, s := range survivors {
		for _, units := range p.affected(s, packages) {
			job := p.trialOf(s.mutant, units...)
			job.Trace, job.CPU, job.Idle = true, job.CPU+time.Second/2, job.Idle+time.Second
			runs, jobs = append(runs, run{s, units}), append(jobs, job)
		}
	}
	replies, err := p.rig.Run(ctx, jobs, p.serial)
	for i, reply := range replies {
		p.budget.cpu -= reply.CPU
		runs[i].record(runs[i].units, reply, slices.Contains(p.goals, runs[i].units[0]))
		// In a series it may have passed by what an earlier edit left behind.
		runs[i].broken = runs[i].broken || runs[i].units[0] == p.goal && !reply.Passed
	}
	return slices.DeleteFunc(survivors, func(s *survivor) bool { return s.broken }), err
}

// affected groups the tests that reach the edit into processes: each goal and each failing test
// alone, and a package's other tests together.
func (r *round) affected(s *survivor, packages []*program.Package) (groups [][]*unit) {
	const mostBystanders, mostNames = 8, 500
	together, bystanders := map[*program.Package][]*unit{}, 0
	for _, u := range r.units() {
		isGoal := slices.Contains(r.goals, u)
		switch {
		case !slices.Contains(packages, u.pkg):
		case !u.reaches(s.edit.Site):
			s.record([]*unit{u}, u.Reply, isGoal)
		case isGoal:
			groups = append(groups, []*unit{u})
		case u.Passed:
			together[u.pkg] = append(together[u.pkg], u)
		case bystanders < mostBystanders:
			groups, bystanders = append(groups, []*unit{u}), bystanders+1
		}
	}
	for _, pkg := range packages {
		groups = slices.AppendSeq(groups, slices.Chunk(together[pkg], mostNames))
	}
	return groups
}

func (s *survivor) record(units []*unit, reply wire.Reply, isGoal bool) {
	for _, id := range reply.Reached {
		s.reached[id] = true
	}
	first := units[0]
	switch {
	case first.Passed && !reply.Passed:
		s.broken = true
	case first.Passed && first.reaches(s.edit.Site):
		for _, u := range units {
			s.kept += len(u.tests)
			for _, id := range u.Reached {
				if _, still := slices.BinarySearch(reply.Reached, id); !still {
					s.lost[id] = true
				}
			}
		}
	case first.Passed:
	case reply.Passed:
		s.cured = append(s.cured, first.ids()...)
	case isGoal:
		s.complete = false
	case first.reaches(s.edit.Site):
		s.uncured++
	}
}
