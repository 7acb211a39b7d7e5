// Package history is the engineer that needs no model and knows no bug: it finds the commit at
// which the reproducer turned red, and reverts as little of it as will do.
package history

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/internal/text"
	"github.com/patchlane/patchlane/server/internal/engineer"
	"github.com/patchlane/patchlane/server/internal/engineer/budget"
	"github.com/patchlane/patchlane/server/internal/source"
	"github.com/patchlane/patchlane/server/internal/target/config"
	"github.com/patchlane/patchlane/server/internal/tree"
)

// The bounds on one try.
const (
	maxCommits = 4096
	maxProbes  = 40
	maxReverts = 80
	maxTime    = 10 * time.Minute
)

// Engineer is the history engineer.
type Engineer struct{}

var _ engineer.Engineer = Engineer{}

// New returns the history engineer.
func New() Engineer { return Engineer{} }

// Identity implements engineer.Engineer.
func (Engineer) Identity() *pb.Seat {
	return &pb.Seat{Engineer: "history", Isolation: "reads commits on the trusted side, and runs each in a sandbox"}
}

// Propose implements engineer.Engineer.
func (Engineer) Propose(ctx context.Context, task *engineer.Task) (*engineer.Proposal, error) {
	if task.History == nil {
		return nil, &engineer.GaveUp{Reason: "the target has no history"}
	}
	ctx, cancel := context.WithTimeoutCause(ctx, maxTime, &engineer.GaveUp{Reason: fmt.Sprintf("the search of the history passed its limit of %s", maxTime)})
	defer cancel()
	past := &past{task: task, base: task.Lab.Base, readings: map[string]pb.Reading{}}
	proposal, err := past.propose(ctx)
	err = budget.Cause(ctx, err)
	if err != nil {
		return nil, past.explain(err)
	}
	return proposal, nil
}

// explain gives up only if git answered every question. A commit that it failed to read may have
// held the fix, so that is a fault.
func (p *past) explain(err error) error {
	gaveUp, ok := errors.AsType[*engineer.GaveUp](err)
	switch {
	case !ok && !errors.Is(err, source.ErrGap):
		return err
	case p.fault != nil:
		return p.fault
	case !ok:
		return &engineer.GaveUp{Reason: err.Error(), Leads: p.leads}
	case p.gap != nil:
		return &engineer.GaveUp{Reason: fmt.Sprintf("%s; but %v", gaveUp.Reason, p.gap), Leads: p.leads}
	}
	return &engineer.GaveUp{Reason: gaveUp.Reason, Leads: p.leads}
}

// past is one search of one target's history.
type past struct {
	task *engineer.Task
	base *tree.Tree
	// commits runs from newest to oldest. The first is the base, and has no ID if its source is not committed.
	commits  []source.Commit
	readings map[string]pb.Reading
	leads    []*pb.Lead
	// gap and fault are why the search went around a commit, if it did.
	gap, fault error
}

func (p *past) propose(ctx context.Context) (*engineer.Proposal, error) {
	if err := p.load(ctx); err != nil {
		return nil, err
	}
	if len(p.commits) < 2 {
		return nil, &engineer.GaveUp{Reason: "the target has no earlier commit"}
	}
	red, green, err := bisect(len(p.commits), p.hints(), p.prober(ctx))
	if err != nil {
		return nil, err
	}
	if green < 0 {
		return nil, &engineer.GaveUp{Reason: fmt.Sprintf("the reproducer passed on none of the commits tried among the latest %d, so this does not look like a regression", len(p.commits))}
	}

	// Where commits that could not be read hide the guilty one, each is tried, and then all together.
	whole := span{red, green}
	suspects := []span{whole}
	if green-red > 1 {
		suspects = nil
		for i := green - 1; i >= max(red, green-4); i-- {
			suspects = append(suspects, span{i, i + 1})
		}
		suspects = append(suspects, whole)
	}
	all, err := p.undo(ctx, whole)
	if err != nil {
		return nil, err
	}
	p.leads = []*pb.Lead{p.lead(whole, all)}
	for _, suspect := range suspects {
		undo, err := p.undo(ctx, suspect)
		if err != nil {
			return nil, err
		}
		hunks, patched, err := p.smallestRevert(ctx, undo.hunks)
		if err != nil {
			return nil, err
		}
		if patched != nil {
			return &engineer.Proposal{Tree: patched, Report: p.report(suspect, hunks, undo.total), Leads: p.leads}, nil
		}
	}
	outcome := "turns the reproducer green"
	if len(p.task.Rejected) > 0 {
		outcome += " and has not been rejected"
	}
	return nil, &engineer.GaveUp{Reason: fmt.Sprintf("the bug came with %s, but no revert was found that %s", p.name(whole), outcome)}
}

func (p *past) load(ctx context.Context) (err error) {
	if p.commits, err = p.task.History.Commits(ctx, maxCommits); err != nil || len(p.commits) == 0 {
		return err
	}
	head, err := p.task.History.Tree(ctx, p.commits[0].ID)
	if err == nil && p.source(head).Digest() != p.source(p.base).Digest() {
		p.commits = append([]source.Commit{{}}, p.commits...)
	}
	return err
}

// sourceAt returns the files of a commit that a patch may change.
func (p *past) sourceAt(ctx context.Context, index int) (*tree.Tree, error) {
	if index == 0 {
		return p.source(p.base), nil
	}
	files, err := p.task.History.Tree(ctx, p.commits[index].ID)
	return p.source(files), err
}

func (p *past) source(files *tree.Tree) *tree.Tree { return files.Filter(p.isSource) }

func (p *past) isSource(name string) bool {
	return p.task.Lab.Config.Class(name) == config.Source
}

// hints are the commits that leads name, with their parents. They spare a second bisect.
func (p *past) hints() []int {
	var hints []int
	for _, lead := range p.task.Leads {
		for i, commit := range p.commits[:len(p.commits)-1] {
			if lead.GetCommit() != "" && strings.HasPrefix(commit.ID, lead.GetCommit()) && len(hints) < 4 {
				hints = append(hints, i+1, i)
			}
		}
	}
	return hints
}

// read runs the reproducer on a tree, once for each distinct tree.
func (p *past) read(ctx context.Context, files *tree.Tree) (pb.Reading, error) {
	if reading, ok := p.readings[files.Digest()]; ok {
		return reading, nil
	}
	reading, err := p.task.Read(ctx, files)
	p.readings[files.Digest()] = reading
	return reading, errors.Join(err, ctx.Err())
}

func (p *past) progress(format string, values ...any) {
	p.task.Log.Emit(&pb.Event{
		Summary: text.Line(fmt.Sprintf(format, values...), 160),
		Detail:  &pb.Event_Progress{Progress: &pb.Progress{Step: "history"}},
	})
}
