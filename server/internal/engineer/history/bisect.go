package history

import (
	"maps"
	"slices"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
)

// maxStabs bounds the looks for a readable commit among unreadable ones.
const maxStabs = 6

// bisect looks among count commits, of which the first is red, for the newest green one and the red
// one nearest to it. Any between the two could not be read. green is -1 if none was found.
func bisect(count int, hints []int, probe func(index int) (pb.Reading, error)) (red, green int, err error) {
	b := bisection{count: count, hints: hints, seen: map[int]pb.Reading{0: pb.Reading_READING_RED}}
	for range maxProbes {
		index, ok := b.next()
		if !ok {
			break
		}
		if b.seen[index], err = probe(index); err != nil {
			return 0, 0, err
		}
	}
	bracket, found := b.bracket()
	if !found {
		return bracket[0], -1, nil
	}
	return bracket[0], bracket[len(bracket)-1], nil
}

type bisection struct {
	count int
	hints []int
	seen  map[int]pb.Reading
	stabs int
}

// bracket returns the commits seen from the last red one to the first green one, or to the oldest.
func (b *bisection) bracket() (indexes []int, found bool) {
	for _, index := range slices.Sorted(maps.Keys(b.seen)) {
		if b.seen[index] == pb.Reading_READING_RED {
			indexes = nil
		}
		indexes = append(indexes, index)
		if b.seen[index] == pb.Reading_READING_GREEN {
			return indexes, true
		}
	}
	return indexes, false
}

func (b *bisection) next() (int, bool) {
	bracket, found := b.bracket()
	candidates := slices.Clone(b.hints)
	// Most regressions are recent, and the oldest commits seldom build, so the steps start small.
	for step := 1; !found && step < 2*b.count; step *= 2 {
		candidates = append(candidates, min(step, b.count-1))
	}
	for _, index := range candidates {
		if _, ok := b.seen[index]; !ok {
			return index, true
		}
	}

	// A green stretch may hide between the last red commit and the first that cannot be read.
	last := len(bracket) - 1
	if last == 0 {
		return 0, false
	}
	if bracket[1]-bracket[0] > 1 {
		return (bracket[0] + bracket[1]) / 2, true
	}
	if !found {
		return b.stab(bracket[:min(len(bracket), 4)])
	}
	if bracket[last]-bracket[last-1] > 1 {
		return (bracket[last-1] + bracket[last]) / 2, true
	}
	return b.stab(bracket)
}

// stab picks the middle of the widest unseen stretch.
func (b *bisection) stab(seen []int) (int, bool) {
	widest, middle := 1, 0
	for i := 1; i < len(seen); i++ {
		if width := seen[i] - seen[i-1]; width > widest {
			widest, middle = width, seen[i-1]+width/2
		}
	}
	b.stabs++
	return middle, widest > 1 && b.stabs <= maxStabs
}
