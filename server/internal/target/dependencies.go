package target

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/patchlane/patchlane/server/internal/language"
	"github.com/patchlane/patchlane/server/internal/sandbox"
	"github.com/patchlane/patchlane/server/internal/target/config"
	"github.com/patchlane/patchlane/server/internal/tree"
)

// ReadEdit says what a change does to the project's dependencies and settings. A file that no language
// can read is taken to change whatever its class stands for.
func (t *Target) ReadEdit(change tree.Change) language.Edit {
	class := t.Config.Class(change.Path)
	if !class.IsSetup() {
		return language.Edit{}
	}
	if !config.Matches(t.Config.Protected, change.Path) {
		for _, reader := range language.All[language.ManifestReader]() {
			if edit, known := reader.ReadEdit(change); known {
				return edit
			}
		}
	}
	return language.Edit{Dependencies: class == config.Dependency, Settings: class == config.Protected}
}

// DependencyChanges lists the files in which a tree asks for other dependencies than the base.
func (t *Target) DependencyChanges(files *tree.Tree) []tree.Change {
	return slices.DeleteFunc(tree.Compare(t.Base, files), func(change tree.Change) bool { return !t.ReadEdit(change).Dependencies })
}

// For returns the lab that has the dependencies which a tree asks for. Whoever changed them is not
// trusted, so they are fetched only by steps that run nothing of the project's or of theirs.
func (l *Lab) For(ctx context.Context, files *tree.Tree) (*Lab, error) {
	if l.isPackaged(files) {
		return l.opening.closed.For(ctx, files)
	}
	changes := l.DependencyChanges(files)
	if len(changes) == 0 {
		return l, nil
	}
	base, baseErr := l.Base.WithChanges(changes)
	pinned, pinnedErr := l.pinned.WithChanges(changes)
	if err := errors.Join(baseErr, pinnedErr); err != nil {
		return nil, err
	}
	if runner, ok := l.runner.(language.Supplementer); ok {
		if recipe, able := runner.Supplement(base); able {
			lab := *l
			lab.Target = l.WithBase(base)
			return lab.With(ctx, recipe)
		}
	}
	changed := l.WithBase(base)
	changed.pinned, changed.exact = pinned, true
	lab, err := prepare(ctx, l.provider, changed, l.progress, admitUntrusted)
	if err != nil {
		return nil, fmt.Errorf("the dependencies in %s are not installed: %w", changes[0].Path, err)
	}
	return lab, nil
}

// admitUntrusted refuses a recipe in which what a patch brings could run with the network.
func admitUntrusted(recipe sandbox.Recipe) error {
	if !recipe.Registries || recipe.FetchOnly {
		return nil
	}
	return errors.New("setting up this project can run code while it has the network (prepare, install_scripts, a package from git or settings of its own for fetching)")
}
