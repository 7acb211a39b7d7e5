package local

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/server/internal/source"
	"github.com/patchlane/patchlane/server/internal/target"
	"github.com/patchlane/patchlane/server/internal/tree"
	"github.com/patchlane/patchlane/server/internal/verify"
)

// ChangeOptions names a finished change: Rev, or else the working tree.
type ChangeOptions struct {
	// Rev is a commit or a range.
	Rev string
	// Base is the branch that the working tree's left. It defaults to the repository's default branch.
	Base string
	// Tests show the bug. Without any, the tests that the change adds or edits do.
	Tests []string
	// TestsOnly leaves out the patch, and so takes a change that has none yet.
	TestsOnly bool
}

// Change is a finished change, divided for the verifier.
type Change struct {
	// Title says what is compared with what.
	Title      string
	Reproducer *pb.Reproducer
	Patch      []byte
	// Digest differs if the change or its parent does.
	Digest string
	// Uncommitted says that the folder has changes which ChangeOptions.Rev leaves out.
	Uncommitted bool
}

// NoFixError says why a change is no bug fix, and what would make it one.
type NoFixError struct{ error }

// readChange also moves the target to the change's parent, and to its project.
func readChange(ctx context.Context, folder *source.Source, options ChangeOptions) (*Change, error) {
	change, pinned, head, err := readSides(ctx, folder, options)
	if err != nil {
		return nil, err
	}
	found := findProject(ctx, *folder, pinned, tree.Compare(pinned.Tree, head))
	if found != nil {
		folder.Path, folder.Ref = found.dir, ""
		if change, pinned, head, err = readSides(ctx, folder, options); err != nil {
			return nil, err
		}
	}
	parent, err := target.New(pinned.Tree, pinned.Config)
	if err != nil {
		return nil, err
	}
	if err := change.split(parent, head, options); err != nil || found == nil {
		return change, err
	}
	change.Reproducer.EditedElsewhere = found.editedElsewhere()
	change.Title += ", in " + filepath.Base(found.dir)
	change.Digest += strings.Join(change.Reproducer.EditedElsewhere, "\x00")
	return change, nil
}

func readSides(ctx context.Context, folder *source.Source, options ChangeOptions) (change *Change, parent *source.Pinned, head *tree.Tree, err error) {
	change = &Change{}
	var read *source.Change
	if options.Rev == "" {
		if read, err = folder.WorkingChange(ctx, options.Base); err != nil {
			return nil, nil, nil, err
		}
		change.Title = fmt.Sprintf("The working tree, against %s at %.7s", read.ParentName, read.Parent)
	} else {
		read = &source.Change{}
		if read.Parent, read.Head, err = folder.Range(ctx, options.Rev); err != nil {
			return nil, nil, nil, err
		}
		// A working tree that cannot be read does not stop a commit from being judged.
		working, err := folder.Pin(ctx)
		change.Title, change.Uncommitted = "The fix in "+options.Rev, err == nil && working.Dirty
	}
	folder.Ref, change.Digest = read.Parent, read.Parent+read.Head.Digest()
	pinned, err := folder.Pin(ctx)
	if err != nil {
		return nil, nil, nil, err
	}
	if pinned.Tree.Digest() == read.Head.Digest() && (!options.TestsOnly || len(options.Tests) == 0) {
		if options.Rev != "" {
			return nil, nil, nil, NoFixError{fmt.Errorf("%s changes no file of this project", options.Rev)}
		}
		return nil, nil, nil, NoFixError{fmt.Errorf("the working tree is the same as %s, so there is no change to judge: "+
			"write a test that shows the bug, then the fix; or judge the last commit with --fix HEAD", read.ParentName)}
	}
	return change, pinned, read.Head, nil
}

func (c *Change) split(parent *target.Target, head *tree.Tree, options ChangeOptions) (err error) {
	c.Reproducer, c.Patch, err = verify.SplitFix(parent, head)
	switch noTest, onlyTests := errors.Is(err, verify.ErrNoTest), errors.Is(err, verify.ErrOnlyTests); {
	case noTest && len(options.Tests) > 0:
		patch, err := tree.Diff(parent.Base, head)
		if err != nil && !options.TestsOnly {
			return err
		}
		c.Reproducer, c.Patch = &pb.Reproducer{}, []byte(patch.GetDiff())
	case onlyTests && options.TestsOnly:
	case onlyTests:
		return NoFixError{fmt.Errorf("%w; change the code too, and verify again", err)}
	case noTest:
		return NoFixError{err}
	case err != nil:
		return err
	}
	if len(options.Tests) > 0 {
		c.Reproducer.Kind = &pb.Reproducer_Tests{Tests: &pb.TestReproducer{Names: options.Tests}}
	}
	if options.TestsOnly {
		c.Patch = nil
	}
	return nil
}
