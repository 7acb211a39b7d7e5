package pipeline

import (
	"context"
	"crypto/sha256"
	"fmt"
	"strings"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/server/internal/intake"
	"github.com/patchlane/patchlane/server/internal/refusal"
	"github.com/patchlane/patchlane/server/internal/target"
	"github.com/patchlane/patchlane/server/internal/target/config"
	"github.com/patchlane/patchlane/server/internal/tree"
)

// Subject is a finding with the source that it is about.
type Subject struct {
	Finding *pb.Finding
	// Scenario is set when the finding was made from one.
	Scenario *pb.Scenario
	Tree     *tree.Tree
	// HeldOut may be nil.
	HeldOut *tree.Tree
	// Config is a patchlane.yaml kept outside the tree, or nil.
	Config []byte
	Commit string
	Dirty  bool
	Prefix string
}

// targetSubject pins a finding's target as it is now.
func (p *Pipeline) targetSubject(ctx context.Context, finding *pb.Finding) (*Subject, error) {
	pinner, ok := p.pinners[finding.GetTarget()]
	if !ok {
		return nil, refusal.NotFound("UNKNOWN_TARGET", "there is no target %q", finding.GetTarget())
	}
	pinned, err := pinner.pin(ctx)
	if err != nil {
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		return nil, refusal.Precondition("TARGET_UNREADABLE", "target %q cannot be read: %v", finding.GetTarget(), err)
	}
	return &Subject{
		Finding: intake.LocateLeads(finding, pinned.Tree.Paths), Tree: pinned.Tree, HeldOut: pinned.HeldOut, Config: pinned.Config,
		Commit: pinned.Commit, Dirty: pinned.Dirty, Prefix: pinned.Prefix,
	}, nil
}

// storedSubject reads back what an incident was pinned to.
func (p *Pipeline) storedSubject(ctx context.Context, in *pb.Incident) (subject *Subject, err error) {
	base := in.GetBase()
	subject = &Subject{Finding: in.GetFinding(), Scenario: in.GetScenario(), Commit: base.GetCommit(), Dirty: base.GetDirty()}
	if subject.Tree, err = p.Store.Tree(ctx, base.GetTreeSha256()); err != nil {
		return nil, err
	}
	if subject.HeldOut, err = p.Store.Tree(ctx, base.GetHeldOutSha256()); err != nil {
		return nil, err
	}
	if base.GetConfigSha256() != "" {
		subject.Config, err = p.Store.Record(ctx, in.GetId(), configRecord)
	}
	return subject, err
}

// pin stores the subject's trees, and returns their digests.
func (p *Pipeline) pin(ctx context.Context, subject *Subject) (*pb.Base, error) {
	base := &pb.Base{TreeSha256: subject.Tree.Digest(), Commit: subject.Commit, Dirty: subject.Dirty, Prefix: subject.Prefix}
	if subject.Config != nil {
		base.ConfigSha256 = fmt.Sprintf("%x", sha256.Sum256(subject.Config))
	}
	if subject.HeldOut.Len() > 0 {
		base.HeldOutSha256 = subject.HeldOut.Digest()
		if err := p.Store.PutTree(ctx, subject.HeldOut); err != nil {
			return nil, err
		}
	}
	return base, p.Store.PutTree(ctx, subject.Tree)
}

// frozen returns the target with a reproducer's files in place. The files go to the repository with
// an approved patch but are not in its diff, so they may only be tests.
func (s *Subject) frozen(reproducer *pb.Reproducer) (*target.Target, error) {
	original, err := target.New(s.Tree, s.Config)
	if err != nil {
		return nil, refusal.Precondition("BAD_TARGET", "%v", err)
	}
	if len(reproducer.GetFiles()) == 0 {
		return original, nil
	}
	base, err := tree.WithFiles(s.Tree, reproducer.GetFiles())
	if err != nil {
		return nil, refusal.Invalid("BAD_REPRODUCER", "reproducer.files: %v", err)
	}
	var strays []string
	for _, change := range tree.Compare(original.WithInlineTests(s.Tree, base), base) {
		class := original.Config.Class(change.Path)
		if class != config.Test && (class != config.Other || change.Old != nil) {
			strays = append(strays, change.Path)
		}
	}
	if len(strays) > 0 {
		return nil, refusal.Invalid("BAD_REPRODUCER", "reproducer.files may hold only tests and their data (in testdata/ or tests/, say), not %s",
			strings.Join(strays, ", "))
	}
	return original.WithBase(base), nil
}

// check refuses a subject that no run could work on, and returns its configuration.
func (s *Subject) check() (*config.Config, error) {
	frozen, err := s.frozen(s.Finding.GetReproducer())
	if err != nil {
		return nil, err
	}
	mayOpen, err := checkDependency(s.Finding, frozen)
	if patch := s.Finding.GetCandidatePatch(); len(patch) > 0 && !mayOpen && err == nil {
		_, err = applyCandidate(frozen, patch)
	}
	return frozen.Config, err
}
