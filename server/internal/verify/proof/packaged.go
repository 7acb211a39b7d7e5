package proof

import (
	"context"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/server/internal/tree"
)

// A patch to a dependency is read, covered and varied with the package's source in the tree. A person gets
// it in the package manager's form, so that form is installed afresh, compared, run and reverted too.

// checkPackaged comes last of the bounds, so that nothing is installed for a patch that breaks them.
func (p *Patch) checkPackaged(ctx context.Context, result Result) (Result, error) {
	opened := p.base.Lab.Config.Opened
	if opened == nil {
		return result, nil
	}
	result.Detail += "; a fresh install of the delivered form gives the same " + opened.Name + ", byte for byte"
	return result, p.base.Lab.CheckPackaged(ctx, p.delivered, p.packaged)
}

// testedAsPackaged is the tested tree in the form that is handed over.
func (p *Patch) testedAsPackaged() (*tree.Tree, error) {
	return p.packaged.WithChanges(tree.Compare(p.delivered, p.tested))
}

// rerunClosed checks that the bug is the installed package's, and no effect of opening it. A failure
// there names other paths, so it need not read the same.
func (p *Patch) rerunClosed(ctx context.Context, result Result) (Result, error) {
	if p.base.Lab.Config.Opened == nil || result.Status != Held {
		return result, nil
	}
	built, err := p.base.bug.Open(ctx, p.pool, "reverted", p.base.Lab.Closed().Base)
	if err != nil {
		return Result{}, err
	}
	return p.rerun(ctx, built, nil, pb.ProofKind_PROOF_KIND_RED_AGAIN, "red again as installed", 1)
}
