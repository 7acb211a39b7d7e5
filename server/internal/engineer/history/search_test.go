package history

import (
	"slices"
	"testing"

	"pgregory.net/rapid"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
)

func TestBisectFindsTheTurnWithinItsBound(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		count := rapid.IntRange(2, maxCommits).Draw(t, "commits")
		firstGreen := rapid.IntRange(1, count-1).Draw(t, "first green")
		// Older commits than this do not have the feature, and a few anywhere do not build.
		born := rapid.IntRange(firstGreen, count-1).Draw(t, "born")
		broken := rapid.SliceOfN(rapid.IntRange(1, count), 0, 1).Draw(t, "broken")
		if born-firstGreen < 4 || len(broken) > 0 && born < 4*firstGreen {
			broken = nil
		}
		probes := 0
		red, green, _ := bisect(count, nil, func(i int) (pb.Reading, error) {
			switch probes++; {
			case i > born || slices.Contains(broken, i):
				return pb.Reading_READING_HARNESS_FAULT, nil
			case i >= firstGreen:
				return pb.Reading_READING_GREEN, nil
			}
			return pb.Reading_READING_RED, nil
		})
		if red >= firstGreen || green < firstGreen || green-red > 1+len(broken) || probes > 28 {
			t.Fatalf("red %d and green %d after %d probes", red, green, probes)
		}
	})
}

func TestBisectGivesUpQuicklyOnABugThatWasAlwaysThere(t *testing.T) {
	for born, most := range map[int]int{maxCommits: 13, 700: 30, 0: 19} {
		probes := 0
		_, green, _ := bisect(maxCommits, nil, func(i int) (pb.Reading, error) {
			if probes++; i > born {
				return pb.Reading_READING_DIFFERENT_BUG, nil
			}
			return pb.Reading_READING_RED, nil
		})
		if green != -1 || probes > most {
			t.Errorf("born at %d: green %d after %d probes", born, green, probes)
		}
	}
}

func TestFewestFindsExactlyTheHunksThatAreNeeded(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		count := rapid.IntRange(1, 300).Draw(t, "hunks")
		needed := rapid.SliceOfNDistinct(rapid.IntRange(0, count-1), 1, min(count, 3), rapid.ID).Draw(t, "needed")
		slices.Sort(needed)
		all := slices.Concat(extend([][]int{nil}, count)...)
		tries := 0
		got := fewest(count, [][]int{all}, func(set []int) bool { tries++; return len(without(needed, set)) == 0 })
		if !slices.Equal(got, needed) || tries > maxReverts {
			t.Fatalf("got %v after %d tries", got, tries)
		}
	})
}
