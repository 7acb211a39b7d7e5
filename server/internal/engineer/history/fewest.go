package history

import (
	"context"
	"slices"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/internal/text"
	"github.com/patchlane/patchlane/server/internal/engineer"
	"github.com/patchlane/patchlane/server/internal/tree"
)

// smallestRevert returns the fewest hunks that turn the base green, and the tree that they make. It
// returns no tree if it finds none that has not been rejected.
func (p *past) smallestRevert(ctx context.Context, hunks []tree.Hunk) ([]tree.Hunk, *tree.Tree, error) {
	pick := func(set []int) (picked []tree.Hunk) {
		for _, i := range set {
			picked = append(picked, hunks[i])
		}
		return picked
	}
	var rejected [][]int
	var failure error
	tries := 0
	works := func(set []int) bool {
		// Padding a rejected revert makes no new idea, but the whole revert is one.
		padded := len(set) < len(hunks) && slices.ContainsFunc(rejected, func(old []int) bool { return len(without(old, set)) == 0 })
		if padded || failure != nil || tries == maxReverts {
			return false
		}
		patched, clash := tree.ApplyHunks(p.base, pick(set))
		if clash != nil {
			return false
		}
		if p.wasRejected(patched) {
			rejected = append(rejected, set)
			return false
		}
		tries++
		p.progress("Trying a revert of %d of %s", len(set), text.Count(len(hunks), "hunk"))
		var reading pb.Reading
		reading, failure = p.read(ctx, patched)
		return failure == nil && reading == pb.Reading_READING_GREEN
	}
	set := fewest(len(hunks), groups(hunks), works)
	if set == nil || failure != nil {
		return nil, nil, failure
	}
	patched, err := tree.ApplyHunks(p.base, pick(set))
	return pick(set), patched, err
}

func (p *past) wasRejected(patched *tree.Tree) bool {
	if len(p.task.Rejected) == 0 {
		return false
	}
	patch, err := tree.Diff(p.base, patched)
	return err == nil && slices.ContainsFunc(p.task.Rejected, func(r engineer.Rejection) bool { return r.Diff == patch.GetDiff() })
}

// groups are large sets that are likely to build. Later code may lean on what the commit added, so
// after the whole revert come one that deletes nothing outright, and then each file's.
func groups(hunks []tree.Hunk) [][]int {
	sets := make([][]int, 2)
	for i, hunk := range hunks {
		sets[0] = append(sets[0], i)
		if hunk.NewLines > 0 {
			sets[1] = append(sets[1], i)
		}
		if i == 0 || hunk.Path != hunks[i-1].Path {
			sets = append(sets, nil)
		}
		sets[len(sets)-1] = append(sets[len(sets)-1], i)
	}
	return slices.DeleteFunc(sets, func(set []int) bool { return len(set) == 0 })
}

// exhaustive is how many of the smallest sets are all tried before any large one.
const exhaustive = 32

// fewest returns a set of the numbers below count that works, or nil. For a small count it is a
// smallest one. Otherwise it is one of groups, cut down until no single member can be left out.
func fewest(count int, groups [][]int, works func(set []int) bool) []int {
	sets, tried := [][]int{nil}, 0
	for range count {
		if sets = extend(sets, count); tried+len(sets) > exhaustive {
			break
		}
		tried += len(sets)
		if i := slices.IndexFunc(sets, works); i >= 0 {
			return sets[i]
		}
	}
	if tried == 1<<min(count, exhaustive)-1 {
		return nil
	}
	if i := slices.IndexFunc(groups, works); i >= 0 {
		return trim(groups[i], works)
	}
	if i := slices.IndexFunc(sets, works); i >= 0 {
		return sets[i]
	}
	return nil
}

// extend returns every sorted set that has one member more than those given.
func extend(sets [][]int, count int) (larger [][]int) {
	for _, set := range sets {
		next := 0
		if len(set) > 0 {
			next = set[len(set)-1] + 1
		}
		for ; next < count; next++ {
			larger = append(larger, append(slices.Clone(set), next))
		}
	}
	return larger
}

// trim leaves out ever smaller runs of a set for as long as it still works.
func trim(set []int, works func([]int) bool) []int {
	for size := (len(set) + 1) / 2; ; size = (size + 1) / 2 {
		before := len(set)
		for run := range slices.Chunk(slices.Clone(set), size) {
			if rest := without(set, run); len(rest) > 0 && works(rest) {
				set = rest
			}
		}
		if size == 1 && len(set) == before {
			return set
		}
	}
}

func without(set, others []int) []int {
	return slices.DeleteFunc(slices.Clone(set), func(i int) bool { return slices.Contains(others, i) })
}
