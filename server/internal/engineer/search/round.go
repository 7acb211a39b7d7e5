package search

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/patchlane/patchlane/server/internal/engineer"
	"github.com/patchlane/patchlane/server/internal/engineer/search/patterns"
	"github.com/patchlane/patchlane/server/internal/engineer/search/program"
	"github.com/patchlane/patchlane/server/internal/engineer/search/schema"
	"github.com/patchlane/patchlane/server/internal/engineer/search/trial"
	"github.com/patchlane/patchlane/server/internal/engineer/search/trial/wire"
	"github.com/patchlane/patchlane/server/internal/language/golang"
	"github.com/patchlane/patchlane/server/internal/target/config"
	"github.com/patchlane/patchlane/server/internal/tree"
)

// round is the search for one bug's repair.
type round struct {
	*search
	files   *tree.Tree
	program *program.Program
	// packages are the ones that the reproducer's tests link.
	packages  map[*program.Package]bool
	generator *patterns.Generator
	// goals are the reproducer's tests, passing ones too.
	goals  []*unit
	suites map[*program.Package][]*unit
	// startups holds how each package's binary runs with no test.
	startups map[*program.Package]wire.Reply
	// built holds the packages whose binaries have the current batch in them.
	built     map[*program.Package]bool
	suspicion map[*program.Site]float64
	pursuit   *pursuit
	survivors []*survivor
}

func (s *search) newRound(files *tree.Tree) *round {
	return &round{search: s, files: files, packages: map[*program.Package]bool{}, suites: map[*program.Package][]*unit{}, startups: map[*program.Package]wire.Reply{}}
}

// round returns the repairs that may be proposed for the next bug, best first, or a *GaveUp.
func (s *search) round(ctx context.Context, from attempt) ([]*survivor, error) {
	var err error
	if r := s.latest; r != nil && len(r.survivors) > 0 && r.files.Digest() == from.files.Digest() {
		err = r.pursuit.advance(ctx)
	} else {
		s.latest = s.newRound(from.files)
		err = s.latest.begin(ctx)
	}
	if err == nil {
		err = s.latest.keepSurvivors(ctx, len(from.repairs))
	}
	if err != nil {
		return nil, err
	}
	return s.latest.choose(ctx, from)
}

// begin pursues the failing tests in turn, until one has survivors.
func (r *round) begin(ctx context.Context) error {
	if err := r.prepare(ctx); err != nil {
		if refusal, ok := errors.AsType[*trial.Refusal](err); ok {
			return &engineer.GaveUp{Reason: "The search cannot instrument this module: " + refusal.Error()}
		}
		return err
	}
	failing := slices.DeleteFunc(slices.Clone(r.goals), func(goal *unit) bool { return goal.Passed })
	if len(failing) == 0 {
		return &engineer.GaveUp{Reason: "The reproducer's tests do not fail when the search runs them alone."}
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
			return err
		}
		spent = append(spent, goal)
	}
	return nil
}

func (r *round) prepare(ctx context.Context) error {
	files := r.files
	read := func(name string) []byte {
		resolved, _ := files.Resolve(name)
		file, _ := files.File(resolved)
		return file.Data
	}
	r.program = program.Parse(r.listings, read, func(name string) bool {
		file, ok := files.File(name)
		return ok && file.Mode != tree.Symlink && r.task.Lab.Config.Class(name) == config.Source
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
	if err := r.build(ctx, tested...); err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return r.readTypes(ctx) })
	group.Go(func() error { return r.profile(ctx, tested) })
	return group.Wait()
}

func (r *round) readTypes(ctx context.Context) (err error) {
	defer asFault(&err)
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
