package proof

import (
	"context"
	"fmt"
	"slices"
	"time"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/server/internal/tree"
	"github.com/patchlane/patchlane/server/internal/verify/internal/measure"
	"github.com/patchlane/patchlane/server/internal/verify/reproducer"
)

// Each hunk that is tried costs a build, so the search for unneeded ones is bounded.
const (
	maxHunksTried = 12
	hunksBudget   = 20 * time.Second
	// Past the first few, a flag is worth only a share of the suite's time.
	firstHunks, laterHunksShare = 3, 4
	// A tree that lacks a hunk may hang. It gets this many times what the whole patch took, and leeway.
	hunkPatience, hunkLeeway = 5, 3 * time.Second
)

// hunkID is where a hunk is.
type hunkID struct {
	path string
	line int
}

func idOf(hunk tree.Hunk) hunkID { return hunkID{hunk.Path, hunk.OldStart} }

// neededHunks says of each hunk that was tried whether the reproducer needs it. Those on which a question
// turns go first and are not timed, so that a slow machine gives the same verdict.
func (p *Patch) neededHunks(ctx context.Context, v *visibleRuns) map[hunkID]bool {
	lab, candidates := v.run.build.Lab, v.reached.hunks
	needed := map[hunkID]bool{}
	if len(candidates) == 1 && !v.reached.beyondSource {
		needed[idOf(candidates[0])] = true
		return needed
	}
	probe := reproducer.NewProbe(lab, p.base.Reproduction)
	defer probe.Close()
	all := tree.Hunks(p.base.Lab.Base, p.tested)
	try := func(ctx context.Context, candidate tree.Hunk) {
		without, err := tree.ApplyHunks(p.base.Lab.Base, measure.Where(all, func(hunk tree.Hunk) bool { return idOf(hunk) != idOf(candidate) }))
		if err != nil || ctx.Err() != nil {
			return
		}
		if reading, err := probe.Read(ctx, without); err == nil && ctx.Err() == nil {
			needed[idOf(candidate)] = reading != reproducer.Green
		}
	}
	deciding, others := v.splitByDoubt(candidates)
	for _, candidate := range deciding[:min(len(deciding), maxHunksTried)] {
		try(ctx, candidate)
	}
	green, err := p.greenRuns()
	if err != nil {
		return needed
	}
	began, each := time.Now(), hunkLeeway+hunkPatience*(green.built.Took+green.longest*time.Duration(max(1, p.base.bug.GetIntermittent().GetRuns())))
	for i, candidate := range p.likeliestUnneeded(v.reached, others) {
		spent := time.Since(began)
		if i == maxHunksTried || i >= firstHunks && spent > measure.Longest(v.run.after)/laterHunksShare {
			break
		}
		timed, cancel := context.WithTimeout(ctx, min(each, hunksBudget-spent))
		try(timed, candidate)
		cancel()
	}
	return needed
}

// likeliestUnneeded orders the hunks of code: first those that no test runs, then those that the reproducer does not.
func (p *Patch) likeliestUnneeded(reached *reach, hunks []tree.Hunk) []tree.Hunk {
	use := func(hunk tree.Hunk) int {
		switch {
		case slices.ContainsFunc(p.base.bug.Tests, func(id string) bool { return ran(reached.report.Tests[id].Ran, hunk) }):
			return 2
		case ran(reached.report.Coverage, hunk) || len(missed(reached.report.Coverage, hunk)) == 0:
			return 1
		}
		return 0
	}
	code := measure.Where(hunks, func(hunk tree.Hunk) bool { return p.base.Lab.IsCode(hunk.Path) })
	return slices.SortedStableFunc(slices.Values(code), func(a, b tree.Hunk) int { return use(a) - use(b) })
}

// hunkFlags points out the code that the reproducer does not need, and the lines that no test ran.
func (p *Patch) hunkFlags(reached *reach, needed map[hunkID]bool) []*pb.Flag {
	var flags []*pb.Flag
	for _, hunk := range reached.hunks {
		if isNeeded, tried := needed[idOf(hunk)]; tried && !isNeeded && p.base.Lab.IsCode(hunk.Path) {
			flags = append(flags, &pb.Flag{Kind: "unneeded-hunk", Path: hunk.Path, Line: int32(hunk.NewStart), Message: "the reproducer stays green without this hunk"})
		}
		for _, lines := range missed(reached.report.Coverage, hunk) {
			flags = append(flags, &pb.Flag{Kind: "uncovered-line", Path: hunk.Path, Line: int32(lines.first), Message: "no visible test ran " + lines.String()})
		}
	}
	return flags
}

func (r lineRange) String() string {
	if r.first == r.last {
		return "this changed line"
	}
	return fmt.Sprintf("these %d changed lines", r.last-r.first+1)
}
