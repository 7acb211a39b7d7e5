package search

import (
	"bytes"
	"context"
	"fmt"
	"path"
	"regexp"
	"slices"
	"time"

	"github.com/patchlane/patchlane/server/internal/engineer/search/program"
	"github.com/patchlane/patchlane/server/internal/engineer/search/schema"
	"github.com/patchlane/patchlane/server/internal/engineer/search/trial"
	"github.com/patchlane/patchlane/server/internal/engineer/search/trial/wire"
	"github.com/patchlane/patchlane/server/internal/language/golang"
	"github.com/patchlane/patchlane/server/internal/sandbox"
)

// unit is one test, or a few, with how it ran before any edit.
type unit struct {
	pkg   *program.Package
	tests []string
	wire.Reply
	// parts are a sample of a goal's subtests, each run alone.
	parts []*unit
}

// reaches reports whether an edit of the site could change how the unit runs.
func (u *unit) reaches(site *program.Site) bool {
	_, found := slices.BinarySearch(u.Reached, site.ID)
	return found || site.Block == nil
}

// includes reports whether u runs all that other does.
func (u *unit) includes(other *unit) bool {
	return !slices.ContainsFunc(other.Reached, func(id int) bool {
		_, found := slices.BinarySearch(u.Reached, id)
		return !found
	})
}

func (u *unit) ids() (ids []string) {
	for _, name := range u.tests {
		ids = append(ids, golang.ID(u.pkg.Dir, name))
	}
	return ids
}

// patience is how long a test may compute, or wait, before any edit. The bug may hang many of
// them, so only the reproducer's own get longer.
const patience = 5 * time.Second

func (r *round) job(mutant int, pkg *program.Package, flags ...string) wire.Job {
	return wire.Job{
		Args:   append([]string{trial.Binary(pkg), "-test.paniconexit0"}, flags...),
		Dir:    path.Join(sandbox.WorkDir, pkg.Dir),
		Mutant: mutant, Sites: len(r.program.Sites), CPU: patience, Idle: patience,
	}
}

// selection returns the flags that run these units of one package, and no other test.
func (r *round) selection(units ...*unit) []string {
	var names []string
	for _, u := range units {
		names = append(names, u.tests...)
	}
	flags := []string{"-test.run=" + golang.Pattern(names)}
	if odds := r.task.Reproduction.GetReproducer().GetIntermittent(); odds.GetRed() > 0 && slices.Contains(r.goals, units[0]) {
		flags = append(flags, fmt.Sprintf("-test.count=%d", 5*odds.GetRuns()/odds.GetRed()))
	}
	return flags
}

// trialOf runs units with an edit, under limits that stop one that hangs soon after it should
// have ended.
func (r *round) trialOf(mutant int, units ...*unit) wire.Job {
	job := r.job(mutant, units[0].pkg, append(r.selection(units...), "-test.failfast")...)
	job.CPU, job.Idle = 80*time.Millisecond, 100*time.Millisecond
	for _, u := range units {
		if !u.TimedOut {
			job.CPU, job.Idle = job.CPU+3*u.CPU, job.Idle+2*u.Idle
		}
	}
	return job
}

// measure runs each unit as it is, and records what it reaches.
func (r *round) measure(ctx context.Context, units []*unit, serial bool) error {
	var jobs []wire.Job
	for _, u := range units {
		job := r.job(0, u.pkg, append(r.selection(u), "-test.v")...)
		job.Trace = true
		if slices.Contains(r.goals, u) {
			job.CPU, job.Idle, job.OutputBytes = 6*patience, 6*patience, 1<<20
		}
		if r.task.Reproduction.GetReproducer().GetHang() {
			job.CPU, job.Idle = time.Second, 2*time.Second
		}
		jobs = append(jobs, job)
	}
	replies, err := r.rig.Run(ctx, jobs, serial)
	for i, reply := range replies {
		units[i].Reply = reply
	}
	return err
}

