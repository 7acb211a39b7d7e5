package search

import (
	"context"
	"slices"
	"strings"

	"github.com/patchlane/patchlane/server/internal/engineer/search/schema"
	"github.com/patchlane/patchlane/server/internal/engineer/search/trial/wire"
	"github.com/patchlane/patchlane/server/internal/language/golang"
)

// Starting a process costs many times what a quick test does, so edits share one where the test can
// be repeated. An edit may leave something behind that spoils those after it. So the base runs again
// between them as a control, and the first control that differs ends the sharing.
const (
	seriesLength = 48
	controlEvery = 8
)

func (p *pursuit) seriesOf(mutants []int) wire.Job {
	job := p.trialOf(0, p.goal)
	// Given the goal's subtest, which it lacks, the step's test shares the goal's pattern.
	goal := p.goal.tests[0]
	function, _, _ := strings.Cut(goal, "/")
	job.Args = p.job(0, p.goal.pkg, "-test.run="+golang.Pattern([]string{goal, schema.StepTest + goal[len(function):]})).Args
	job.Series = mutants
	return job
}

// rehearse sets usual if the goal fails alike when it is repeated, and by the same way. A statement
// that only the first run reaches fills a cache, which would hide any edit that feeds it.
func (p *pursuit) rehearse(ctx context.Context) error {
	reproducer := p.task.Reproduction.GetReproducer()
	if p.goal.TimedOut || p.goal.Idle > 0 || reproducer.GetIntermittent() != nil {
		return nil
	}
	job := p.seriesOf([]int{0, 0, 0})
	job.Trace = true
	replies, err := p.rig.Run(ctx, []wire.Job{job}, true)
	if err != nil {
		return err
	}
	again := &unit{Reply: replies[0]}
	again.Reached = slices.Sorted(slices.Values(slices.Concat(again.Reached, p.startups[p.goal.pkg].Reached)))
	if steps := slices.Compact(again.Steps); len(steps) == 1 && !steps[0].Passed && again.includes(p.goal) && p.goal.includes(again) {
		p.usual = steps[0]
	}
	return nil
}

// shares reports whether a mutant can take effect in a process that has already started.
func (p *pursuit) shares(mutant int) bool {
	startup := &unit{Reply: p.startups[p.goal.pkg]}
	return p.usual != wire.Step{} && !startup.reaches(p.batch[mutant-1].Site)
}

// passes says with which of the mutants the goal passes.
func (p *pursuit) passes(ctx context.Context, mutants []int) (map[int]bool, error) {
	var jobs, alone []wire.Job
	var shared []int
	for _, mutant := range mutants {
		if p.shares(mutant) {
			shared = append(shared, mutant)
		} else {
			alone = append(alone, p.trialOf(mutant, p.goal))
		}
	}
	for series := range slices.Chunk(shared, seriesLength) {
		var steps []int
		for between := range slices.Chunk(series, controlEvery) {
			steps = append(append(steps, between...), 0)
		}
		jobs = append(jobs, p.seriesOf(steps))
	}
	jobs = append(jobs, alone...)
	replies, err := p.rig.Run(ctx, jobs, p.serial)
	if err != nil {
		return nil, err
	}
	passes := map[int]bool{}
	for i, reply := range replies {
		if !p.inControl(jobs[i].Series, reply.Steps) {
			p.usual = wire.Step{}
			return p.passes(ctx, mutants)
		}
		p.budget.charge(reply)
		passes[jobs[i].Mutant] = reply.Passed
		for step, mutant := range jobs[i].Series {
			passes[mutant] = reply.Steps[step].Passed
		}
	}
	return passes, nil
}

func (p *pursuit) inControl(series []int, steps []wire.Step) bool {
	if len(steps) != len(series) {
		return false
	}
	for i, mutant := range series {
		if mutant == 0 && steps[i] != p.usual {
			return false
		}
	}
	return true
}
