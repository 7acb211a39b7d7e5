package reproducer

import (
	"context"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/server/internal/target"
	"github.com/patchlane/patchlane/server/internal/tree"
)

// A test that fails only because a name is missing shows no bug. So the base is given the fix's new
// declarations that the changed tests name, and none of its edits to code that was there.

// Unfixed returns the tree on which the bug was seen: the lab's base, with those declarations.
func Unfixed(lab *target.Lab, reproduction *pb.Reproduction) (*tree.Tree, error) {
	return tree.WithFiles(lab.Base, reproduction.GetDeclarations())
}

func (r *reproduction) giveDeclarations(ctx context.Context) error {
	lab := r.pool.Lab
	declared, err := lab.Reader().Declare(ctx, lab.Base, r.fixed, r.bug.FilePaths())
	if err != nil {
		return err
	}
	r.give(declared)
	return nil
}

// giveDependencies is for changed tests that need a package which the fix adds. It reports whether there is one.
func (r *reproduction) giveDependencies() (bool, error) {
	changes := r.pool.Lab.DependencyChanges(r.fixed)
	given, err := r.unfixed.WithChanges(changes)
	if err != nil {
		return false, err
	}
	r.give(given)
	return len(changes) > 0, nil
}

func (r *reproduction) give(unfixed *tree.Tree) {
	r.unfixed, r.Declarations = unfixed, nil
	for _, change := range tree.Compare(r.pool.Lab.Base, unfixed) {
		r.Declarations = append(r.Declarations, tree.AsFile(change.Path, change.New))
	}
}
