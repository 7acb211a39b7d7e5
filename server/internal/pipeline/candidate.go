package pipeline

import (
	"context"
	"fmt"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/server/internal/engineer"
	"github.com/patchlane/patchlane/server/internal/incident"
	"github.com/patchlane/patchlane/server/internal/refusal"
	"github.com/patchlane/patchlane/server/internal/target"
	"github.com/patchlane/patchlane/server/internal/target/config"
	"github.com/patchlane/patchlane/server/internal/tree"
)

// candidate proposes the patch that came with the finding, so that it takes the path of any other.
type candidate []byte

func (candidate) Identity() *pb.Seat {
	return &pb.Seat{Engineer: incident.Candidate, Isolation: "none needed: the patch came with the finding"}
}

func (c candidate) Propose(_ context.Context, task *engineer.Task) (*engineer.Proposal, error) {
	if len(c) == 0 {
		return nil, &engineer.GaveUp{Reason: "the finding has no candidate patch"}
	}
	patched, err := applyCandidate(task.Lab.Target, c)
	if err != nil {
		return nil, err
	}
	return &engineer.Proposal{Tree: patched, Report: &pb.Report{Summary: "The patch that came with the finding."}}, nil
}

func applyCandidate(subject *target.Target, patch []byte) (*tree.Tree, error) {
	base := subject.Base
	patched, err := tree.Apply(base, patch)
	if opened := subject.Config.Opened; err != nil && opened != nil {
		patched, err = applyInPackage(base, opened, patch, err)
	}
	if err != nil {
		return nil, refusal.Invalid("BAD_PATCH", "the candidate patch cannot be applied: %v", err)
	}
	if patched.Digest() == base.Digest() {
		return nil, refusal.Invalid("BAD_PATCH", "the candidate patch changes nothing")
	}
	return patched, nil
}

// applyInPackage takes a diff from the package's own repository, whose paths start at the package.
func applyInPackage(base *tree.Tree, opened *config.Package, patch []byte, whyNot error) (*tree.Tree, error) {
	source := base.Sub(opened.Folder)
	patched, err := tree.Apply(source, patch)
	if err != nil {
		return nil, fmt.Errorf("%w; of the dependencies only %s is open, in %s (as a diff of that folder alone: %w)", whyNot, opened.Name, opened.Folder, err)
	}
	return base.WithChanges(tree.Compare(source.Under(opened.Folder), patched.Under(opened.Folder)))
}
