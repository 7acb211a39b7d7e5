package verify

import (
	"errors"
	"fmt"
	"slices"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/server/internal/target"
	"github.com/patchlane/patchlane/server/internal/target/config"
	"github.com/patchlane/patchlane/server/internal/tree"
)

// The changes that are no bug fix. SplitFix returns the reproducer together with ErrOnlyTests.
var (
	ErrNoTest    = errors.New("the fix changes no test, so nothing in it shows the bug; add a test that fails without it, or name one with --test")
	ErrOnlyTests = errors.New("the fix changes only tests, so there is no patch to judge")
)

// SplitFix divides a finished fix into a reproducer, made of its changes to tests, and a patch of
// all the rest, which applies once the reproducer's files are in place.
func SplitFix(parent *target.Target, head *tree.Tree) (*pb.Reproducer, []byte, error) {
	changed := &pb.ChangedTestsReproducer{}
	reproducer := &pb.Reproducer{Kind: &pb.Reproducer_ChangedTests{ChangedTests: changed}}
	// Held-out files are in no tree, so the fix's own copies of them are no part of it.
	if folder := parent.Config.HeldOut; folder != "" {
		head = head.Filter(func(name string) bool { return !config.Matches([]string{folder}, name) })
	}
	changes := slices.DeleteFunc(tree.Compare(parent.Base, head), func(change tree.Change) bool {
		return parent.ClassIn(head, change.Path) != config.Test
	})
	inline := tree.Compare(parent.Base, parent.WithInlineTests(parent.Base, head))
	for _, change := range slices.Concat(changes, inline) {
		if change.New != nil && change.New.Mode == tree.Symlink {
			return nil, nil, fmt.Errorf("the fix makes %s a symbolic link, which a reproducer cannot hold", change.Path)
		}
		reproducer.Files = append(reproducer.Files, tree.AsFile(change.Path, change.New))
		changed.Before = append(changed.Before, tree.AsFile(change.Path, change.Old))
	}
	if len(reproducer.Files) == 0 {
		return nil, nil, ErrNoTest
	}
	base, err := tree.WithFiles(parent.Base, reproducer.Files)
	if err != nil {
		return nil, nil, err
	}
	if base.Digest() == head.Digest() {
		return reproducer, nil, ErrOnlyTests
	}
	patch, err := tree.Diff(base, head)
	return reproducer, []byte(patch.GetDiff()), err
}
