package search

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/patchlane/patchlane/server/internal/engineer"
	"github.com/patchlane/patchlane/server/internal/engineer/search/patterns"
	"github.com/patchlane/patchlane/server/internal/engineer/search/program"
	"github.com/patchlane/patchlane/server/internal/engineer/search/schema"
	"github.com/patchlane/patchlane/server/internal/engineer/search/trial"
	"github.com/patchlane/patchlane/server/internal/engineer/search/trial/wire"
	"github.com/patchlane/patchlane/server/internal/target/config"
	"github.com/patchlane/patchlane/server/internal/target/runner/golang"
	"github.com/patchlane/patchlane/server/internal/target/tree"
)

// round is the search for one bug's repair.
type round struct {
	*search
	program *program.Program
	// packages are the ones that the reproducer's tests link.
	packages  map[*program.Package]bool
	generator *patterns.Generator
	// goals are the reproducer's tests, passing ones too.
	goals  []*unit
	suites map[*program.Package][]*unit
	// built holds the packages whose binaries have the current batch in them.
	built     map[*program.Package]bool
	suspicion map[*program.Site]float64
	survivors []*survivor
}

// round returns the repairs that may be proposed for the next bug, best first, or a *GaveUp.
func (s *search) round(ctx context.Context, from attempt) ([]*survivor, error) {
	r := &round{search: s, packages: map[*program.Package]bool{}, suites: map[*program.Package][]*unit{}}
	if err := r.prepare(ctx, from.files); err != nil {
		if refusal, ok := errors.AsType[*trial.Refusal](err); ok {
			return nil, &engineer.GaveUp{Reason: "The search cannot instrument this module: " + refusal.Error()}
		}
		return nil, err
	}
	failing := slices.DeleteFunc(slices.Clone(r.goals), func(goal *unit) bool { return goal.Passed })
	if len(failing) == 0 {
		return nil, &engineer.GaveUp{Reason: "The reproducer's tests do not fail when the search runs them alone."}
	}
	// The test that runs the least code has the fewest suspects. Another gets a turn only if it
	// may have a cause of its own, whose repair may be what the first one also needs.
	slices.SortStableFunc(failing, func(a, b *unit) int { return len(a.Reached) - len(b.Reached) })
	const mostGoals = 3
	var spent []*unit
	for _, goal := range failing {
		if len(r.survivors) > 0 || len(spent) == mostGoals {
			break
		}
		if slices.ContainsFunc(spent, goal.includes) {
			continue
		}
		if err := r.pursue(ctx, goal); err != nil {
			return nil, err
		}
		spent = append(spent, goal)
	}
	if err := r.keepSurvivors(ctx, len(from.repairs)); err != nil {
		return nil, err
	}
	return r.choose(from)
}

func (r *round) prepare(ctx context.Context, files *tree.Tree) error {
	read := func(name string) []byte {
		resolved, _ := files.Resolve(name)
		file, _ := files.File(resolved)
		return file.Data
	}
	r.program = program.Parse(r.listings, read, func(name string) bool {
		file, ok := files.File(name)
		return ok && file.Mode != tree.Symlink && r.task.Lab.Target.Config.Class(name) == config.Source
	})
	var tested []*program.Package
	for _, id := range r.task.Reproduction.GetTests() {
		dir, name := golang.SplitID(id)
		index := slices.IndexFunc(r.program.Packages, func(pkg *program.Package) bool { return pkg.Dir == dir })
		if index < 0 {
			return &engineer.GaveUp{Reason: "The search repairs one module at a time, and the reproducer's tests lie in several."}
		}
		pkg := r.program.Packages[index]
		r.goals = append(r.goals, &unit{pkg: pkg, tests: []string{name}})
		if !slices.Contains(tested, pkg) {
			tested = append(tested, pkg)
			maps.Copy(r.packages, r.program.Reach(pkg))
		}
	}
	if len(r.program.Sites) == 0 {
		return &engineer.GaveUp{Reason: "The module has no source that a patch may change."}
	}
	r.progress("Measuring what each test runs")
	if err := r.load(ctx, schema.Render(r.program, r.packages, nil)); err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return r.readTypes(ctx) })
	group.Go(func() error { return r.profile(ctx, tested) })
	return group.Wait()
}

func (r *round) readTypes(ctx context.Context) (err error) {
	if r.exports == nil {
		if r.exports, err = r.rig.Exports(ctx, r.program.Foreign(r.packages)); err != nil {
			return err
		}
	}
	if err := r.program.TypeCheck(r.packages, r.exports); err != nil {
		return &engineer.GaveUp{Reason: fmt.Sprintf("This build of Patchlane cannot read what %s compiles (%v).", r.task.Lab.Toolchain(), err)}
	}
	r.generator = patterns.New(r.program, r.packages)
	return nil
}

func (r *round) load(ctx context.Context, s *schema.Schema) error {
	r.built = map[*program.Package]bool{}
	return r.rig.Load(ctx, s.Files)
}

func (r *round) build(ctx context.Context, packages ...*program.Package) error {
	var group errgroup.Group
	group.SetLimit(2)
	for _, pkg := range packages {
		if !r.built[pkg] {
			r.built[pkg] = true
			group.Go(func() error { return r.rig.Build(ctx, pkg) })
		}
	}
	return group.Wait()
}

