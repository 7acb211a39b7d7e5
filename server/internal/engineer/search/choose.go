package search

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/patchlane/patchlane/server/internal/engineer"
	"github.com/patchlane/patchlane/server/internal/engineer/search/program"
)

// The scale of costs is that of program.Edit.
const (
	// dearest is the cost past which an edit is not tried.
	dearest = 8.5
	// margin is how far ahead of a different survivor the best must be to stand out.
	margin = 0.7
	// mostDoubt is the most that may be proposed on the word of the visible tests alone.
	mostDoubt = 5.2

	// leavesGoal makes one edit for all of the reproducer win over several.
	leavesGoal = 1.5
	// leavesFailure is for another failing test that runs the edit and still fails.
	leavesFailure = 1.5
	// reroutes is for each statement that passing tests no longer reach.
	reroutes = 0.4
	// strands is for each statement that no test reaches, though one does with another survivor.
	// Tests were written for the right code, so they tend to reach the most of it.
	strands = 0.5
)

// admit adds survivors, and scores all of them afresh.
func (r *round) admit(survivors []*survivor) {
	r.survivors = append(r.survivors, survivors...)
	var widest map[int]bool
	for _, s := range r.survivors {
		if len(s.reached) > len(widest) {
			widest = s.reached
		}
	}
	for _, s := range r.survivors {
		missing := func(sites map[int]bool, unless map[int]bool) (n float64) {
			for id := range sites {
				if !unless[id] && id < len(r.program.Sites) && !rewrites(s.edit, r.program.Sites[id]) {
					n++
				}
			}
			return min(n, 3)
		}
		s.doubt = s.edit.Cost - r.suspicion[s.edit.Site] + reroutes*missing(s.lost, nil) + strands*missing(widest, s.reached)
		if s.uncured > 0 && s.complete {
			s.doubt += leavesFailure
		}
		s.score = s.doubt + r.suspicion[s.edit.Site]
		if !s.complete {
			s.score += leavesGoal
		}
	}
	slices.SortStableFunc(r.survivors, func(a, b *survivor) int { return cmp.Compare(a.score, b.score) })
}

// rewrites reports whether the edit replaces a site's text, and so loses sight of it.
func rewrites(edit *program.Edit, site *program.Site) bool {
	return slices.ContainsFunc(edit.Splices, func(splice program.Splice) bool {
		return splice.File == site.File && splice.From <= site.File.Offset(site.Pos()) && site.File.Offset(site.Pos()) < splice.To
	})
}

// distinct returns the best survivor of each behaviour, best first, up to a number.
func (r *round) distinct(most int) (best []*survivor) {
	for _, s := range r.survivors {
		if len(best) < most && !slices.ContainsFunc(best, s.equivalent) {
			best = append(best, s)
		}
	}
	return best
}

// horizon is the cost past which no edit could matter, given the survivors so far. Each rejection
// calls for one more of them.
func (r *round) horizon() float64 {
	wanted := 1 + len(r.task.Rejected)
	best := r.distinct(wanted)
	switch {
	case len(best) < wanted:
		return dearest
	case r.task.Independent: // The best is proposed whatever its rivals, so they need not be found.
		return best[wanted-1].score
	}
	return best[wanted-1].score + margin
}

// choose returns the survivors that may be proposed. Where independent proofs can tell rivals
// apart, that is all of them; otherwise only one that stands out.
func (r *round) choose(ctx context.Context, from attempt) ([]*survivor, error) {
	const mostLeads = 5
	best := r.distinct(mostLeads + len(r.task.Rejected))
	r.leads = r.leadsOf(from, best)
	if len(best) == 0 {
		return nil, &engineer.GaveUp{Reason: fmt.Sprintf("None of %d candidate edits makes the reproducer pass and keeps the other tests passing.", r.tried)}
	}
	for i, s := range best {
		for _, other := range best[i+1:] {
			if other.score < s.score+margin {
				s.rivals = append(s.rivals, other)
			}
		}
	}
	switch first := best[0]; {
	case r.task.Independent:
		return best, nil
	case len(first.rivals) > 0:
		reason := fmt.Sprintf("%d different edits pass the visible tests, and nothing can choose between them. They are listed as leads; a test that tells them apart would settle it.", 1+len(first.rivals))
		return nil, &engineer.GaveUp{Reason: reason + r.whichIsRight(ctx, from, first, first.rivals[0])}
	case first.doubt > mostDoubt:
		return nil, &engineer.GaveUp{Reason: "The only edits that pass the visible tests are as likely to hide the bug as to fix it. They are listed as leads."}
	}
	sure := slices.IndexFunc(best, func(s *survivor) bool { return len(s.rivals) > 0 || s.doubt > mostDoubt })
	if sure < 0 {
		sure = len(best)
	}
	return best[:min(sure, 1+len(r.task.Rejected))], nil
}
