// Package target runs a tree: it picks the tree's test runner, prepares its snapshots, and opens
// sandboxes in which the tree's tools work.
package target

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/patchlane/patchlane/server/internal/language"
	"github.com/patchlane/patchlane/server/internal/sandbox"
	"github.com/patchlane/patchlane/server/internal/target/config"
	"github.com/patchlane/patchlane/server/internal/tree"
)

// Target is a base tree and its settings. It never holds held-out tests.
type Target struct {
	// Base is what a patch applies to, and may hold a reproducer's files.
	Base   *tree.Tree
	Config *config.Config
	// LeftOut, if set, lists the files of the user's checkout that no commit has.
	LeftOut func() []string
	// pinned is the base as New got it. No other tree reaches a step that has the network.
	pinned *tree.Tree
	// exact is set where the dependencies are themselves what is judged.
	exact bool
	// opening is set where a dependency's source is open to the patch.
	opening *opening
}

// New reads the settings from configOverride, or else from the base.
func New(base *tree.Tree, configOverride []byte) (*Target, error) {
	cfg, err := config.Load(base, configOverride)
	if err != nil {
		return nil, err
	}
	return &Target{Base: base, Config: cfg, pinned: base}, nil
}

// WithBase returns the target on a base that holds someone else's files too, such as a reproducer's.
// Its settings and dependencies stay those of the base that New got.
func (t *Target) WithBase(base *tree.Tree) *Target {
	changed := *t
	changed.Base = base
	return &changed
}

// Lab is a target whose snapshots are ready. It is safe for concurrent use.
type Lab struct {
	*Target
	provider  sandbox.Provider
	runner    language.Runner
	recipes   []sandbox.Recipe
	snapshots []sandbox.Snapshot
	progress  func(string)
}

// Prepare builds whichever of the target's snapshots no earlier run has built. progress may be nil.
func Prepare(ctx context.Context, provider sandbox.Provider, target *Target, progress func(string)) (*Lab, error) {
	return prepare(ctx, provider, target, progress, func(sandbox.Recipe) error { return nil })
}

func prepare(ctx context.Context, provider sandbox.Provider, target *Target, progress func(string), admit func(sandbox.Recipe) error) (*Lab, error) {
	chosen, err := target.runnerFor(target.Base)
	if err != nil {
		return nil, err
	}
	recipes, err := target.recipesFor(chosen)
	if err != nil {
		return nil, err
	}
	lab := &Lab{Target: target, provider: provider, runner: chosen, progress: progress}
	for _, recipe := range recipes {
		if err := admit(recipe); err != nil {
			return nil, err
		}
		if lab, err = lab.With(ctx, recipe); err != nil {
			return nil, err
		}
	}
	return lab, nil
}

func (t *Target) runnerFor(files *tree.Tree) (language.Runner, error) {
	tester, ok := language.TesterOf(t.Config)
	if !ok {
		return nil, fmt.Errorf("there is no %q runner", t.Config.Runner)
	}
	runner, err := tester.NewRunner(files, t.Config)
	if lenient, ok := runner.(language.Substituter); ok && t.exact {
		runner = lenient.Exact()
	}
	return runner, err
}

// recipesFor takes the lasting snapshots from the pinned base. Only a brief one with no network,
// which serves a single tree, is made from the tree that the runner was made for.
func (t *Target) recipesFor(runner language.Runner) ([]sandbox.Recipe, error) {
	if t.pinned == nil {
		return nil, errors.New("the target has no pinned base: make it with target.New")
	}
	own := append(services(t.Config.Services).recipes(t.Config.Image), t.objectsRecipe())
	if t.pinned == t.Base {
		return slices.Concat(runner.Recipes(), own), nil
	}
	trusted, err := t.runnerFor(t.pinned)
	if err != nil {
		return nil, err
	}
	isBrief := func(recipe sandbox.Recipe) bool { return recipe.Lineage != "" && !recipe.Registries }
	recipes := slices.DeleteFunc(trusted.Recipes(), isBrief)
	for _, recipe := range runner.Recipes() {
		if isBrief(recipe) {
			recipes = append(recipes, recipe)
		}
	}
	return append(recipes, own...), nil
}

// With returns a lab whose sandboxes have one more snapshot, prepared on top of the lasting ones.
func (l *Lab) With(ctx context.Context, recipe sandbox.Recipe) (*Lab, error) {
	recipe.Parents = nil
	for i, snapshot := range l.snapshots {
		if l.recipes[i].Lineage == "" {
			recipe.Parents = append(recipe.Parents, snapshot)
		}
	}
	snapshot, err := l.prepare(ctx, recipe)
	if err != nil {
		return nil, err
	}
	extended := *l
	extended.recipes, extended.snapshots = append(slices.Clone(l.recipes), recipe), append(slices.Clone(l.snapshots), snapshot)
	return &extended, nil
}

func (l *Lab) prepare(ctx context.Context, recipe sandbox.Recipe) (sandbox.Snapshot, error) {
	snapshot, err := l.provider.Prepare(ctx, recipe, l.progress)
	if err != nil {
		return snapshot, fmt.Errorf("setting up the project: %w", err)
	}
	return snapshot, nil
}

// create prepares again a snapshot that was evicted while no sandbox held it.
func (l *Lab) create(ctx context.Context, spec sandbox.Spec) (sandbox.Sandbox, error) {
	spec.Snapshots = slices.Clone(l.snapshots)
	created, err := l.provider.Create(ctx, spec)
	if !errors.Is(err, sandbox.ErrSnapshotGone) {
		return created, err
	}
	for i, recipe := range l.recipes {
		if spec.Snapshots[i], err = l.prepare(ctx, recipe); err != nil {
			return nil, err
		}
	}
	return l.provider.Create(ctx, spec)
}

// Toolchain gives the versions of the tools in the snapshots.
func (l *Lab) Toolchain() string {
	var versions []string
	for _, snapshot := range l.snapshots {
		if snapshot.Toolchain != "" && !slices.Contains(versions, snapshot.Toolchain) {
			versions = append(versions, snapshot.Toolchain)
		}
	}
	return strings.Join(versions, "; ")
}

// Match reports whether a name that a user typed means the test with this id.
func (l *Lab) Match(name, id string) bool { return l.runner.Match(name, id) }

// Env is what every command in a workspace gets.
func (l *Lab) Env() []string {
	return slices.Concat(l.runner.Env(), services(l.Config.Services).env(), l.Config.Env)
}

// Open starts a sandbox that holds files. The output of a secret one stays out of the timeline.
func (l *Lab) Open(ctx context.Context, role string, files *tree.Tree) (*Workspace, error) {
	created, err := l.create(ctx, sandbox.Spec{
		Role:   role,
		Secret: IsSecret(role),
		Files:  l.Base,
		Limits: l.Config.Limits,
	})
	if err != nil {
		return nil, err
	}
	// Starting from the base lets a back end unpack a large tree once for all of its sandboxes.
	w := &Workspace{
		lab: l, box: &box{Sandbox: created, env: l.Env(), services: l.Config.Services}, files: l.Base, closing: context.WithoutCancel(ctx),
		generated: map[string]bool{}, rewritten: map[string]bool{}, crlf: map[string]bool{},
	}
	if err := w.fill(ctx, files); err != nil {
		w.Close()
		return nil, err
	}
	return w, nil
}
