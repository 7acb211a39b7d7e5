package pipeline

import (
	"context"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/server/internal/engineer"
	"github.com/patchlane/patchlane/server/internal/incident"
	"github.com/patchlane/patchlane/server/internal/refusal"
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
	patched, err := applyCandidate(task.Lab.Base, c)
	if err != nil {
		return nil, err
	}
	return &engineer.Proposal{Tree: patched, Report: &pb.Report{Summary: "The patch that came with the finding."}}, nil
}

func applyCandidate(base *tree.Tree, patch []byte) (*tree.Tree, error) {
	patched, err := tree.Apply(base, patch)
	if err != nil {
		return nil, refusal.Invalid("BAD_PATCH", "the candidate patch cannot be applied: %v", err)
	}
	if patched.Digest() == base.Digest() {
		return nil, refusal.Invalid("BAD_PATCH", "the candidate patch changes nothing")
	}
	return patched, nil
}
