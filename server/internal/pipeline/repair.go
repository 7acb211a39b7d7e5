package pipeline

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"google.golang.org/protobuf/types/known/timestamppb"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/internal/review"
	"github.com/patchlane/patchlane/internal/text"
	"github.com/patchlane/patchlane/server/internal/engineer"
	"github.com/patchlane/patchlane/server/internal/incident"
	"github.com/patchlane/patchlane/server/internal/store"
	"github.com/patchlane/patchlane/server/internal/tree"
	"github.com/patchlane/patchlane/server/internal/verify"
	"github.com/patchlane/patchlane/server/internal/verify/reproducer"
)

const defaultTries = 3

// tries is how often each engineer may try in one run.
func (r *run) tries() int { return cmp.Or(r.lab.Config.Attempts, defaultTries) }

// repair asks engineers for patches and has each judged, until one holds or none is left to ask.
func (r *run) repair(ctx context.Context) (ending, error) {
	if err := r.writeHeldOut(ctx); err != nil {
		return nil, err
	}
	verifier, err := r.subject.beginVerifier(ctx, r.baselines, r.reproduction, r.exampleSettings(), r.journal.Emit)
	if err != nil {
		return nil, err
	}
	defer verifier.Close()
	cache := &engineer.Cache{}
	clearCache := func() { r.report(ctx, "clear the engineer's cache", cache.Clear()) }
	defer clearCache()
	for asked := ""; ; {
		var err error
		next := incident.NextEngineer(r.in, r.tries())
		switch verification := r.in.GetVerification(); {
		case verification == nil && r.in.GetState() == incident.Verifying:
			err = r.judge(ctx, verifier)
		case review.Ready(verification.GetVerdict()):
			return (*incident.Change).Conclude, r.advise(ctx)
		case verification.GetVerdict() == pb.Verdict_VERDICT_INCONCLUSIVE || next == "":
			return (*incident.Change).Conclude, nil
		default:
			if next != asked {
				clearCache()
			}
			asked, err = next, r.attempt(ctx, next, cache, verifier)
		}
		if err != nil {
			return nil, err
		}
	}
}

// attempt asks one engineer for one patch, and derives the diff from the tree that it returns.
func (r *run) attempt(ctx context.Context, name string, cache *engineer.Cache, verifier *verify.Verifier) error {
	ctx, span := r.Tracer.Start(ctx, "patch")
	defer span.End()
	author := r.Engineers[name]
	if name == incident.Candidate {
		author = candidate(r.in.GetFinding().GetCandidatePatch())
	}
	if author == nil {
		return fmt.Errorf("the engineer %q is not configured on this node", name)
	}
	if err := r.enter(ctx, incident.Patching, "Asking "+name+" for another patch"); err != nil {
		return err
	}
	probe := reproducer.NewProbe(r.lab, r.reproduction)
	task := r.task("patch", author.Identity())
	task.Read, task.Examples, task.History, task.Cache = probe.Read, verifier.Preview, r.history(ctx), cache
	attempt := &pb.Attempt{Engineer: name, StartTime: timestamppb.Now()}
	proposal, err := ask(ctx, r, task, author.Propose)
	probe.Close()
	if err == nil {
		attempt.Report = proposal.Report
		attempt.Patch, err = derive(r.lab.Base, proposal)
	}
	if err == nil {
		attempt.Patch, err = packagePatch(ctx, r.lab, proposal, attempt.Patch)
	}
	if gaveUp, ok := errors.AsType[*engineer.GaveUp](err); ok {
		attempt.GaveUp = text.Clip(gaveUp.Reason, 8<<10)
		return r.change(ctx, func(c *incident.Change) error {
			c.AddLeads(gaveUp.Leads)
			c.GiveUp(attempt)
			return nil
		})
	}
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return r.change(ctx, func(c *incident.Change) error {
		c.AddLeads(proposal.Leads)
		return c.Propose(attempt)
	})
}

func derive(base *tree.Tree, proposal *engineer.Proposal) (*pb.Patch, error) {
	if proposal.Tree.Digest() == base.Digest() {
		return nil, &engineer.GaveUp{Reason: "it changed nothing", Leads: proposal.Leads}
	}
	patch, err := tree.Diff(base, proposal.Tree)
	if err != nil {
		return nil, &engineer.GaveUp{Reason: "its change cannot be a patch: " + err.Error(), Leads: proposal.Leads}
	}
	return patch, nil
}

// judge stores the verdict on the incident's patch.
func (r *run) judge(ctx context.Context, verifier *verify.Verifier) error {
	ctx, span := r.Tracer.Start(ctx, "verify")
	defer span.End()
	verification, err := judgeDiff(ctx, verifier, r.lab, r.in.GetPatch())
	if err != nil {
		return err
	}
	if verification.GetVerdict() == pb.Verdict_VERDICT_INCONCLUSIVE && r.lostSandboxes(ctx, nil) {
		return errUnfit
	}
	r.answerInAdvance(verification)
	return r.checkpoint(ctx, func(ctx context.Context, tx *store.Tx, c *incident.Change) error {
		return keepVerification(ctx, tx, c, verification)
	})
}

// writeHeldOut has a separate author write held-out tests where the target has none, provided that no
// patch exists yet. Without them the verdict is only weaker, so the author may give up.
func (r *run) writeHeldOut(ctx context.Context) error {
	if r.HeldOutAuthor == nil || r.subject.HeldOut != nil || len(r.in.GetAttempts()) > 0 {
		return nil
	}
	tests, err := ask(ctx, r, r.task("held-out", r.HeldOutAuthor.Identity()), r.HeldOutAuthor.WriteHeldOut)
	if gaveUp, ok := errors.AsType[*engineer.GaveUp](err); ok {
		r.journal.Emit(incident.Note("No held-out tests were written: %s", gaveUp.Reason))
		return nil
	}
	if err != nil || tests.Len() == 0 {
		return err
	}
	if err := r.Store.PutTree(ctx, tests); err != nil {
		return &storeFault{err}
	}
	r.subject.HeldOut = tests
	return r.change(ctx, func(c *incident.Change) error {
		c.Incident.Base.HeldOutSha256 = tests.Digest()
		c.Emit(incident.Note("A separate author wrote %s of held-out tests", text.Count(tests.Len(), "file")))
		return nil
	})
}

// advise adds an opinion of a patch that held, if a reviewer is configured and answers.
func (r *run) advise(ctx context.Context) error {
	if r.Reviewer == nil || r.in.GetAdvisoryReview() != "" {
		return nil
	}
	opinion, err := ask(ctx, r, r.task("review", r.Reviewer.Identity()), func(ctx context.Context, task *engineer.Task) (string, error) {
		return r.Reviewer.Review(ctx, task, writtenDiff(r.in.GetPatch()))
	})
	if err != nil {
		r.journal.Emit(incident.Note("No advisory review was written: %v", err))
		return context.Cause(ctx)
	}
	return r.change(ctx, func(c *incident.Change) error {
		c.Incident.AdvisoryReview = text.Clip(opinion, 32<<10)
		return nil
	})
}