// The sizes of batches, which are compiled together, and of the chunks in which they are run.
const (
	firstBatch   = 300
	largestBatch = 1500
	chunk        = 100
)

// pursue tries edits against one failing test, cheapest first, until none that is left could
// rival the best survivor, or the budget is spent.
func (r *round) pursue(ctx context.Context, goal *unit) error {
	suspects := r.rank(goal)
	r.progress("Trying edits of %d statements that %s runs", len(suspects), goal.tests[0])
	budget := r.budget(len(suspects))
	candidates := r.candidates(suspects, budget.candidates)
	for size := firstBatch; ; size = min(4*size, largestBatch) {
		var batch []*program.Edit
		for ; len(candidates) > 0 && len(batch) < min(size, budget.candidates) && candidates[0].Cost <= r.horizon(); candidates = candidates[1:] {
			if ctx.Err() == nil && r.program.Check(candidates[0]) {
				batch = append(batch, candidates[0])
			}
		}
		if len(batch) == 0 || budget.spent() {
			return ctx.Err()
		}
		if err := r.compile(ctx, goal.pkg, batch); err != nil {
			return err
		}
		for start := 0; start < len(batch) && !budget.spent(); start += chunk {
			if err := r.try(ctx, goal, batch, start, budget); err != nil {
				return err
			}
		}
	}
}

// candidates returns the suspects' edits, cheapest first, with the site's suspicion in their cost.
func (r *round) candidates(suspects []*program.Site, budget int) (edits []*program.Edit) {
	// Some do not type-check, so twice the budget is kept. What that leaves out need not be made.
	ceiling := dearest
	cut := func() {
		slices.SortStableFunc(edits, func(a, b *program.Edit) int { return cmp.Compare(a.Cost, b.Cost) })
		if len(edits) > 2*budget {
			edits = edits[:2*budget]
			ceiling = edits[len(edits)-1].Cost
		}
	}
	for _, site := range suspects {
		for _, edit := range r.generator.Edits(site, ceiling-r.suspicion[site]) {
			edit.Cost += r.suspicion[site]
			edits = append(edits, edit)
		}
		if len(edits) > 3*budget {
			cut()
		}
	}
	cut()
	return edits
}

// compile builds a batch, less the edits that the compiler refuses, which become nil.
func (r *round) compile(ctx context.Context, pkg *program.Package, batch []*program.Edit) error {
	attempt := func(edits []*program.Edit) (*schema.Schema, *trial.Refusal, error) {
		woven := schema.Render(r.program, r.packages, edits)
		err := r.load(ctx, woven)
		if err == nil {
			err = r.build(ctx, pkg)
		}
		if refusal, ok := errors.AsType[*trial.Refusal](err); ok {
			return woven, refusal, nil
		}
		return woven, nil, err
	}
	for {
		woven, refusal, err := attempt(batch)
		if refusal == nil {
			return err
		}
		blamed := false
		for _, line := range refusal.Lines {
			if index, ok := woven.Blame(line.Path, line.Number); ok {
				batch[index], blamed = nil, true
			}
		}
		if blamed {
			continue
		}
		// No line names an edit, so find the first that spoils the build by halving.
		builds, spoiled := 0, len(batch)
		for spoiled-builds > 1 {
			middle := (builds + spoiled) / 2
			if _, refused, err := attempt(batch[:middle]); err != nil {
				return err
			} else if refused == nil {
				builds = middle
			} else {
				spoiled = middle
			}
		}
		if batch[builds] == nil {
			return refusal
		}
		batch[builds] = nil
	}
}

// try runs one chunk of the compiled batch against the goal, and vets the edits that pass.
func (r *round) try(ctx context.Context, goal *unit, batch []*program.Edit, start int, budget *budget) error {
	var jobs []wire.Job
	horizon := r.horizon()
	for index := start; index < min(start+chunk, len(batch)); index++ {
		if batch[index] != nil && batch[index].Cost <= horizon {
			jobs = append(jobs, r.trialOf(index+1, goal))
		}
	}
	replies, err := r.rig.Run(ctx, jobs, r.serial)
	if err != nil || len(jobs) == 0 {
		return err
	}
	var passed []*survivor
	for i, reply := range replies {
		budget.charge(reply)
		if reply.Passed {
			passed = append(passed, &survivor{edit: batch[jobs[i].Mutant-1], mutant: jobs[i].Mutant})
		}
	}
	r.tried += len(jobs)
	err = r.vet(ctx, passed, budget)
	r.progress("Tried %d edits; %d pass the tests", r.tried, len(r.survivors))
	return err
}

// budget bounds the work on one goal. It counts candidates and processor time, so that a busy
// machine gives the same answer as an idle one.
type budget struct {
	candidates int
	cpu        time.Duration
}

func (r *round) budget(suspects int) *budget {
	candidates := cmp.Or(r.options.Candidates, min(1200+8*suspects, 12000))
	return &budget{candidates: candidates, cpu: time.Duration(candidates) * 25 * time.Millisecond}
}

func (b *budget) charge(reply wire.Reply) {
	b.candidates--
	b.cpu -= reply.CPU + reply.Idle/8 // Waiting processes overlap.
}

func (b *budget) spent() bool { return b.candidates <= 0 || b.cpu <= 0 }