// profile measures the goals, their subtests and the rest of their packages' tests.
func (r *round) profile(ctx context.Context, packages []*program.Package) error {
	if err := r.measure(ctx, r.goals, true); err != nil {
		return err
	}
	var parts []*unit
	for _, goal := range r.goals {
		goal.parts = subtests(goal)
		parts = append(parts, goal.parts...)
	}
	if err := r.measure(ctx, parts, r.serial); err != nil {
		return err
	}
	if err := r.detectClashes(ctx); err != nil {
		return err
	}
	return r.readSuites(ctx, packages)
}

var subtestResult = regexp.MustCompile(`(?m)^ +--- (PASS|FAIL): (\S+) `)

// subtests samples the leaves of a failing test. One that fails says more about the place of the
// bug than its whole table does, and one that passes clears what it runs.
func subtests(goal *unit) (parts []*unit) {
	matches := subtestResult.FindAllSubmatch(goal.Output, -1)
	room := map[string]int{"FAIL": 6, "PASS": 24}
	for i, match := range matches {
		isLeaf := i+1 == len(matches) || !bytes.HasPrefix(matches[i+1][2], append(slices.Clone(match[2]), '/'))
		if result, name := string(match[1]), string(match[2]); !goal.Passed && isLeaf && name != goal.tests[0] && room[result] > 0 {
			room[result]--
			parts = append(parts, &unit{pkg: goal.pkg, tests: []string{name}})
		}
	}
	return parts
}

var clash = regexp.MustCompile(`address already in use|file exists|database is locked`)

// detectClashes runs copies of a goal at once, to see whether it needs a port or a file to itself.
func (r *round) detectClashes(ctx context.Context) error {
	goal := r.goals[0]
	job := r.trialOf(0, goal)
	job.OutputBytes = 1 << 16
	replies, err := r.rig.Run(ctx, slices.Repeat([]wire.Job{job}, 6), false)
	for _, reply := range replies {
		r.serial = r.serial || clash.Match(reply.Output) && !clash.Match(goal.Output)
	}
	return err
}

// readSuites lists and measures the tests of built packages. Tests that take long to start are
// measured in groups.
func (r *round) readSuites(ctx context.Context, packages []*program.Package) error {
	packages = slices.DeleteFunc(slices.Clone(packages), func(pkg *program.Package) bool { return r.suites[pkg] != nil })
	var jobs []wire.Job
	for _, pkg := range packages {
		job := r.job(0, pkg, "-test.list=^(Test|Example|Fuzz)")
		job.OutputBytes, job.Trace = 1<<20, true
		jobs = append(jobs, job)
	}
	lists, err := r.rig.Run(ctx, jobs, r.serial)
	if err != nil {
		return err
	}
	var units []*unit
	for i, pkg := range packages {
		names := slices.DeleteFunc(testName.FindAllString(string(lists[i].Output), -1), func(name string) bool {
			return name == schema.StepTest || slices.ContainsFunc(r.goals, func(goal *unit) bool { return goal.pkg == pkg && goal.tests[0] == name })
		})
		starts := max(4, int(2*time.Second/max(lists[i].CPU+lists[i].Idle, time.Millisecond)))
		r.suites[pkg], r.startups[pkg] = []*unit{}, lists[i]
		for group := range slices.Chunk(names, len(names)/starts+1) {
			r.suites[pkg] = append(r.suites[pkg], &unit{pkg: pkg, tests: group})
		}
		units = append(units, r.suites[pkg]...)
	}
	if err := r.measure(ctx, units, r.serial); err != nil || r.serial {
		return err
	}
	// A test that fails only beside others shares something with them.
	failed := slices.DeleteFunc(units, func(u *unit) bool { return u.Passed || u.TimedOut })
	err = r.measure(ctx, failed, true)
	r.serial = slices.ContainsFunc(failed, func(u *unit) bool { return u.Passed })
	return err
}

var testName = regexp.MustCompile(`(?m)^(?:Test|Example|Fuzz)[\pL\pN_]*$`)
